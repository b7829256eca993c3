package pool

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// drive carries out the core's effects until the pool ends. All that takes time has a goroutine of its own.
func (p *Pool) drive() {
	ticker := time.NewTicker(core.TickInterval)
	defer ticker.Stop()
	for {
		p.advance()
		select {
		case <-p.wake:
		case <-ticker.C:
			p.tick()
		case <-p.m.Done():
			p.end(p.m.Err())
			return
		case <-p.ctx.Done():
			return
		}
	}
}

func (p *Pool) tick() {
	p.mu.Lock()
	p.core.Tick(time.Now())
	stats := p.core.Stats()
	p.mu.Unlock()
	if !p.spec.NoProgress && stats.TotalKnown && stats.Total > 0 {
		p.m.SetProgress(float64(stats.Succeeded+stats.Failed) / float64(stats.Total))
	}
}

func (p *Pool) advance() {
	p.mu.Lock()
	out, err := p.core.Advance(time.Now()), p.core.Err()
	p.publish(out)
	p.mu.Unlock()
	if out.Commit != nil {
		p.goroutines.Go(func() { p.commit(out.Commit) })
	}
	if out.Spill != nil {
		p.goroutines.Go(func() { p.spill(out.Spill) })
	}
	for _, file := range out.Remove {
		p.goroutines.Go(func() { p.remove(file) })
	}
	for _, l := range out.Launch {
		p.launch(l)
	}
	for _, id := range out.Stop {
		p.goroutines.Go(func() { p.stopWorker(id) })
	}
	for _, id := range out.Fail {
		p.goroutines.Go(func() { p.failWorker(id) })
	}
	if err != nil {
		p.end(err)
	}
}

// publish passes on the effects for which other goroutines wait. The caller holds the lock.
func (p *Pool) publish(out core.Effects) {
	for _, d := range out.Deliver {
		if r := p.receivers[d.Set]; r != nil {
			r.receive(d.Results)
		}
	}
	for _, d := range out.Send {
		p.offerTo(d.Worker).set(d.Orders)
	}
	if logged := p.core.Logged(); logged > p.logged {
		close(p.progress)
		p.logged, p.progress = logged, make(chan struct{})
	}
}

// commit logs changes. If the log refuses them, the pool cannot keep its promises, and ends.
func (p *Pool) commit(changes []core.Change) {
	converted := make([]master.Change, len(changes))
	for i, c := range changes {
		converted[i] = master.Change(c)
	}
	if err := p.store.Commit(p.ctx, converted...); err != nil {
		p.end(fmt.Errorf("log results: %w", err))
		return
	}
	p.input(func() { p.core.Committed(time.Now()) })
}

// spill writes results to a file, so that the log can drop them.
func (p *Pool) spill(s *core.Spill) {
	file := fmt.Sprintf("state/pool-%s/%s", p.spec.Name, s.Name)
	data, digest := s.Data()
	if err := p.m.FS().WriteFile(p.ctx, p.url(file), data); err != nil {
		p.warn("results stay in the log for now", err)
		file = ""
	}
	p.input(func() { p.core.Spilled(time.Now(), file, digest) })
}

// url returns where a file of results is. The log has no URLs, as an application that resumes it gets copies of the files.
func (p *Pool) url(file string) string { return p.m.StagingDir() + "/" + file }

func (p *Pool) remove(file string) {
	if err := p.m.FS().RemoveAll(p.ctx, p.url(file)); err != nil {
		p.warn("forgotten results stay until the application ends", err)
	}
}

// warn logs an error that is not just the end of the pool.
func (p *Pool) warn(message string, err error) {
	if p.ctx.Err() == nil && p.m.Err() == nil {
		p.log.Warn(message, zap.Error(err))
	}
}
