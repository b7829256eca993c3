package master

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// Handle returns the container of the running try, to send it a signal, add
// files, restart it in place, or commit or roll back a [Task.Reinitialize].
// Without one it fails with [ErrNotRunning].
//
// Stop a task with [Task.Stop]. A stop through the handle ends just this try,
// which counts as an interruption. The callbacks of all handles take turns on
// one goroutine. A slow one delays only those, and [Master.Close].
func (t *Task) Handle() (h *nm.Handle, err error) {
	err = t.withTry("reach", func(d *driver, try *core.TryInfo) error {
		h = d.handle(try)
		return nil
	})
	return h, err
}

// handle returns the one handle of a try, which remembers whether the caller has had its process replaced.
func (d *driver) handle(try *core.TryInfo) *nm.Handle {
	if d.handles[try.ID()] == nil {
		d.handles[try.ID()] = d.callersNM.Attach(try.ID(), try.Node())
	}
	return d.handles[try.ID()]
}

// Reinitialize has the running try run cmd instead, in the same container and
// under the same number, as [nm.Handle.Reinitialize] does. A later try runs the
// task's own launch again. If the old process exits with 0 before the node has
// replaced it, cmd never runs, and the try counts as interrupted. Should the
// master die before it has logged that, the next attempt takes the 0 for a success.
func (t *Task) Reinitialize(ctx context.Context, cmd launch.Command, autoCommit bool) error {
	var running Try
	var h *nm.Handle
	if err := t.withTry("reinitialize", func(d *driver, try *core.TryInfo) error {
		running, h = publicTry(try), d.handle(try)
		return nil
	}); err != nil {
		return err
	}
	lc, err := cmd.Build(running.Container.Resource)
	if err == nil {
		t.m.addDefaults(&lc, running)
		err = h.Reinitialize(ctx, lc, autoCommit)
	}
	return t.wrap("reinitialize", err)
}

// Resize grows or shrinks the container of the running try, and waits until
// the ResourceManager and the node have both done so. Growing waits for room on
// that node, and stays asked for if ctx ends. A later try has the size of the
// task's request again. A try takes one change at a time.
func (t *Task) Resize(ctx context.Context, to records.Resource) error {
	return t.update(ctx, "resize", func(id records.ContainerID) error { return t.m.am.Resize(id, to) })
}

// Promote makes the running try's opportunistic container guaranteed. It waits
// as [Task.Resize] does.
func (t *Task) Promote(ctx context.Context) error {
	return t.update(ctx, "promote", t.m.am.Promote)
}

// Demote makes the running try's guaranteed container opportunistic. It waits
// as [Task.Resize] does.
func (t *Task) Demote(ctx context.Context) error {
	return t.update(ctx, "demote", t.m.am.Demote)
}

var errTryEnded = fmt.Errorf("%w: its try has ended", ErrNotRunning)

// update asks for a change of the running try's container, and waits for it.
func (t *Task) update(ctx context.Context, verb string, request func(records.ContainerID) error) error {
	o := newOutcome()
	if err := t.withTry(verb, func(d *driver, try *core.TryInfo) error {
		if d.updates[try.ID()] != nil {
			return errors.New("another change of its container is under way")
		}
		if err := request(try.ID()); err != nil {
			return err
		}
		d.updates[try.ID()] = o
		return nil
	}); err != nil {
		return err
	}
	if err := t.m.await(ctx, o.done); err != nil {
		return t.wrap(verb, err)
	}
	return t.wrap(verb, o.err)
}

// applyUpdate completes an update that the ResourceManager has made, whether or
// not anyone still waits for it.
func (d *driver) applyUpdate(ev amrm.Updated) {
	m, c := d.Master, ev.Container
	if !d.core.IsLive(c.ID) {
		return
	}
	m.workers.Go(func() {
		var err error
		if ev.TellNode {
			err = m.nm.Attach(c.ID, c.Node).Update(m.ctx, c)
		}
		m.post(func(d *driver) {
			if err != nil {
				m.log.Warn("the node refused an update", zap.Stringer("container", c.ID), zap.Error(err))
			} else {
				d.feed(core.Updated{Container: c})
			}
			d.endUpdate(c.ID, err)
		})
	})
}

// endUpdate gives the result to whoever waits for a container's update.
func (d *driver) endUpdate(id records.ContainerID, err error) {
	if o := d.updates[id]; o != nil {
		delete(d.updates, id)
		o.err = err
		close(o.done)
	}
}

// withTry has the driver call f, if a node has a try of the task.
func (t *Task) withTry(verb string, f func(*driver, *core.TryInfo) error) error {
	return t.wrap(verb, t.m.do(func(d *driver) error {
		if try := d.core.OnNode(t.core); try != nil {
			return f(d, try)
		}
		return ErrNotRunning
	}))
}
