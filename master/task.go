package master

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// A Task is a named piece of work. [Master.Start] makes one.
type Task struct {
	m     *Master
	core  *core.Task
	group *Group // nil for a lone task

	// The driver writes these, and anyone may read them.
	view  atomic.Pointer[core.View]
	err   *TaskError // set before the view that says that it has ended without success
	ask   atomic.Pointer[amrm.Ask]
	delay atomic.Int64 // see delayBits

	// command is the driver's alone. It is nil until a recovered task is claimed, and once it has ended.
	command *command
}

// A command is what the tries of some tasks run. One of its fields is set, and neither changes.
type command struct {
	fixed launch.Command
	build LaunchFunc
}

// facade returns the Task that stands for t, once that has been shown.
func facade(t *core.Task) (task *Task) {
	if t != nil {
		task, _ = t.Facade.(*Task)
	}
	return task
}

// Name returns the name of the task.
func (t *Task) Name() string { return t.core.String() }

// String returns the name of the task.
func (t *Task) String() string { return t.Name() }

// Format prints the name as a string would be, and so keeps the task's command out of any output.
func (t *Task) Format(f fmt.State, verb rune) {
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), t.Name())
}

// Version returns the [Spec.Version] with which the task was first started.
func (t *Task) Version() string { return t.core.Unit().Version() }

// Group returns the group of which the task is a member, or nil. A forgotten task has none.
func (t *Task) Group() *Group {
	if t.group == nil || !query(t.m, func(d *driver) bool { return d.core.Task(t.Name()) == t.core }) {
		return nil
	}
	return t.group
}

// Wait waits for the task to end, and returns the exit of its last try. The
// error is nil if the task succeeded and a [*TaskError] if it did not, or if it
// cannot go on unclaimed: see [ErrUnclaimed]. Any other error means that ctx or
// the master ended first.
func (t *Task) Wait(ctx context.Context) (records.Exit, error) {
	r, err := t.m.awaitAny(ctx, t)
	if err != nil {
		return records.Exit{}, err
	}
	if e := r.view.Ending; e != nil {
		return e.Exit, r.err()
	}
	return records.Exit{}, r.err()
}

// Stop ends the task, and returns once it has ended and holds no container.
// Stopping a member stops its group, and stopping an ended task does nothing.
//
// The intent is logged first, so the stop goes ahead even if ctx ends or the
// master dies. A running try is sent TERM and given its [Spec.Grace]. The task
// ends with [ErrStopped], whatever that try's exit is.
func (t *Task) Stop(ctx context.Context) error {
	t.m.post(func(d *driver) { d.feed(core.Stop{Unit: t.core.Unit()}) })
	return t.m.await(ctx, t.Done())
}

// Fail declares that the task's try of the given number has failed, for a reason
// that its exit would not show, and returns once that is logged. The try is then stopped as by
// [Task.Stop]. Whatever its process exits with, it ends with [records.ExitFailedByMaster]
// and the reason, and counts under [Retry.Failures]. In a group, it fails the generation.
//
// If that try is over, or is not yet in [Task.Status], Fail returns [ErrNotRunning], so a late verdict
// never hits a successor. If the try is being stopped already, that earlier cause stands.
func (t *Task) Fail(ctx context.Context, try int, reason string) error {
	return t.wrap("fail", t.m.logged(ctx, func(d *driver) error { return d.request(core.Fail{Task: t.core, Try: try, Reason: reason}) }))
}

// Forget drops an ended task from the master and the log, so that its name can
// stand for a new one. A master that runs tasks without end must forget them.
// A member is forgotten with its group, by [Group.Forget].
//
// The name is free at once, and Forget returns when that is logged. If ctx has ended
// before the call, nothing is forgotten. If it ends later, only the wait is cut short.
func (t *Task) Forget(ctx context.Context) error {
	if t.group != nil {
		return t.wrap("forget", fmt.Errorf("it is a member of group %s; forget the group", t.group.Name()))
	}
	return t.wrap("forget", t.m.forget(ctx, t.core.Unit()))
}

func (m *Master) forget(ctx context.Context, u *core.Unit) error {
	return m.logged(ctx, func(d *driver) error { return d.request(core.Forget{Unit: u}) })
}

// logged has the driver make a request of the core, unless ctx has ended, and waits until the decision is in the log.
func (m *Master) logged(ctx context.Context, request func(*driver) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	o := newOutcome()
	if err := m.do(func(d *driver) error {
		err := request(d)
		if err == nil {
			d.journal.add(commit{outcome: o}) // it is done when all before it are
		}
		return err
	}); err != nil {
		return err
	}
	return m.await(ctx, o.done)
}

func (t *Task) wrap(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("master: %s task %s: %w", verb, t, err)
}
