package master

import (
	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/records"
)

// readEvents acts on what the ResourceManager says, until it or the master ends.
func (m *Master) readEvents() error {
	for {
		ev, err := m.am.Next(m.ctx)
		if err != nil {
			return err
		}
		m.whileOpen(func() { m.dispatch(ev) })
	}
}

func (m *Master) dispatch(ev amrm.Event) {
	switch ev := ev.(type) {
	case amrm.Granted:
		if t := m.answered(ev.Ask); t != nil {
			t.unit.granted(t, ev.Container)
		} else {
			m.am.Release(ev.Container.ID) // its ask was cancelled as the grant came
		}
	case amrm.AskFailed:
		if t := m.answered(ev.Ask); t != nil {
			t.unit.refuse(ev.Err)
		}
	case amrm.Completed:
		if tr := m.tries[ev.ID]; tr != nil {
			tr.completed(ev.Exit)
		} else {
			m.am.Ack(ev.ID)
		}
	case amrm.Survived:
		m.survived(ev.Container)
	case amrm.PreemptionNotice:
		for _, id := range ev.Containers {
			if tr := m.tries[id]; tr != nil {
				tr.warn(ev.Strict)
			}
		}
	case amrm.Updated:
		if tr := m.tries[ev.Container.ID]; tr != nil {
			tr.applyUpdate(ev)
		}
	case amrm.UpdateFailed:
		if tr := m.tries[ev.ID]; tr != nil {
			tr.updated(ev.Err)
		}
	case amrm.NodeChanged:
		m.exclusions.nodesChanged(ev.Node)
		m.publish(NodeChanged{Node: ev.Node})
	default: // amrm repairs a resync, and Next returns the cause of a shutdown
		m.log.Debug("event needs no action", zap.Any("event", ev))
	}
}

// answered returns the task that waited for ask, if one still does.
func (m *Master) answered(ask *amrm.Ask) *Task {
	t := m.asks[ask]
	delete(m.asks, ask)
	return t
}

func (m *Master) track(t *Task, c records.Container, at stage) *try {
	t.try = &try{task: t, container: withoutToken(c), stage: at}
	m.tries[c.ID] = t.try
	return t.try
}

func (m *Master) untrack(tr *try) {
	delete(m.tries, tr.container.ID)
	tr.stage, tr.task.try = finished, nil
}

// warn passes on the first preemption notice for a try that has begun.
func (tr *try) warn(strict bool) {
	if tr.notice == nil && tr.stage != held {
		tr.notice = &PreemptionNotice{Task: tr.task, Try: tr.number, Strict: strict}
		tr.master().publish(*tr.notice)
	}
}
