package service

import (
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/records"
)

// followEvents passes on what the master says of the instances' tasks and their nodes.
func (e *engine) followEvents() {
	for event := range e.m.Events(e.ctx) {
		switch event := event.(type) {
		case master.TaskChanged:
			e.postFor(event.Task, func(now time.Time, in *instance) { in.changed(now, event.Status) })
		case master.TryBegan:
			e.postFor(event.Task, func(_ time.Time, in *instance) { in.begin() })
		case master.PreemptionNotice:
			e.postFor(event.Task, func(now time.Time, in *instance) { e.core.Evict(now, in.name, reconcile.Preempted) })
		case master.NodeChanged:
			e.post(func(now time.Time) { e.nodeChanged(now, event.Node) })
		default:
		}
	}
}

// postFor posts an input for the instance of a task, if it is one's. The application's other tasks, of
// which there may be very many, cost the engine no round.
func (e *engine) postFor(t *master.Task, input func(time.Time, *instance)) {
	if service, ok := serviceOfTask(t.Name()); !ok || e.board.current(service) == nil {
		return
	}
	e.post(func(now time.Time) {
		if in := e.instances[t.Name()]; in != nil && in.task.Load() == t {
			input(now, in)
		}
	})
}

// serviceOfTask returns "web" for "web-0.7".
func serviceOfTask(task string) (service string, ok bool) {
	end := strings.LastIndexByte(task, '-')
	return task[:max(end, 0)], end > 0
}

func (in *instance) changed(now time.Time, s master.Status) {
	if s.State == master.Ended {
		in.e.core.Ended(in.name, endingOf(s))
		return
	}
	if !s.Began.IsZero() {
		in.begin()
	}
	if in.node = s.Container.Node; in.e.draining[in.node] {
		in.e.core.Evict(now, in.name, reconcile.NodeDraining)
	}
}

func (in *instance) begin() {
	if !in.hasBegun {
		in.hasBegun = true
		close(in.began)
	}
}

func (e *engine) nodeChanged(now time.Time, node records.NodeReport) {
	if node.State != records.NodeDraining {
		delete(e.draining, node.ID)
		return
	}
	e.draining[node.ID] = true
	for _, in := range e.instances {
		if in.node == node.ID {
			e.core.Evict(now, in.name, reconcile.NodeDraining)
		}
	}
}

// findDrainingNodes asks for those that began to drain before there was an engine to hear of it.
func (e *engine) findDrainingNodes() {
	nodes, err := e.m.Nodes(e.ctx)
	if err != nil && e.m.Err() == nil {
		e.log.Warn("replicas will not leave nodes that began to drain while no master was up", zap.Error(err))
	}
	for _, node := range nodes {
		if node.State == records.NodeDraining {
			e.post(func(now time.Time) { e.nodeChanged(now, node) })
		}
	}
}
