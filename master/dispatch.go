package master

import (
	"errors"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/records"
)

// readEvents hands the driver what the ResourceManager says, until it or the master ends.
func (m *Master) readEvents() error {
	for {
		ev, err := m.am.Next(m.ctx)
		if err != nil {
			return err
		}
		m.post(func(d *driver) { d.dispatch(ev) })
	}
}

func (d *driver) dispatch(ev amrm.Event) {
	switch ev := ev.(type) {
	case amrm.Granted:
		if t := d.takeAsk(ev.Ask); t != nil {
			d.feed(core.Granted{Task: t.core, Container: ev.Container})
			d.noteGrant(t)
		} else {
			d.am.Release(ev.Container.ID) // its ask was canceled as the grant came
		}
	case amrm.AskFailed:
		if t := d.takeAsk(ev.Ask); t != nil && d.am.Err() == nil {
			d.feed(askFailed(t, ev.Err))
		}
	case amrm.Launched:
		d.feed(core.Launched{ID: ev.ID})
	case amrm.Completed:
		if h := d.handles[ev.ID]; h != nil {
			ev.Exit = h.Interpret(ev.Exit)
		}
		d.feed(core.Completed{ID: ev.ID, Exit: ev.Exit})
	case amrm.Survived:
		d.feed(core.Survived{Container: ev.Container})
	case amrm.PreemptionNotice:
		for _, id := range ev.Containers {
			d.feed(core.Threatened{ID: id, Strict: ev.Strict})
		}
	case amrm.Updated:
		d.applyUpdate(ev)
	case amrm.UpdateFailed:
		d.endUpdate(ev.ID, ev.Err)
	case amrm.NodeChanged:
		d.countNodes()
		d.feed(core.NodeChanged{Node: ev.Node})
		d.publish(NodeChanged{Node: ev.Node})
	default: // amrm repairs a resync, and Next returns the cause of a shutdown
		d.log.Debug("event needs no action", zap.Any("event", ev))
	}
}

func (d *driver) ask(t *Task, r *records.Request) {
	switch ask, err := d.am.Ask(*r, 1); {
	case err == nil:
		t.ask.Store(ask)
		d.asks[ask] = t
	case d.am.Err() == nil: // the error of a client that has ended says nothing of the request, which the next attempt repeats
		d.followUp(askFailed(t, err))
	}
}

func (d *driver) cancelAsk(t *Task) {
	if ask := t.ask.Load(); ask != nil {
		ask.Cancel()
		d.takeAsk(ask)
	}
}

// takeAsk forgets an ask, and returns the task that waited for it, if one still did.
func (d *driver) takeAsk(ask *amrm.Ask) *Task {
	t := d.asks[ask]
	if t != nil {
		delete(d.asks, ask)
		t.ask.Store(nil)
	}
	return t
}

func askFailed(t *Task, err error) core.AskFailed {
	outcome := changelog.Refused
	switch {
	case errors.Is(err, amrm.ErrTimedOut):
		outcome = changelog.TimedOut
	case errors.Is(err, errors.ErrUnsupported):
		outcome = changelog.Unsupported
	}
	return core.AskFailed{Task: t.core, Outcome: outcome, Cause: err.Error()}
}
