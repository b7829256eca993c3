package core

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
)

// A program is what the master's job does in every attempt, and what it has seen in all of them.
type program struct {
	sets      []SetSpec
	results   map[Ref]Result // by set and index
	begun     map[Ref]int
	forgotten map[string]bool
}

const simWindow = 12

func newProgram(p plan) program {
	retry := Policy{Failures: 1, Interruptions: 1000, Backoff: stepTime, MaxBackoff: stepTime}
	return program{results: map[Ref]Result{}, begun: map[Ref]int{}, forgotten: map[string]bool{}, sets: []SetSpec{
		{Name: "plain", Func: "f", Policy: retry},
		{Name: "once", Func: "f", Policy: Policy{AtMostOnce: true, Interruptions: 1000}},
		{Name: "near", Func: "g", Policy: retry, Speculate: p.faults},
		{Name: "canceled", Func: "f", Policy: retry},
	}}
}

// An item's index decides what it does.
func (w *world) isFlaky(index int) bool  { return index%7 == 2 }
func (w *world) isBad(index int) bool    { return index%13 == 4 }
func (w *world) isPoison(index int) bool { return w.faults && index == 5 }

func valueOf(index int) []byte { return bytes.Repeat([]byte{byte(index)}, 1+index%3*1500) }

// begin checks that a try may run, and returns how many steps it takes.
func (w *world) begin(p *process, t Try) (steps int) {
	require(string(t.Arg) == strconv.Itoa(t.Index) && t.Digest == Digest(t.Func, t.Arg), "%+v has the wrong argument", t)
	mayOverlap := p.givenUp || t.Name == "canceled" || t.Name == "near" && w.faults
	require(mayOverlap || !w.isLogged(t.Set, t.Index), "%+v runs, and its result is logged", t)
	item := Ref{Set: t.Set, Index: t.Index}
	w.begun[t.Ref]++
	w.begun[item]++
	require(w.faults || w.begun[t.Ref] == 1, "%+v runs twice, and only the master has died", t)
	require(t.Name != "once" || w.begun[item] == 1, "%+v runs twice, and is at-most-once", t)
	if slices.ContainsFunc(w.procs, func(other *process) bool {
		return t.Name == "near" && !other.dead && slices.ContainsFunc(other.tries, func(o simTry) bool { return o.Ref == t.Ref })
	}) {
		w.seen["second copy"]++
	}
	switch {
	case w.begun[item] > 1 || w.items <= 10:
	case t.Name == "near" && t.Index == w.items-1:
		return 1500
	case t.Name != "near" && t.Index%11 == 7:
		return 300
	}
	return w.rand.IntN(3)
}

func (w *world) compute(t Try) (r Result, kills bool) {
	r = Result{Index: t.Index, Try: t.Try, Digest: t.Digest, Value: valueOf(t.Index)}
	if w.isBad(t.Index) || w.isFlaky(t.Index) && r.Try == 1 {
		r.Outcome, r.Value, r.Error = Failed, nil, "no"
	}
	return r, w.isPoison(t.Index)
}

// A loop is one attempt's map over a set.
type loop struct {
	spec      SetSpec
	id        ID // zero unless it is open
	history   History
	replay    *Replay
	fed, next int
	arrived   map[int]Result
	left      bool // it has been left once, and begun again
}

func (w *world) newLoops() (loops []*loop) {
	for _, spec := range w.sets {
		loops = append(loops, &loop{spec: spec})
	}
	return loops
}

// actionOf returns what a loop can do next, if anything.
func (w *world) actionOf(l *loop) func() {
	m := w.master
	_, arrived := l.arrived[l.next]
	var action func()
	switch {
	case w.forgotten[l.spec.Name] && m.byName[l.spec.Name] == nil:
		return nil
	case l.next == w.items || w.forgotten[l.spec.Name]:
		action = func() { w.forget(l) }
	case l.id == 0:
		action = func() { w.openLoop(l) }
	case l.next < l.fed && (arrived || l.history.Has(l.next)):
		action = func() { w.consume(l) }
	case l.fed < min(w.items, l.next+simWindow):
		action = func() { w.feed(l) }
	default:
		return nil
	}
	return func() {
		action()
		m.stirred = true
	}
}

func (w *world) openLoop(l *loop) {
	id, history, err := w.master.Open(l.spec)
	require(err == nil, "open: %v", err)
	*l = loop{spec: l.spec, id: id, history: history, replay: history.Replay(), arrived: map[int]Result{}, left: l.left}
}

func (w *world) feed(l *loop) {
	for range 1 + w.rand.IntN(min(w.items, l.next+simWindow)-l.fed) {
		var hosts []string
		if l.spec.Name == "near" {
			hosts = []string{fmt.Sprint("host", l.fed%4), fmt.Sprint("host", l.fed%3)}
		}
		if arg := []byte(strconv.Itoa(l.fed)); !l.history.Has(l.fed) {
			w.master.Submit(w.now, l.id, l.fed, Digest(l.spec.Func, arg), arg, hosts)
		}
		l.fed++
	}
}

func (w *world) deliver(d Delivery) {
	for _, l := range w.master.loops {
		for _, r := range d.Results {
			if _, twice := l.arrived[r.Index]; l.id == d.Set && !l.history.Has(r.Index) {
				require(!twice && r.Index >= l.next, "%+v is delivered twice", r)
				require(w.isLogged(d.Set, r.Index), "%+v is delivered, and not logged", r)
				l.arrived[r.Index] = r
			}
		}
	}
}

func (w *world) consume(l *loop) {
	m := w.master
	r, delivered := l.arrived[l.next]
	if delete(l.arrived, l.next); delivered {
		m.Consumed(l.id, r.Size())
	} else {
		var err error
		r, err = l.replay.Next(l.next, w.readFile)
		require(err == nil, "replay: %v", err)
		w.seen["replayed"]++
	}
	w.check(l, r)
	switch l.next++; {
	case l.spec.Name == "canceled" && l.next == w.items/3:
		m.Cancel(l.spec.Name)
	case l.spec.Name == "plain" && l.next == w.items/2 && !l.left:
		m.Close(l.id)
		l.id, l.left = 0, true
	}
}

func (w *world) check(l *loop, r Result) {
	key, once := Ref{Set: l.id, Index: l.next}, l.spec.Policy.AtMostOnce
	if earlier, ok := w.results[key]; ok {
		require(reflect.DeepEqual(r, earlier), "%s has %+v, and had %+v", l.spec.Name, r, earlier)
	}
	w.results[key] = r
	var right bool
	switch i := l.next; r.Outcome {
	case Succeeded:
		right = bytes.Equal(r.Value, valueOf(i)) && r.Digest == Digest(l.spec.Func, []byte(strconv.Itoa(i))) && !w.isBad(i) && !w.isPoison(i)
	case Failed:
		right = w.isBad(i) && r.Try > l.spec.Policy.Failures || once && w.isFlaky(i)
	case Lost:
		right = once && w.faults
		w.seen["lost"]++
	case Crashed:
		right = w.isPoison(i)
		w.seen["crashed"]++
	case Canceled:
		right = l.spec.Name == "canceled"
	default:
	}
	require(right && r.Index == l.next, "item %d of %s has %+v", l.next, l.spec.Name, r)
}

func (w *world) forget(l *loop) {
	w.master.Close(l.id)
	_, err := w.master.Forget(l.spec.Name)
	require(err == nil, "forget: %v", err)
	w.forgotten[l.spec.Name] = true
	w.seen["forgot"]++
}
