package master

import (
	"context"
	"iter"

	"github.com/yarnam/yarnam/records"
)

// An Event is something that happened to a task or the cluster. More kinds may
// be added, so a switch over them needs a default case.
type Event interface {
	event()
}

// TaskChanged reports that a task is new, or has a new state or container size.
type TaskChanged struct {
	Task   *Task
	Status Status
}

// TaskForgotten reports that a task's name is free again. It is the task's last event.
type TaskForgotten struct {
	Task *Task
}

// PreemptionNotice warns that the cluster means to take a task's container,
// by default in 15 seconds. That is the time to have it save its work, perhaps
// by a signal through [Task.Handle]. It comes once for a try.
type PreemptionNotice struct {
	Task *Task
	Try  int
	// Strict says that this very container must go. Otherwise giving back any
	// of the same size would do.
	Strict bool
}

// NodeChanged reports that a node was added, or became unhealthy, draining,
// lost or usable again.
type NodeChanged struct {
	Node records.NodeReport
}

// NodeExcluded reports that the master asks for no more containers on a node,
// for a while, because launches kept failing there. See [Exclusion].
type NodeExcluded struct {
	Node  records.NodeID
	Cause string // the last failure
}

// NodeReadmitted reports the end of what [NodeExcluded] began.
type NodeReadmitted struct {
	Node records.NodeID
}

func (TaskChanged) event()      {}
func (TaskForgotten) event()    {}
func (PreemptionNotice) event() {}
func (NodeChanged) event()      {}
func (NodeExcluded) event()     {}
func (NodeReadmitted) event()   {}

// Events yields a [TaskChanged] for each task that is known when the loop
// begins, and then all that happens, in order. It ends with ctx, or once the
// master has ended and all is delivered.
//
// Any number of loops may run, and each sees every event. A slow one delays
// nothing: its events queue.
func (m *Master) Events(ctx context.Context) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		l := m.listen()
		defer m.unlisten(l)
		for last := false; !last; {
			select {
			case <-l.wake:
			case <-m.ctx.Done():
				last = true
			case <-ctx.Done():
				return
			}
			for _, ev := range m.drain(l) {
				if ctx.Err() != nil || !yield(ev) {
					return
				}
			}
		}
	}
}

// A listener is a loop over Events. Master.mu guards its queue.
type listener struct {
	queue []Event
	wake  chan struct{}
}

func (m *Master) listen() *listener {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := &listener{wake: make(chan struct{}, 1)}
	for _, t := range m.sortedTasks() {
		l.queue = append(l.queue, TaskChanged{Task: t, Status: t.snapshot()})
		if t.try != nil && t.try.notice != nil {
			l.queue = append(l.queue, *t.try.notice)
		}
	}
	nudge(l.wake)
	m.listeners[l] = struct{}{}
	return l
}

func (m *Master) unlisten(l *listener) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.listeners, l)
}

func (m *Master) drain(l *listener) []Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	events := l.queue
	l.queue = nil
	return events
}

// publish queues ev for every listener. Master.mu must be held.
func (m *Master) publish(ev Event) {
	for l := range m.listeners {
		l.queue = append(l.queue, ev)
		nudge(l.wake)
	}
}
