// Package agenda runs any number of timed actions on one timer.
//
// A [time.AfterFunc] starts a goroutine when it fires, so ten thousand that fall due together, and
// then want one lock, are ten thousand goroutines. An agenda takes that lock once.
package agenda

import (
	"cmp"
	"container/heap"
	"sync"
	"time"
)

// An Agenda is guarded by its owner's lock: hold that in every call. Actions run with it held, in
// the order of their times, and of their entry where those are equal.
type Agenda struct {
	lock    sync.Locker
	entries entries
	entered int
	timer   *time.Timer // runs while there are entries, and is never later than the first
}

// An Entry is an action that awaits its time.
type Entry struct {
	at     time.Time
	action func()
	serial int
	index  int // in the heap; negative once it has left
}

// New returns an empty agenda, which needs no closing while it is empty.
func New(lock sync.Locker) *Agenda { return &Agenda{lock: lock} }

// At has action run at the given time, and never within this call.
func (a *Agenda) At(at time.Time, action func()) *Entry {
	a.entered++
	e := &Entry{at: at, action: action, serial: a.entered}
	if heap.Push(&a.entries, e); e.index == 0 {
		a.arm()
	}
	return e
}

// Cancel withdraws e. It does nothing if e is nil, has run, or was withdrawn before.
func (a *Agenda) Cancel(e *Entry) {
	if e == nil || e.index < 0 {
		return
	}
	if heap.Remove(&a.entries, e.index); len(a.entries) == 0 {
		a.arm()
	}
}

// Clear withdraws all entries.
func (a *Agenda) Clear() {
	for len(a.entries) > 0 {
		a.Cancel(a.entries[len(a.entries)-1])
	}
}

// arm sets the timer for the first entry.
func (a *Agenda) arm() {
	if len(a.entries) == 0 {
		a.entries = nil // gives back the room of a burst
		a.timer.Stop()
		return
	}
	// Timers that are due at once can crash the race detector under testing/synctest.
	wait := max(time.Until(a.entries[0].at), time.Nanosecond)
	if a.timer == nil {
		a.timer = time.AfterFunc(wait, a.runDue)
	} else {
		a.timer.Reset(wait)
	}
}

func (a *Agenda) runDue() {
	a.lock.Lock()
	defer a.lock.Unlock()
	for now := time.Now(); len(a.entries) > 0 && !a.entries[0].at.After(now); {
		e := a.entries[0]
		heap.Pop(&a.entries)
		e.action()
	}
	a.arm()
}

// entries is a heap, the earliest first.
type entries []*Entry

func (h *entries) Len() int { return len(*h) }

func (h *entries) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.serial, b.serial)) < 0
}

func (h *entries) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *entries) Push(x any) {
	e := x.(*Entry)
	e.index, *h = len(*h), append(*h, e)
}

func (h *entries) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	e.index, (*h)[last], *h = -1, nil, (*h)[:last]
	return e
}
