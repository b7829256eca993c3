package master

import (
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/agenda"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
)

// stopTimeout bounds the wait for a node to stop a container. After it the
// release has the ResourceManager see to it.
const stopTimeout = 15 * time.Second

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
	tr.cancel = tr.master().stopContainer(tr.handle(), tr.grace, tr.stopReturned)
}

func (tr *try) stopReturned(exit records.Exit, err error) {
	if tr.stage == finished {
		return
	}
	if err != nil {
		tr.master().log.Warn("the node did not stop a container, or not in time; releasing it",
			zap.Stringer("container", tr.container.ID), zap.Error(err))
	}
	if exit.Reason == records.ExitUnknown {
		tr.release(nil)
	} else {
		tr.release(&exit)
	}
}

// stopContainer asks a node to stop a container, and calls done once it has, or
// has had its time. Master.mu must be held, and is so in done.
func (m *Master) stopContainer(h *nm.Handle, grace time.Duration, done func(records.Exit, error)) (cancel func()) {
	var timeout *agenda.Entry
	cancel = h.StopAsync(grace, func(exit records.Exit, err error) {
		m.whileOpen(func() {
			m.agenda.Cancel(timeout)
			done(exit, err)
		})
	})
	timeout = m.agenda.At(time.Now().Add(grace).Add(stopTimeout), cancel)
	return cancel
}
