package master

import (
	"errors"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// reply gives the core the result of what was under way for a container.
func (m *Master) reply(id records.ContainerID, in core.Input) {
	m.post(func(d *driver) {
		delete(d.cancels, id)
		d.feed(in)
	})
}

func (d *driver) startContainer(e core.StartContainer) {
	m, id := d.Master, e.Container.ID
	d.cancels[id] = m.nm.StartAsync(e.Container, *e.Context, func(_ *nm.Handle, err error) {
		m.reply(id, startReplied(id, err))
		if err == nil {
			m.am.Hurry() // many tasks end at once, for good or ill
		}
	})
}

func startReplied(id records.ContainerID, err error) core.StartReplied {
	if err == nil {
		return core.StartReplied{ID: id, Result: core.Accepted}
	}
	reply := core.StartReplied{
		ID: id, Result: core.Unanswered, Cause: err.Error(), NoToken: errors.Is(err, rpc.ErrNoCredentials),
		NodeFault: !errors.Is(err, nm.ErrPreviousRM) && !errors.Is(err, nm.ErrTokenExpired),
	}
	switch {
	case errors.Is(err, nm.ErrBadLaunch):
		reply.Result, reply.NodeFault = core.BadLaunch, false
	case errors.Is(err, nm.ErrNotStarted):
		reply.Result = core.NotStarted
	}
	return reply
}

func (d *driver) stopContainer(e core.StopContainer) {
	m := d.Master
	if e.Unlogged {
		m.log.Warn("stopping a container that is not in the log", zap.Stringer("container", e.ID))
	}
	d.cancels[e.ID] = m.nm.Attach(e.ID, e.Node).StopAsync(e.Grace, func(exit records.Exit, err error) {
		m.post(func(d *driver) {
			if err != nil && d.core.IsLive(e.ID) {
				m.log.Warn("the node did not stop a container, or not in time; releasing it", zap.Stringer("container", e.ID), zap.Error(err))
			}
			delete(d.cancels, e.ID)
			d.feed(core.StopReplied{ID: e.ID, Exit: exit})
		})
	})
}
