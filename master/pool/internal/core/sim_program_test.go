package core

import (
	"bytes"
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

func newProgram(p plan) program {
	retry := Policy{Failures: 1, Interruptions: 1000, Backoff: stepTime, MaxBackoff: stepTime}
	sets := []SetSpec{
		{Name: "plain", Func: "f", Policy: retry},
		{Name: "once", Func: "f", Policy: Policy{AtMostOnce: true, Interruptions: 1000}},
		{Name: "near", Func: "g", Policy: retry, Speculate: p.faults},
		{Name: "canceled", Func: "f", Policy: retry},
	}
	if p.oneSet {
		sets = sets[:1]
	}
	return program{sets: sets, results: map[Ref]Result{}, begun: map[Ref]int{}, forgotten: map[string]bool{}}
}

// window is how many arguments a loop takes ahead of its results. A full set holds back only those past neededNext.
func (w *world) window() int {
	if w.tight {
		return neededNext + 12
	}
	return 12
}

// An item's index decides what it does.
func (w *world) isFlaky(index int) bool  { return index%7 == 2 }
func (w *world) isBad(index int) bool    { return index%13 == 4 }
func (w *world) isPoison(index int) bool { return w.faults && index == 5 }

var (
	simHosts  = []string{"host0", "host1", "host2", "host3"}
	simValues = func() (values [64][]byte) {
		for i := range values {
			values[i] = bytes.Repeat([]byte{byte(i)}, 1+i%3*1500)
		}
		return values
	}()
)

// begin checks that a try may run, and returns how many steps it takes.
func (w *world) begin(p *process, t Try) (steps int) {
	item := Ref{Set: t.Set, Index: t.Index}
	w.begun[t.Ref]++
	w.begun[item]++
	mayOverlap := p.givenUp || t.Name == "canceled" || t.Name == "near" && w.faults
	switch {
	case string(t.Arg) != strconv.Itoa(t.Index) || t.Digest != Digest(t.Func, t.Arg):
		failf("%+v has the wrong argument", t)
	case !mayOverlap && w.isLogged(t.Set, t.Index):
		failf("%+v runs, and its result is logged", t)
	case !w.faults && w.begun[t.Ref] > 1:
		failf("%+v runs twice, and only the master has died", t)
	case t.Name == "once" && w.begun[item] > 1:
		failf("%+v runs twice, and is at-most-once", t)
	}
	if t.Name == "near" && slices.ContainsFunc(w.procs, func(other *process) bool {
		return !other.dead && slices.ContainsFunc(other.tries, func(o simTry) bool { return o.Ref == t.Ref })
	}) {
		w.seen["second copy"]++
	}
	switch {
	case w.begun[item] > 1 || w.items <= 10 || w.oneSet:
	case t.Name == "near" && t.Index == w.items-1, t.Name == "plain" && t.Index == 3 && w.tight:
		return 1500
	case t.Name != "near" && t.Index%11 == 7:
		return 300
	}
	return w.rand.IntN(3)
}

func (w *world) compute(t Try) (r Result, kills bool) {
	r = Result{Index: t.Index, Try: t.Try, Digest: t.Digest, Value: simValues[t.Index]}
	if w.isBad(t.Index) || w.isFlaky(t.Index) && r.Try == 1 {
		r.Outcome, r.Value, r.Error = Failed, nil, "no"
	}
	return r, w.isPoison(t.Index)
}

// A loop is one attempt's map over a set. It takes results in batches, as the driver's does.
type loop struct {
	spec SetSpec
	left bool // it has been left once, and begun again
	over bool // its set is forgotten

	id      ID // zero unless it is open
	history History
	replay  *Replay

	fed       int
	delivered []*Result // by index
	due       []int     // indexes that have their arguments, their results and their turn
	next      int       // the first index that is not due yet, in an ordered map
	batch     int       // how many of due it yields before it waits again
	yielded   []bool    // by index
	count     int       // of those
	busyUntil int

	buffered  int  // bytes of delivered results that the pool has not heard are consumed
	untold    int  // the part of them that is consumed
	moved     bool // it has consumed a delivered result since it last waited
	neededEnd int  // after the last index that may be handed out while the buffer is full
}

func (w *world) newLoops(p *Pool) (loops []*loop) {
	for _, spec := range w.sets {
		loops = append(loops, &loop{spec: spec, over: w.forgotten[spec.Name] && p.byName[spec.Name] == nil})
	}
	return loops
}

// allowLoop adds what a loop can do next.
func (w *world) allowLoop(i int, l *loop) {
	switch {
	case l.over:
	case l.count == w.items || l.id == 0 && w.forgotten[l.spec.Name]:
		w.allow(doForget, i)
	case l.id == 0:
		w.allow(doOpen, i)
	case len(l.due) > 0 && w.reached(l.busyUntil):
		w.allow(doConsume, i)
	case l.fed < min(w.items, l.count+w.window()):
		w.allow(doFeed, i)
	}
}

func (w *world) openLoop(l *loop) {
	m := w.master
	id, history, err := m.Open(l.spec)
	require(err == nil, "open: %v", err)
	*l = loop{
		spec: l.spec, left: l.left, id: id, history: history, replay: history.Replay(),
		delivered: make([]*Result, w.items), yielded: make([]bool, w.items),
	}
	m.sets[id].unconsumed += maxBuffered - w.setRoom()
	w.noteNeeded(l)
	if w.tight && l.neededEnd < w.items {
		l.busyUntil = w.step + 3000 // or until soon after it holds items back
	}
	m.stirred = true
}

func (w *world) feed(l *loop) {
	for range 1 + w.rand.IntN(min(w.items, l.count+w.window())-l.fed) {
		var hosts []string
		if l.spec.Name == "near" {
			hosts = []string{simHosts[l.fed%4], simHosts[l.fed%3]}
		}
		if arg := []byte(strconv.Itoa(l.fed)); !l.history.Has(l.fed) {
			w.master.Submit(w.now, l.id, l.fed, Digest(l.spec.Func, arg), arg, hosts)
		}
		l.fed++
		w.pair(l, l.fed-1)
	}
	w.master.stirred = true
}

func (w *world) deliver(d Delivery) {
	for _, l := range w.master.loops {
		if l.id != d.Set {
			continue
		}
		for _, r := range d.Results {
			switch {
			case l.history.Has(r.Index):
				continue
			case l.delivered[r.Index] != nil:
				failf("item %d of %s is delivered twice", r.Index, l.spec.Name)
			case !w.isLogged(d.Set, r.Index):
				failf("item %d of %s is delivered, and not logged", r.Index, l.spec.Name)
			case w.unordered && r.Index >= l.fed:
				w.seen["result before its argument"]++
			}
			l.delivered[r.Index] = &r
			l.buffered += r.Size()
			w.pair(l, r.Index)
		}
	}
}

// pair notes what is due now that an index has got its argument or its result.
func (w *world) pair(l *loop, index int) {
	isPaired := func(i int) bool { return i < l.fed && (l.delivered[i] != nil || l.history.Has(i)) }
	if !w.unordered {
		for ; isPaired(l.next); l.next++ {
			l.due = append(l.due, l.next)
		}
	} else if isPaired(index) {
		l.due = append(l.due, index)
	}
}

// consume yields one result.
func (w *world) consume(l *loop) {
	m := w.master
	if m.stirred = true; l.batch == 0 {
		l.batch = len(l.due)
	}
	index := shift(&l.due)
	w.check(l, index, w.take(l, index))
	l.count++
	if l.batch--; l.batch == 0 || w.chance(4) {
		m.Consumed(l.id, l.untold)
		l.buffered, l.untold = l.buffered-l.untold, 0
	}
	if l.batch == 0 && l.moved {
		m.CaughtUp(l.id)
		w.noteNeeded(l)
		l.moved = false
	}
	switch {
	case l.spec.Name == "canceled" && l.count == w.items/3:
		m.Cancel(l.spec.Name)
	case l.spec.Name == "plain" && l.count == w.items/2 && !l.left:
		m.Close(l.id)
		l.id, l.left = 0, true
	case w.tight && !w.oneSet && w.chance(20):
		l.busyUntil = w.step + w.rand.IntN(600)
	}
}

// take returns a result that is due, from its delivery or else from the history.
func (w *world) take(l *loop, index int) Result {
	if r := l.delivered[index]; r != nil {
		l.untold, l.moved = l.untold+r.Size(), true
		return *r
	}
	r, err := l.replay.Next(index, w.readFile)
	require(err == nil, "replay: %v", err)
	w.seen["replayed"]++
	if slices.Contains(l.yielded[:index], false) {
		w.seen["replayed past a gap"]++
	}
	return r
}

// check is the body of the loop. As that ends after w.items results, none twice means each once.
func (w *world) check(l *loop, i int, r Result) {
	if l.yielded[i] {
		failf("item %d of %s is yielded twice", i, l.spec.Name)
	}
	if l.yielded[i] = true; i != l.count {
		require(w.unordered, "an ordered loop yields out of order")
		w.seen["out of order"]++
	}
	key, once := Ref{Set: l.id, Index: i}, l.spec.Policy.AtMostOnce
	if earlier, ok := w.results[key]; ok && !sameResult(r, earlier) {
		failf("%s has %+v, and had %+v", l.spec.Name, r, earlier)
	}
	w.results[key] = r
	var right bool
	switch r.Outcome {
	case Succeeded:
		right = bytes.Equal(r.Value, simValues[i]) && r.Digest == Digest(l.spec.Func, []byte(strconv.Itoa(i))) && !w.isBad(i) && !w.isPoison(i)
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
	if !right || r.Index != i {
		failf("item %d of %s has %+v", i, l.spec.Name, r)
	}
}

func sameResult(a, b Result) bool {
	return a.Index == b.Index && a.Try == b.Try && a.Outcome == b.Outcome && a.Digest == b.Digest &&
		bytes.Equal(a.Value, b.Value) && a.Error == b.Error && a.Round == b.Round
}

func (w *world) forget(l *loop) {
	w.master.Close(l.id)
	_, err := w.master.Forget(l.spec.Name)
	require(err == nil, "forget: %v", err)
	w.forgotten[l.spec.Name], w.master.stirred = true, true
	l.id, l.over = 0, true
	w.seen["forgot"]++
}
