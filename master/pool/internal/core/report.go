package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxCrashes is how many workers' deaths fail an item: the one that made it a suspect, and two
// that held nothing else. One of those could be chance.
const maxCrashes = 3

// Report takes a worker's report. One of another epoch shows only that the worker is alive. The
// node is the worker's as host:port. Report returns whether the pool knows the worker.
func (p *Pool) Report(now time.Time, id ID, host, node string, r Report) bool {
	w := p.byID[id]
	if w == nil {
		return false
	}
	w.begun, w.silence = true, 0
	if r.Epoch != p.epoch || r.Seq != w.reports+1 {
		return true
	}
	if w.reports++; w.reports == 1 {
		w.host, w.node, w.slots = host, node, max(r.Slots, 1)
		p.join(now, w, r.Held)
	}
	if r.Ready && !w.ready {
		w.ready, w.lastBusy = true, now
		p.patient, p.startFailures, p.noLaunchBefore = true, 0, now
	}
	if r.Stuck || p.draining[w.node] {
		p.Retire(id)
	}
	for _, ref := range r.Returned {
		if h := w.holds[ref]; h != nil {
			p.putBack(now, h)
		}
	}
	for _, t := range r.Ended {
		if h := w.holds[t.Ref()]; h != nil {
			p.tryEnded(now, h, t)
		}
	}
	if len(r.Ended) > 0 {
		w.received += len(r.Ended)
		w.receipts, w.stalled = append(w.receipts, receipt{p.mark, w.received}), false
	}
	return true
}

// join takes over what a worker holds from earlier epochs.
func (p *Pool) join(now time.Time, w *worker, held []Ref) {
	if w.adopted {
		p.awaited--
	}
	expected := maps.Clone(w.holds) // at-most-once tries, by the log
	for _, ref := range held {
		delete(expected, ref)
		s := p.sets[ref.Set]
		switch {
		case w.holds[ref] != nil:
		case s != nil && !s.canceled && !s.done.has(ref.Index) && s.tallies[ref.Index].try() == ref.Try && s.item(ref.Index).state != finished:
			p.hold(now, w, s.item(ref.Index)).sent = true
		default:
			w.holds[ref] = &hold{ref: ref, worker: w, since: now, sent: true}
			p.callOff(w.holds[ref])
		}
	}
	for _, h := range sortedHolds(expected) { // it never got these, or it would have kept their results
		p.putBack(now, h)
	}
}

func sortedHolds(holds map[Ref]*hold) []*hold {
	return slices.SortedFunc(maps.Values(holds), func(a, b *hold) int {
		return cmp.Or(cmp.Compare(a.ref.Set, b.ref.Set), cmp.Compare(a.ref.Index, b.ref.Index), cmp.Compare(a.ref.Try, b.ref.Try))
	})
}

// putBack ends a hold whose try has not begun.
func (p *Pool) putBack(now time.Time, h *hold) {
	if it := p.release(now, h); it != nil && len(it.holds) == 0 {
		t := it.tally()
		t.worker = 0
		p.setTally(it, t)
		p.enqueue(now, it)
	}
}

// tryEnded takes a worker's result. If one of two copies does not succeed, the other decides.
func (p *Pool) tryEnded(now time.Time, h *hold, t EndedTry) {
	it := p.release(now, h)
	if it == nil {
		return
	}
	if t.Outcome == NoFunction && h.worker.adopted {
		p.outgrow(now, it)
		return
	} else if t.Outcome == NoFunction {
		t.Outcome = Failed
	}
	if c := it.set.cost; c != nil {
		c.add(t.Took, len(t.Value))
	}
	switch tally, policy := it.tally(), it.set.policy; {
	case t.Outcome == Succeeded:
		p.finish(it, t.Result)
	case len(it.holds) > 0:
	case t.Outcome == Canceled:
		p.interrupt(now, it, "its worker called it off")
	case t.Outcome == TooLarge || tally.failures >= policy.Failures:
		p.finish(it, t.Result)
	default:
		tally.failures++
		p.retry(now, it, tally, backoff(policy.Backoff, policy.MaxBackoff, tally.failures))
	}
}

// outgrow handles a try whose function an adopted worker lacks. The master may have been upgraded,
// so all such workers retire, and a new one decides. The try has not run, so it may always be repeated.
func (p *Pool) outgrow(now time.Time, it *item) {
	for _, w := range p.workers {
		if w.adopted {
			p.Retire(w.id)
		}
	}
	if t := it.tally(); len(it.holds) == 0 {
		t.interruptions++
		p.retry(now, it, t, 0)
	}
}

// backoff returns the pause after the nth failure.
func backoff(first, limit time.Duration, n int) time.Duration {
	pause := min(first, limit)
	for ; n > 1 && 0 < pause && pause < limit; n-- {
		pause += min(pause, limit-pause)
	}
	return pause
}

func (p *Pool) retry(now time.Time, it *item, t tally, pause time.Duration) {
	t.worker = 0
	p.setTally(it, t)
	p.retries++
	p.delay(now, it, pause)
}

// interrupt handles a try that was cut short through no fault of the item's.
func (p *Pool) interrupt(now time.Time, it *item, cause string) {
	t, policy := it.tally(), it.set.policy
	switch {
	case policy.AtMostOnce || t.worker != 0:
		cause += "; it may have run, and is at-most-once"
	case t.interruptions >= policy.Interruptions:
		cause += "; no retry is left"
	default:
		t.interruptions++
		p.retry(now, it, t, 0)
		return
	}
	p.finish(it, Result{Try: t.try(), Outcome: Lost, Digest: it.digest, Error: cause})
}

// suspect handles a try whose worker has died, perhaps of it.
func (p *Pool) suspect(now time.Time, it *item, cause string) {
	switch t := it.tally(); {
	case it.set.policy.AtMostOnce || t.worker != 0:
		p.interrupt(now, it, cause)
	case t.crashes+1 >= maxCrashes:
		text := fmt.Sprintf("%d workers died while they ran nothing else; the last: %s", t.crashes, cause)
		p.finish(it, Result{Try: t.try(), Outcome: Crashed, Digest: it.digest, Error: text})
	default:
		t.crashes++
		p.retry(now, it, t, 0)
	}
}
