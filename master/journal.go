package master

import (
	"cmp"
	"context"
	"math"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master/internal/core"
)

// A commit is records that go into the log atomically.
type commit struct {
	records []changelog.Record
	// outcome is nil for a commit of the core's. The others are the caller's: they hold only values, and
	// the limit on the state may keep them out of the log.
	outcome *outcome
}

// An outcome is the result of something for which a caller may wait.
type outcome struct {
	done chan struct{}
	err  error // set before done is closed
}

func newOutcome() *outcome { return &outcome{done: make(chan struct{})} }

// weight bounds the encoded size of a commit, in bytes. Values count several times over, as the
// log copies all those of one write at once.
func (c *commit) weight() (total int) {
	const perRecord, perValueByte = core.LoggedDiagnostics + 4*changelog.MaxNameLen, 8
	for _, r := range c.records {
		switch total += perRecord; r := r.(type) {
		case changelog.Put:
			total += perValueByte * len(r.Value)
		case changelog.ContainerAdded:
			total += len(r.Container.Result)
		case changelog.GroupChanged:
			total += len(r.Group.Members) * changelog.MaxNameLen
		}
	}
	return total
}

// A journal writes commits in the order in which they were made, as many at a time as have queued up.
type journal struct {
	queue   []commit
	writing bool
	values  map[string][]byte // stand in for the log's, when the master runs without one
}

func (j *journal) add(c commit) { j.queue = append(j.queue, c) }

// take removes as many commits from the queue as fit in one write, and at least one.
func (j *journal) take() []commit {
	taken, weight := 0, 0
	for _, c := range j.queue {
		if weight += c.weight(); taken > 0 && weight > changelog.MaxCommitSize {
			break
		}
		taken++
	}
	batch := j.queue[:taken:taken]
	if j.queue = j.queue[taken:]; len(j.queue) == 0 {
		j.queue = nil
	}
	return batch
}

// openLog takes over the change log.
func (m *Master) openLog(ctx context.Context, opts Options) (err error) {
	m.stateLimit = cmp.Or(opts.MaxStateSize, changelog.DefaultMaxStateSize)
	m.changes, err = changelog.Open(ctx, m.fs, m.logDir, changelog.Options{
		Attempt: m.attempt.Number, OutageLimit: opts.OutageLimit, History: true, NoForgotten: !m.keeps(),
		MaxStateSize: math.MaxInt64, // the master keeps the limit, as all tries of a task that it has accepted must be logged
	})
	return err
}

// flush hands the queued commits to the writer, unless that is busy. Without a log they are done at once.
func (d *driver) flush() {
	j := &d.journal
	for d.changes == nil && len(j.queue) > 0 {
		d.committed(j.take())
	}
	if !j.writing && len(j.queue) > 0 {
		j.writing = true
		d.writes <- write{j.take(), d.stateSize()}
	}
}

// A write is commits that share one sync, and the size of the state before them.
type write struct {
	commits []commit
	size    int64
}

// writeLog makes commits durable, until the master ends or the log fails.
func (m *Master) writeLog() error {
	for {
		var w write
		select {
		case w = <-m.writes:
		case <-m.ctx.Done():
			return m.Err()
		}
		if all := m.admit(w); len(all) > 0 {
			if err := m.changes.Commit(m.ctx, all...); err != nil {
				return err
			}
		}
		m.post(func(d *driver) {
			d.journal.writing = false
			d.committed(w.commits)
		})
	}
}

// committed releases what has waited for commits that are durable.
func (d *driver) committed(commits []commit) {
	for i, c := range commits {
		if commits[i] = (commit{}); d.ctx.Err() != nil { // thousands of launches take a while
			return
		}
		if c.outcome == nil {
			d.feed(core.Committed{})
			continue
		}
		if d.changes == nil {
			d.journal.keep(c.records)
		}
		close(c.outcome.done)
	}
}

func (j *journal) keep(values []changelog.Record) {
	if j.values == nil {
		j.values = map[string][]byte{}
	}
	for _, r := range values {
		switch r := r.(type) {
		case changelog.Put:
			j.values[r.Key] = r.Value
		case changelog.Delete:
			delete(j.values, r.Key)
		}
	}
}
