package master

import (
	"context"
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// launch sets about starting the container, which is in the log.
func (tr *try) launch(peers []Try) {
	switch m, r := tr.master(), tr.task.recipe; {
	case !tr.mayStart():
	case r.launchFunc == nil:
		tr.start(r.launch, nil)
	default:
		if m.unbuilt = append(m.unbuilt, queuedLaunch{tr, peers}); len(m.unbuilt) == 1 {
			m.workers.Go(m.callLaunchFunc)
		}
	}
}

// mayStart is false once the try has ended, or is about to be halted.
func (tr *try) mayStart() bool { return tr.stage == preparing && !tr.task.unit.halting }

// A queuedLaunch is a try that waits for its LaunchFunc to be called.
type queuedLaunch struct {
	try   *try
	peers []Try
}

// callLaunchFunc is the goroutine of the first queued launch. It starts that of
// the next before it calls the function, so a slow one delays no other, and yet a
// burst of quick ones has few goroutines at a time. It needs no lock.
func (m *Master) callLaunchFunc() {
	call := func() {}
	m.whileOpen(func() {
		next := m.unbuilt[0]
		if m.unbuilt[0], m.unbuilt = (queuedLaunch{}), m.unbuilt[1:]; len(m.unbuilt) > 0 {
			m.workers.Go(m.callLaunchFunc)
		}
		if next.try.mayStart() {
			call = next.try.launchCall(next.peers)
		}
	})
	call()
}

// launchCall returns a function that calls the task's LaunchFunc and starts the
// result. That function needs no lock.
func (tr *try) launchCall(peers []Try) func() {
	m, build, info := tr.master(), tr.task.recipe.launchFunc, tr.public()
	info.Peers = peers
	ctx, cancel := context.WithCancel(m.ctx)
	tr.cancel = cancel
	return func() {
		defer cancel()
		cmd, err := build(ctx, info)
		m.whileOpen(func() {
			if tr.mayStart() {
				tr.start(cmd, err)
			}
		})
	}
}

// start asks the node to run cmd, unless err says that there is none.
func (tr *try) start(cmd launch.Command, err error) {
	m := tr.master()
	var what records.LaunchContext
	if err == nil {
		what, err = m.command(cmd, tr.public())
	}
	if err != nil {
		tr.abort(records.ExitBadLaunch, err.Error())
		return
	}
	grant := *tr.container
	grant.Token, tr.token, tr.stage = *tr.token, nil, starting
	tr.cancel = m.nm.StartAsync(grant, what, func(_ *nm.Handle, err error) {
		m.whileOpen(func() { tr.startReturned(err) })
	})
}

func (tr *try) startReturned(err error) {
	m := tr.master()
	tr.stage, tr.cancel = started, nil
	switch {
	case err == nil:
		tr.task.showTry(tr, Running)
		m.am.Hurry() // many tasks end at once, for good or ill
	case errors.Is(err, nm.ErrBadLaunch):
		tr.abort(records.ExitBadLaunch, err.Error())
	case errors.Is(err, nm.ErrNotStarted):
		tr.abort(records.ExitNotStarted, err.Error())
	default:
		tr.release(ownExit(records.ExitUnknown, fmt.Sprintf("the start may or may not have taken effect: %v", err)))
	}
	switch {
	case tr.reported != nil:
		tr.settle(*tr.reported)
	case err == nil && tr.halted:
		tr.stop()
	case errors.Is(err, rpc.ErrNoCredentials):
		m.exclusions.lacksToken(tr.container.Node, err.Error())
	case err != nil && isNodeFault(err):
		m.exclusions.failed(tr.container.Node, err.Error())
	}
}

func isNodeFault(err error) bool {
	return !errors.Is(err, nm.ErrBadLaunch) && !errors.Is(err, nm.ErrPreviousRM) && !errors.Is(err, nm.ErrTokenExpired)
}
