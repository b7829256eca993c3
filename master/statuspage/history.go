package statuspage

import (
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// remember takes in the tries that the master's events will not tell of. It comes before the first event.
func (l *ledger) remember(h changelog.History, logURL func(records.Container) string) {
	l.lostToHistory = h.Dropped
	for _, t := range h.Tasks {
		if !t.Forgotten && len(t.Tries) < 2 {
			continue
		}
		for _, logged := range t.Tries {
			if logged.Exited.IsZero() {
				continue
			}
			s := statusOf(logged)
			if s.LogURL = logURL(s.Container); t.Forgotten {
				l.replay(nil, t.Name, s)
			} else {
				l.remembered[t.Name] = append(l.remembered[t.Name], s)
			}
		}
	}
}

// recall gives a new entry those of its remembered tries that came before the given one.
func (l *ledger) recall(e *entry, latest int) {
	for _, s := range l.remembered[e.try.task] {
		if s.Try < latest {
			l.replay(e, e.try.task, s)
		}
	}
	delete(l.remembered, e.try.task)
}

// replay takes in a try that is over, and is no task's latest.
func (l *ledger) replay(owner *entry, name string, s master.Status) {
	t := l.began(name, s)
	l.ended(&t, s)
	l.retire(owner, t)
}

// statusOf returns what a task's status would say of a try.
func statusOf(t changelog.Try) master.Status {
	return master.Status{
		Try: t.Try, Container: records.Container{ID: t.ID, Node: t.Node, HTTPAddress: t.HTTPAddress},
		Started: t.Time, Exit: t.Exit, Exited: t.Exited,
	}
}
