package master

import (
	"context"
	"errors"
	"slices"
)

// WaitAll waits for all of the tasks to end, even after one has failed. It
// returns nil if all succeeded, and else the [*TaskError] of each that did not,
// joined. If ctx or the master ends first, it returns just that error.
func WaitAll(ctx context.Context, tasks ...*Task) error {
	var failures []error
	for _, t := range tasks {
		if err := t.unit.m.await(ctx, t.unit.ended()); err != nil {
			return err
		}
		if _, err := t.result(); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// WaitAny waits for one of the tasks to end, and returns it with its error as
// [Task.Wait] would. Of several that have ended it picks the first. The task is
// nil if ctx or the master ended first. All must belong to one master.
//
// A call costs by the number of tasks. To follow thousands, use [Master.Events].
func WaitAny(ctx context.Context, tasks ...*Task) (*Task, error) {
	if len(tasks) == 0 {
		return nil, errors.New("master: WaitAny needs at least one task")
	}
	m := tasks[0].unit.m
	if slices.ContainsFunc(tasks, func(t *Task) bool { return t.unit.m != m }) {
		return nil, errors.New("master: WaitAny needs tasks of one master")
	}
	w := m.addWaiter(tasks)
	defer m.removeWaiter(w)
	if err := m.await(ctx, w.done); err != nil {
		return nil, err
	}
	_, err := w.first.result()
	return w.first, err
}

// A waiter is a call of WaitAny. Master.mu guards it until done is closed.
type waiter struct {
	tasks map[*Task]bool
	first *Task
	done  chan struct{}
}

func (w *waiter) wake(t *Task) {
	if w.first == nil {
		w.first = t
		close(w.done)
	}
}

func (m *Master) addWaiter(tasks []*Task) *waiter {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &waiter{tasks: map[*Task]bool{}, done: make(chan struct{})}
	for _, t := range tasks {
		if t.shown.state == Ended {
			w.wake(t)
			return w
		}
		w.tasks[t] = true
	}
	m.waiters[w] = struct{}{}
	return w
}

func (m *Master) removeWaiter(w *waiter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.waiters, w)
}

func (m *Master) wakeWaiters(t *Task) {
	for w := range m.waiters {
		if w.tasks[t] {
			w.wake(t)
		}
	}
}

// await waits for done to be closed, or returns why ctx or the master ended.
func (m *Master) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	case <-m.ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
	}
	if err := m.Err(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// ended returns a channel that is closed once the unit's end is committed. It
// takes the lock. The channel is made on demand, as most units need none.
func (u *unit) ended() <-chan struct{} {
	u.m.mu.Lock()
	defer u.m.mu.Unlock()
	switch {
	case u.done != nil:
	case u.tasks[0].shown.state == Ended:
		return closed
	default:
		u.done = make(chan struct{})
	}
	return u.done
}

var closed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()
