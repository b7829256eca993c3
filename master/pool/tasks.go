package pool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool/internal/core"
	"github.com/yarnam/yarnam/records"
)

// Each worker is a task with one try. The pool replaces it with a task of another name.

func (p *Pool) taskName(id core.ID) string {
	epoch, n := id.Parts()
	return fmt.Sprintf("%s-worker-%d.%d", p.spec.Name, epoch, n)
}

// workerID undoes taskName, and reports whether the task is one of the pool's.
func (p *Pool) workerID(task string) (core.ID, bool) {
	var epoch, n uint32
	rest, ok := strings.CutPrefix(task, p.spec.Name+"-worker-")
	if !ok {
		return 0, false
	}
	_, err := fmt.Sscanf(rest, "%d.%d", &epoch, &n)
	id := core.NewID(epoch, n)
	return id, err == nil && p.taskName(id) == task
}

// isGone reports whether a worker's task has no process, and will get none.
func isGone(s master.Status) bool {
	return s.State == master.Ended || s.State == master.Pending && s.Unclaimed
}

// runningWorkers returns those that earlier attempts have left.
func (p *Pool) runningWorkers() (ids []core.ID) {
	for _, t := range p.m.Tasks() {
		if id, ok := p.workerID(t.Name()); ok && !isGone(t.Status()) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *Pool) launch(l core.Launch) {
	request := p.spec.Request
	if where := request.Placement; l.Host != "" && len(where.Hosts)+len(where.Racks) == 0 {
		if request.Placement.Hosts = []string{l.Host}; request.Validate() != nil {
			request = p.spec.Request // it cannot have a preference, or not that one
		}
	}
	_, err := p.m.Start(p.ctx, master.Spec{Name: p.taskName(l.Worker), Request: request, Launch: p.spec.Launch, AtMostOnce: true})
	if err != nil && p.m.Err() == nil {
		p.workerEnded(l.Worker, core.Died, err.Error())
	}
}

// watch tells the core what happens to its workers and their nodes.
func (p *Pool) watch() {
	for event := range p.m.Events(p.ctx) {
		switch e := event.(type) {
		case master.TaskChanged:
			if id, ok := p.workerID(e.Task.Name()); ok && isGone(e.Status) {
				p.workerEnded(id, endOf(e.Status), causeOf(e.Task, e.Status))
				p.goroutines.Go(func() { _ = forget(p.ctx, e.Task) }) // if it fails, the next attempt does it
			}
		case master.TryBegan:
			if id, ok := p.workerID(e.Task.Name()); ok {
				p.input(func() { p.core.Began(id) })
			}
		case master.PreemptionNotice:
			if id, ok := p.workerID(e.Task.Name()); ok {
				p.input(func() { p.core.Retire(id) })
			}
		case master.NodeChanged:
			p.input(func() { p.core.SetDraining(nodeName(e.Node.ID), e.Node.State == records.NodeDraining) })
		default:
		}
	}
}

func nodeName(id records.NodeID) string { return strings.ToLower(id.String()) }

// findDrainingNodes learns of those whose notice went to an earlier attempt.
func (p *Pool) findDrainingNodes() {
	nodes, err := p.m.Nodes(p.ctx)
	if err != nil {
		p.warn("nodes that were draining already may get items", err)
	}
	for _, n := range nodes {
		if n.State == records.NodeDraining {
			p.input(func() { p.core.SetDraining(nodeName(n.ID), true) })
		}
	}
}

func (p *Pool) workerEnded(id core.ID, end core.End, cause string) {
	p.input(func() {
		p.core.Ended(time.Now(), id, end, cause[:min(len(cause), maxErrorText)])
		p.dropOffer(id)
	})
}

func endOf(s master.Status) core.End {
	switch {
	case errors.Is(s.Err, master.ErrRefused):
		return core.Refused
	case errors.Is(s.Err, master.ErrTimedOut), s.Exit.Success(), s.Exit.Blame() == records.BlameTask:
		return core.Died
	case s.Exit.Reason == records.ExitLaunchFailed, s.Exit.Reason == records.ExitNotStarted:
		return core.Unlaunched
	}
	return core.Taken
}

func causeOf(t *master.Task, s master.Status) string {
	if s.Err != nil {
		return s.Err.Error()
	}
	return fmt.Sprintf("task %s ended: %v", t, s.Exit)
}

// forget ends a task if need be, and forgets it.
func forget(ctx context.Context, t *master.Task) error {
	if err := t.Stop(ctx); err != nil {
		return err
	}
	return t.Forget(ctx)
}

// stopWorker and failWorker end a task, for which watch then hears of it.
func (p *Pool) stopWorker(id core.ID) {
	if t := p.m.Task(p.taskName(id)); t != nil {
		_ = t.Stop(p.ctx) // it fails only when the pool has ended
	}
}

func (p *Pool) failWorker(id core.ID) {
	reason := fmt.Sprintf("it was silent for %v", p.spec.SilenceLimit)
	p.warn("replacing a worker", fmt.Errorf("%s: %s", p.taskName(id), reason))
	if t := p.m.Task(p.taskName(id)); t != nil && t.Fail(p.ctx, t.Status().Try, reason) != nil {
		p.stopWorker(id)
	}
}

func (p *Pool) stopWorkers(ctx context.Context) error {
	var stops errgroup.Group
	for _, t := range p.m.Tasks() {
		if _, ok := p.workerID(t.Name()); ok {
			stops.Go(func() error { return forget(ctx, t) })
		}
	}
	return stops.Wait()
}
