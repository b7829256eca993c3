package changelog

import (
	"maps"
	"reflect"
	"time"

	"github.com/yarnam/yarnam/records"
)

// A ledger is the [State] as a log holds it. A task shares its last container with live, which
// halves the room that a running one takes. Containers are never changed.
type ledger struct {
	live   map[records.ContainerID]*Container
	tasks  map[string]*entry
	groups map[string]Group
	values map[string][]byte
}

// An entry is a [Task] without its name.
type entry struct {
	version       string
	retries       Retries
	last          *Container // nil if it has had none
	exit          records.Exit
	exited        time.Time
	stopRequested bool
	outcome       Outcome
	cause         string
}

func newLedger() *ledger {
	return &ledger{
		live:   map[records.ContainerID]*Container{},
		tasks:  map[string]*entry{},
		groups: map[string]Group{},
		values: map[string][]byte{},
	}
}

// state returns a copy.
func (l *ledger) state() State {
	s := State{
		Live:   make(map[records.ContainerID]Container, len(l.live)),
		Tasks:  make(map[string]Task, len(l.tasks)),
		Groups: maps.Clone(l.groups),
		Values: maps.Clone(l.values),
	}
	for id, c := range l.live {
		s.Live[id] = *c
	}
	for name, e := range l.tasks {
		s.Tasks[name] = e.task(name)
	}
	return s
}

func (e *entry) task(name string) Task {
	t := Task{
		Name: name, Version: e.version, Retries: e.retries, Exit: e.exit, Exited: e.exited,
		StopRequested: e.stopRequested, Outcome: e.outcome, Cause: e.cause,
	}
	if e.last != nil {
		t.Last = *e.last
	}
	return t
}

// restore adds a task of a snapshot, in which the live containers come first.
func (l *ledger) restore(t Task) {
	last := l.live[t.Last.ID]
	if !reflect.DeepEqual(last, &t.Last) {
		last = new(t.Last)
	}
	l.tasks[t.Name] = &entry{
		version: t.Version, retries: t.Retries, last: last, exit: t.Exit, exited: t.Exited,
		stopRequested: t.StopRequested, outcome: t.Outcome, cause: t.Cause,
	}
}

// entry returns the named task, which it adds if need be.
func (l *ledger) entry(name string) *entry {
	e := l.tasks[name]
	if e == nil {
		e = &entry{}
		l.tasks[name] = e
	}
	return e
}

func (l *ledger) apply(changes []Record) {
	for _, change := range changes {
		change.apply(l)
	}
}

func (r ContainerAdded) apply(l *ledger) {
	c := new(r.Container)
	l.live[c.ID] = c
	if c.Task != "" {
		e := l.entry(c.Task)
		e.version, e.last, e.exit, e.exited = c.Version, c, records.Exit{}, time.Time{}
	}
}

func (r ContainerRemoved) apply(l *ledger) {
	c := l.live[r.ID]
	if c == nil {
		return
	}
	delete(l.live, r.ID)
	if e := l.tasks[c.Task]; e != nil && e.last != nil && e.last.ID == r.ID {
		e.exit, e.exited = r.Exit, r.Time
	}
}

func (r TaskEnded) apply(l *ledger) {
	e := l.entry(r.Name)
	e.version, e.outcome, e.cause = r.Version, r.Outcome, r.Cause
}

func (r TaskRetried) apply(l *ledger)    { l.entry(r.Name).retries = r.Retries }
func (r StopRequested) apply(l *ledger)  { l.entry(r.Name).stopRequested = true }
func (r TaskForgotten) apply(l *ledger)  { delete(l.tasks, r.Name) }
func (r GroupChanged) apply(l *ledger)   { l.groups[r.Group.Name] = r.Group }
func (r GroupForgotten) apply(l *ledger) { delete(l.groups, r.Name) }
func (r Put) apply(l *ledger)            { l.values[r.Key] = r.Value }
func (r Delete) apply(l *ledger)         { delete(l.values, r.Key) }
