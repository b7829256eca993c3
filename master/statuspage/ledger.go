package statuspage

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// pastTries is how many tries are kept that are no task's latest any more. As
// many again are kept of those that went wrong, so that successes do not crowd them out.
const pastTries = 2000

// A task is what the page needs of a [master.Task].
type task interface {
	Name() string
	Status() master.Status
}

// A ledger is the page's own index of the master's events. It lets a request
// sift all tasks without the master's lock. It holds an entry for each task that
// is not forgotten, and a bounded amount besides.
type ledger struct {
	application records.ApplicationID
	opened      time.Time // of this attempt

	entries   []*entry // in the master's order, some of them forgotten
	byTask    map[task]*entry
	counts    map[state]int
	forgotten map[state]int
	// Of the tasks, succeededBefore did so under an earlier master, and inherited in an earlier application.
	retrying, succeededBefore, inherited int

	remembered    map[string][]master.Status // the earlier tries of tasks that have no entry yet
	lostToHistory int

	pastGood, pastBad ring
	firstTries        map[int]time.Time // of each attempt, as far as known
	activity          activity
	losses            losses
}

type entry struct {
	task                    task // nil once forgotten
	state                   state
	since                   millis // when the page learned of that state, or of the latest setback
	failures, interruptions int32
	try                     try // the latest; it has only the name before the first
}

type try struct {
	task          string
	number        int
	node          records.NodeID
	logURL        string
	state         state
	reason        records.ExitReason
	inherited     bool   // from an earlier application, and so not on the timeline
	started, ends millis // ends is zero while it runs
	fault         *fault // nil unless it has ended without success
}

// A fault is what is kept of a try that did not succeed.
type fault struct {
	container            records.ContainerID
	code                 int
	summary, diagnostics string
}

// A pastTry is one that is no task's latest.
type pastTry struct {
	try
	owner *entry // nil, or blank, if the task is forgotten
}

func newLedger(application records.ApplicationID, opened time.Time) *ledger {
	return &ledger{
		application: application, opened: opened, byTask: map[task]*entry{}, counts: map[state]int{}, forgotten: map[state]int{},
		remembered: map[string][]master.Status{}, pastGood: ring{size: pastTries}, pastBad: ring{size: pastTries},
		firstTries: map[int]time.Time{}, activity: newActivity(millisOf(opened)),
	}
}

func (l *ledger) taskChanged(t task, s master.Status, now time.Time) {
	e := l.byTask[t]
	if e == nil {
		e = &entry{task: t, try: try{task: t.Name()}}
		l.entries, l.byTask[t] = append(l.entries, e), e
		l.recall(e, s.Try)
		if stateOf(s) == succeeded && s.Exited.Before(l.opened) {
			l.succeededBefore++
		}
	} else {
		l.count(e, -1)
	}
	failures, interruptions := int32(s.Failures), int32(s.Interruptions) //nolint:gosec // Each took a container.
	if state := stateOf(s); state != e.state || failures != e.failures || interruptions != e.interruptions {
		e.state, e.since, e.failures, e.interruptions = state, millisOf(now), failures, interruptions
	}
	l.count(e, +1)

	if s.Try > e.try.number {
		l.retire(e, e.try)
		if e.try = l.began(e.try.task, s); e.try.inherited && e.state == succeeded {
			l.inherited++
		}
	}
	// A try that is merely launching may have been granted just before its node was lost.
	if s.State == master.Running || s.Started.Before(l.opened) {
		l.losses.inUse(s.Container.Node, s.Started)
	}
	if e.try.state == running && betweenTries(s) {
		l.ended(&e.try, s)
	}
}

func (e *entry) isRetrying() bool { return isRetrying(e.state, int(e.failures)) }

func (l *ledger) count(e *entry, n int) {
	if l.counts[e.state] += n; e.isRetrying() {
		l.retrying += n
	}
}

func (l *ledger) began(name string, s master.Status) try {
	t := try{task: name, number: s.Try, node: s.Container.Node, logURL: s.LogURL, state: running, started: millisOf(s.Started)}
	if t.inherited = s.Container.ID.Attempt.Application != l.application; t.inherited {
		return t
	}
	l.activity.began(t.started)
	attempt := s.Container.ID.Attempt.Number
	if first, known := l.firstTries[attempt]; !known || s.Started.Before(first) {
		l.firstTries[attempt] = s.Started
	}
	return t
}

func (l *ledger) ended(t *try, s master.Status) {
	// The two times may be from the clocks of different hosts.
	t.state, t.reason, t.ends = outcomeOf(s.Exit), s.Exit.Reason, max(millisOf(s.Exited), t.started)
	if t.state != succeeded {
		t.fault = &fault{s.Container.ID, s.Exit.Code, s.Exit.Summary(), s.Exit.Diagnostics}
	}
	if t.inherited {
		return
	}
	l.activity.ended(t.ends, t.state)
	if s.Exit.Reason != records.ExitLost || s.Exit.Code != records.CodeAborted {
		return
	}
	// Recovered tries come in no order of time, so later ones may be known already.
	if isNew := l.losses.tryLost(t.node, t.ends.time()); isNew && s.Exited.Before(l.opened) {
		for other := range l.tries() {
			if other.node == t.node {
				l.losses.inUse(t.node, other.started.time())
			}
		}
	}
}

func (l *ledger) taskForgotten(t task) {
	e := l.byTask[t]
	if e == nil {
		return
	}
	l.retire(nil, e.try)
	l.count(e, -1)
	l.forgotten[e.state]++
	delete(l.byTask, t)
	*e = entry{}
	if len(l.entries) > 2*len(l.byTask) {
		l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool { return e.task == nil })
	}
}

// retire keeps a try, for a while, that is no longer a task's latest.
func (l *ledger) retire(owner *entry, t try) {
	if t.fault != nil { // the master no longer holds the text, so only its end is kept
		t.fault = new(*t.fault)
		t.fault.diagnostics = strings.Clone(tail(t.fault.diagnostics))
	}
	switch {
	case t.number == 0:
	case t.state.IsTrouble():
		l.pastBad.add(pastTry{t, owner})
	default:
		l.pastGood.add(pastTry{t, owner})
	}
}

// tasks yields the entry of each task that is not forgotten.
func (l *ledger) tasks() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, e := range l.entries {
			if e.task != nil && !yield(e) {
				return
			}
		}
	}
}

// tries yields every try of this application that is kept.
func (l *ledger) tries() iter.Seq[*try] {
	return func(yield func(*try) bool) {
		for _, past := range [][]pastTry{l.pastGood.tries, l.pastBad.tries} {
			for i := range past {
				if !past[i].inherited && !yield(&past[i].try) {
					return
				}
			}
		}
		for _, e := range l.entries {
			if e.try.number > 0 && !e.try.inherited && !yield(&e.try) {
				return
			}
		}
	}
}

// A ring holds the last tries that were added.
type ring struct {
	size    int
	tries   []pastTry
	dropped int
}

func (r *ring) add(t pastTry) {
	if len(r.tries) < r.size {
		r.tries = append(r.tries, t)
		return
	}
	r.tries[r.dropped%r.size] = t
	r.dropped++
}
