package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// stopTimeout bounds the wait for a node to stop a container. After it the
// release has the ResourceManager see to it.
const stopTimeout = 15 * time.Second

// stoppedUnlaunched is the diagnostics of a try that was stopped before its
// start was sent. It tells later attempts too that nothing ran.
const stoppedUnlaunched = "stopped before it was launched"

// A try follows one container from its grant to its end. Whatever happens to
// it, it ends in one way: the ResourceManager's client reports it complete, if
// need be because it was released.
//
// Master.mu guards tries, and is held in their methods unless they say otherwise.
type try struct {
	task      *Task
	container records.Container
	number    int
	grace     time.Duration

	stage    stage
	halted   bool
	cancel   context.CancelFunc // interrupts the launch or stop under way
	known    *records.Exit      // what we learned first-hand, ahead of the report
	reported *records.Exit      // the report, if it came during the start
	update   *update
	notice   *PreemptionNotice
}

type stage int

const (
	held      stage = iota // granted, and waiting for the rest of its group
	preparing              // being logged, or its command built; nothing was sent
	aborted                // released, and it is certain that nothing ran
	starting               // the node is being asked
	started                // it runs, or may
	finished
)

func (tr *try) master() *Master { return tr.task.unit.m }

func (tr *try) handle() *nm.Handle {
	return tr.master().nm.Attach(tr.container.ID, tr.container.Node)
}

func (tr *try) public() Try {
	c := tr.container
	c.Token = records.Token{}
	return Try{Task: tr.task.name, Number: tr.number, Container: c}
}

func (tr *try) logged(now time.Time) changelog.Container {
	c, t := tr.container, tr.task
	return changelog.Container{
		ID: c.ID, Node: c.Node, HTTPAddress: c.HTTPAddress, Resource: c.Resource, Time: now,
		Task: t.name, Version: t.unit.version, Try: tr.number, Spread: t.spec.Request.Placement.Spread, Grace: tr.grace,
	}
}

// spawn runs work on a goroutine, without the lock, until it returns or the
// container is reported complete.
func (tr *try) spawn(work func(context.Context)) {
	m := tr.master()
	ctx, cancel := context.WithCancel(m.ctx)
	tr.cancel = cancel
	m.workers.Go(func() {
		defer cancel()
		work(ctx)
	})
}

// launch builds the command and starts the container, which is in the log.
func (tr *try) launch(peers []Try) {
	if tr.stage != preparing {
		return
	}
	m, spec, grant, info := tr.master(), tr.task.spec, tr.container, tr.public()
	info.Peers = peers
	tr.spawn(func(ctx context.Context) {
		lc, err := m.command(ctx, spec, info)
		proceed := false
		m.whileOpen(func() { proceed = tr.built(err) })
		if !proceed {
			return
		}
		_, err = m.nm.Start(ctx, grant, lc)
		m.whileOpen(func() { tr.startReturned(err) })
	})
}

// built reports whether to go on and start the container.
func (tr *try) built(err error) bool {
	switch {
	case tr.stage != preparing:
		return false
	case err != nil:
		tr.abort(records.ExitBadLaunch, err.Error())
		return false
	}
	tr.stage = starting
	return true
}

func (tr *try) startReturned(err error) {
	m := tr.master()
	tr.stage, tr.container.Token = started, records.Token{}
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

// abort gives back a container in which nothing ran.
func (tr *try) abort(reason records.ExitReason, why string) {
	tr.stage = aborted
	tr.release(ownExit(reason, why))
}

func (tr *try) release(known *records.Exit) {
	tr.known = known
	tr.master().am.Release(tr.container.ID)
}

// ownExit returns an exit that we declare ourselves.
func ownExit(reason records.ExitReason, why string) *records.Exit {
	return &records.Exit{Reason: reason, Code: records.CodeAborted, Diagnostics: why}
}

// halt stops the try at whatever stage it is. A start in flight is waited for,
// as a stop that overtook it would miss.
func (tr *try) halt() {
	tr.halted = true
	switch {
	case tr.stage == preparing:
		tr.abort(records.ExitStopped, stoppedUnlaunched)
	case tr.stage == started && tr.known == nil:
		tr.stop()
	}
}

// stop ends a started container, gracefully if it has a grace period, and
// releases it whatever the node says.
func (tr *try) stop() {
	m, h, grace := tr.master(), tr.handle(), tr.grace
	tr.spawn(func(ctx context.Context) {
		exit, err := stopContainer(ctx, h, grace)
		m.whileOpen(func() {
			if tr.stage == finished {
				return
			}
			if err != nil {
				m.log.Warn("the node did not stop a container; releasing it",
					zap.Stringer("container", tr.container.ID), zap.Error(err))
			}
			if exit.Reason == records.ExitUnknown {
				tr.release(nil)
			} else {
				tr.release(&exit)
			}
		})
	})
}

// stopContainer needs no lock.
func stopContainer(ctx context.Context, h *nm.Handle, grace time.Duration) (records.Exit, error) {
	ctx, cancel := context.WithDeadline(ctx, time.Now().Add(grace).Add(stopTimeout))
	defer cancel()
	if grace > 0 {
		return h.StopGracefully(ctx, grace)
	}
	return h.Stop(ctx)
}

// completed takes the report of the container's end.
func (tr *try) completed(exit records.Exit) {
	if tr.cancel != nil {
		tr.cancel()
	}
	switch tr.stage {
	case held:
		tr.master().am.Ack(tr.container.ID)
		tr.task.unit.regather(tr)
	case starting: // only the start's result can tell whether anything ran
		tr.reported = &exit
	default:
		tr.settle(exit)
	}
}

// settle logs the try's end with what follows from it, and then acknowledges it.
func (tr *try) settle(reported records.Exit) {
	m, t, id := tr.master(), tr.task, tr.container.ID
	exit := tr.verdict(reported)
	exit.Diagnostics = shorten(exit.Diagnostics, loggedDiagnostics)
	tr.updated(fmt.Errorf("%w: its try has ended", ErrNotRunning))
	m.untrack(tr)
	m.exclusions.ended(tr.container.Node, exit)
	now := time.Now()
	t.ending = ending{task: t.name, exit: exit, time: now}

	var c change
	c.record(changelog.ContainerRemoved{ID: id, Exit: exit, Time: now})
	c.then(func() {
		m.am.Ack(id)
		t.showExit(exit, now)
		m.recovery.ended(tr.public(), exit)
	})
	t.unit.tryEnded(exit, &c)
	m.journal.add(c)
}

// verdict weighs the reported exit against what we know of the try.
func (tr *try) verdict(exit records.Exit) records.Exit {
	switch {
	case tr.stage == aborted:
		return *tr.known
	case tr.stage == preparing:
		exit.Reason = records.ExitNotStarted
		return exit
	case tr.known != nil && exit.Code == records.CodeAborted:
		exit = *tr.known
	}
	switch {
	case tr.halted && (exit.Reason == records.ExitReleased || exit.Reason == records.ExitSignaled):
		exit.Reason = records.ExitStopped
	case exit.Reason == records.ExitReleased, exit.Reason == records.ExitNotStarted:
		// A start was sent, by us or an earlier attempt, and nobody saw its end.
		exit.Reason = records.ExitUnknown
	}
	return exit
}
