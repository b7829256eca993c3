package master

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/records"
)

// A Task is a named piece of work. [Master.Start] makes one.
type Task struct {
	name  string
	unit  *unit
	order int

	// Master.mu guards the rest.
	recipe *recipe // nil until a recovered task is claimed, and once it has ended
	ask    *amrm.Ask
	try    *try
	ending *ending // of its latest try to have one, committed or not
	shown  shown   // what is committed
}

// Name returns the name of the task.
func (t *Task) Name() string { return t.name }

// String returns the name of the task.
func (t *Task) String() string { return t.name }

// Version returns the [Spec.Version] with which the task was first started.
func (t *Task) Version() string { return t.unit.version }

// Group returns the group of which the task is a member, or nil.
func (t *Task) Group() *Group {
	m := t.unit.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if g := m.groups[t.unit.group]; g != nil && g.unit == t.unit {
		return g
	}
	return nil
}

// Done returns a channel that is closed once the task has ended. It stays open
// if the master ends first; see [Master.Done].
func (t *Task) Done() <-chan struct{} { return t.unit.ended() }

// Wait waits for the task to end, and returns the exit of its last try. The
// error is nil if the task succeeded and a [*TaskError] if it did not. Any
// other error means that ctx or the master ended first.
func (t *Task) Wait(ctx context.Context) (records.Exit, error) {
	if err := t.unit.m.await(ctx, t.unit.ended()); err != nil {
		return records.Exit{}, err
	}
	return t.result()
}

// result returns the Exit and Err of [Task.Status], without the cost of the rest.
func (t *Task) result() (exit records.Exit, _ error) {
	t.unit.m.mu.Lock()
	defer t.unit.m.mu.Unlock()
	if end := t.shown.ending; end != nil {
		exit = end.exit
	}
	return exit, t.shown.err
}

// Stop ends the task, and returns once it has ended and holds no container.
// Stopping a member stops its group, and stopping an ended task does nothing.
//
// The intent is logged first, so the stop goes ahead even if ctx ends or the
// master dies. A running try is sent TERM and given its [Spec.Grace]. The task
// ends with [ErrStopped], whatever that try's exit is.
func (t *Task) Stop(ctx context.Context) error {
	u := t.unit
	u.m.whileOpen(u.stop)
	return u.m.await(ctx, u.ended())
}

// Forget drops an ended task from the master and the log, so that its name can
// stand for a new one. A master that runs tasks without end must forget them.
// A member is forgotten with its group, by [Group.Forget].
func (t *Task) Forget(ctx context.Context) error {
	if t.unit.group != "" {
		return fmt.Errorf("master: forget task %s: it is a member of group %s; forget the group", t.name, t.unit.group)
	}
	if err := t.unit.m.commit(ctx, t.unit.forget); err != nil {
		return fmt.Errorf("master: forget task %s: %w", t.name, err)
	}
	return nil
}
