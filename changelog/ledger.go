package changelog

import (
	"maps"
	"reflect"

	"github.com/yarnam/yarnam/internal/storage/logsize"
	"github.com/yarnam/yarnam/records"
)

// A ledger is the [State] as a log holds it in memory. A running task shares its container with live.
type ledger struct {
	live   map[records.ContainerID]*packedContainer
	tasks  map[string]*entry
	groups map[string]Group
	values map[string][]byte
	past   past

	size int64    // of the four maps; see package logsize
	undo []func() // not nil while admit runs, when each change adds its reversal
}

// An entry is a [Task] without its name. What a first try does not need is behind pointers, whose
// targets are replaced and never changed.
type entry struct {
	version       string
	last          *packedContainer // nil if it has had none
	retries       *Retries         // nil for the zero value
	end           *ending          // likewise
	stopRequested bool
}

// An ending holds the exit of a task's last try, and the task's own outcome.
type ending struct {
	exit    records.Exit
	exited  int64 // as on disk
	outcome Outcome
	cause   string
}

func (e *entry) changeEnd(change func(*ending)) {
	end := orZero(e.end)
	change(&end)
	e.end = unlessZero(end)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func unlessZero[T comparable](value T) *T {
	if zero := *new(T); value == zero {
		return nil
	}
	return new(value)
}

func newLedger() *ledger {
	return &ledger{
		live:   map[records.ContainerID]*packedContainer{},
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
		s.Live[id] = c.unpack()
	}
	for name, e := range l.tasks {
		s.Tasks[name] = e.task(name)
	}
	return s
}

func (e *entry) task(name string) Task {
	end := orZero(e.end)
	return Task{
		Name: name, Version: e.version, Retries: orZero(e.retries), Last: e.last.unpack(), StopRequested: e.stopRequested,
		Exit: end.exit, Exited: decodeTime(end.exited), Outcome: end.outcome, Cause: end.cause,
	}
}

// restore adds a task of a snapshot, in which the live containers come first.
func (l *ledger) restore(t Task) {
	last := l.live[t.Last.ID]
	if !reflect.DeepEqual(last.unpack(), t.Last) {
		last = pack(t.Last)
	} else if last != nil && last.task == t.Name {
		t.Name = last.task // keep one copy
	}
	set(l, l.tasks, t.Name, newEntry(t, last), taskSize)
}

func newEntry(t Task, last *packedContainer) *entry {
	return &entry{
		version: t.Version, last: last, retries: unlessZero(t.Retries), stopRequested: t.StopRequested,
		end: unlessZero(ending{t.Exit, encodeTime(t.Exited), t.Outcome, t.Cause}),
	}
}

// set stores a value in one of l's maps. All changes go through it, remove and changeTask, which keep
// the size and the undo list.
func set[K comparable, V any](l *ledger, m map[K]V, key K, value V, size func(K, V) int64) {
	remove(l, m, key, size)
	m[key] = value
	l.size += size(key, value)
	if l.undo != nil {
		l.undo = append(l.undo, func() { delete(m, key) })
	}
}

func remove[K comparable, V any](l *ledger, m map[K]V, key K, size func(K, V) int64) {
	old, ok := m[key]
	if !ok {
		return
	}
	delete(m, key)
	l.size -= size(key, old)
	if l.undo != nil {
		l.undo = append(l.undo, func() { m[key] = old })
	}
}

// changeTask changes the named task, which it adds if need be.
func (l *ledger) changeTask(name string, change func(*entry)) {
	e := l.tasks[name]
	if e == nil {
		e = &entry{}
		set(l, l.tasks, name, e, taskSize)
	}
	if l.undo != nil {
		old := *e
		l.undo = append(l.undo, func() { *e = old })
	}
	l.size -= taskSize(name, e)
	change(e)
	l.size += taskSize(name, e)
}

func (l *ledger) apply(changes []Record) {
	for _, change := range changes {
		change.apply(l)
	}
}

func (r ContainerAdded) apply(l *ledger) {
	c := pack(r.Container)
	set(l, l.live, c.id, c, liveSize)
	if c.task != "" {
		l.changeTask(c.task, func(e *entry) { l.beginTry(e, c) })
	}
}

func (r ContainerRemoved) apply(l *ledger) {
	c := l.live[r.ID]
	if c == nil {
		return
	}
	remove(l, l.live, r.ID, liveSize)
	if e := l.tasks[c.task]; e != nil && e.last != nil && e.last.id == r.ID {
		l.changeTask(c.task, func(e *entry) {
			e.changeEnd(func(end *ending) { end.exit, end.exited = r.Exit, encodeTime(r.Time) })
		})
	}
}

func (r TaskEnded) apply(l *ledger) {
	l.changeTask(r.Name, func(e *entry) {
		e.version = r.Version
		e.changeEnd(func(end *ending) { end.outcome, end.cause = r.Outcome, r.Cause })
	})
}

func (r TaskRetried) apply(l *ledger) {
	l.changeTask(r.Name, func(e *entry) { e.retries = unlessZero(r.Retries) })
}

func (r StopRequested) apply(l *ledger) {
	l.changeTask(r.Name, func(e *entry) { e.stopRequested = true })
}

func (r TaskForgotten) apply(l *ledger) {
	if e := l.tasks[r.Name]; e != nil {
		l.remember(r.Name, e, true)
		remove(l, l.tasks, r.Name, taskSize)
	}
}

func (r GroupChanged) apply(l *ledger)   { set(l, l.groups, r.Group.Name, r.Group, groupSize) }
func (r GroupForgotten) apply(l *ledger) { remove(l, l.groups, r.Name, groupSize) }
func (r Put) apply(l *ledger)            { set(l, l.values, r.Key, r.Value, logsize.Value) }
func (r Delete) apply(l *ledger)         { remove(l, l.values, r.Key, logsize.Value) }
