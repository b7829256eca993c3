package core

import (
	"cmp"
	"slices"
	"time"
)

const (
	// horizon is how much work a worker holds for each slot. Items that take longer are handed
	// out only to a free slot.
	horizon = 250 * time.Millisecond
	// maxHeld and maxHeldBytes bound what a worker holds, unless it has a free slot.
	maxHeld, maxHeldBytes = 1024, 4 << 20
	// recallAfter is how long an item may wait at a worker before it is taken back.
	recallAfter = 4 * horizon

	// maxLocalRun is how many items that prefer its node a worker takes before another has a turn.
	maxLocalRun = 32

	// A straggler has taken stragglerFactor times as long as is usual, and at least minStraggle.
	stragglerFactor, minStraggle = 3, time.Second
)

// dispatch hands out items: to the free slots of all workers first, and then ahead of need.
func (p *Pool) dispatch(now time.Time) {
	if p.awaited > 0 || p.spillLags() || p.queued+len(p.copies) == 0 {
		return
	}
	open, staff := p.isolate(now)
	for _, w := range open {
		p.fill(now, w, w.freeSlots(), false)
	}
	for _, w := range open {
		p.fill(now, w, w.freeSlots(), true)
		p.copyStragglers(now, w)
	}
	share := p.queued/max(staff, 1) + 1
	for _, w := range open {
		p.fill(now, w, share, true)
	}
}

// isolate hands suspects to workers that hold nothing, and lets a worker run empty if none has one.
// It returns the other workers that can be sent orders now, and how many take items at all.
func (p *Pool) isolate(now time.Time) (open []*worker, staff int) {
	isolating := false
	for _, w := range p.workers {
		if !w.takesItems() {
			continue
		}
		staff++
		if it := p.nextSuspect(); it != nil && len(w.holds) == 0 {
			p.assign(now, w, it)
		}
		if isolating = isolating || w.alone; !w.alone && w.fetched == w.orders {
			open = append(open, w)
		}
	}
	if !isolating && p.nextSuspect() != nil {
		first := slices.IndexFunc(p.workers, (*worker).takesItems)
		open = slices.DeleteFunc(open, func(w *worker) bool { return w == p.workers[first] })
	}
	return open, staff
}

// fill hands a worker up to n items. Those that prefer its node go first.
func (p *Pool) fill(now time.Time, w *worker, n int, anyItem bool) {
	for ; n > 0; n-- {
		it, local := p.nextLocal(w), true
		if it == nil && anyItem || it != nil && w.localRun >= maxLocalRun && p.nextAnywhere() != nil {
			it, local = p.nextAnywhere(), false
		}
		if it == nil || !w.hasRoomFor(it) {
			return
		}
		if p.assign(now, w, it); local {
			w.localRun++
		} else {
			w.localRun = 0
			p.passTurn()
		}
	}
}

func (w *worker) freeSlots() int { return w.slots - len(w.holds) }

// hasRoomFor reports whether w has a free slot, or will so soon that the item should wait there.
// An at-most-once item never does, as it would be lost with the worker.
func (w *worker) hasRoomFor(it *item) bool {
	s := it.set
	switch {
	case w.outboxBytes >= maxMessage:
		return false
	case w.freeSlots() > 0:
		return true
	case w.stalled || s.policy.AtMostOnce || s.isFull() || s.cost.time >= horizon:
		return false
	}
	return -w.freeSlots() < min(s.cost.samples, maxHeld) &&
		w.load+s.cost.time <= time.Duration(w.slots)*horizon &&
		w.bytes+len(it.arg)+s.cost.bytes <= maxHeldBytes
}

// assign hands the present try of a claimed item to a worker.
func (p *Pool) assign(now time.Time, w *worker, it *item) {
	s, h := it.set, p.hold(now, w, it)
	h.time, h.bytes = s.cost.time, len(it.arg)+s.cost.bytes
	w.load += h.time
	w.bytes += h.bytes
	if !s.policy.AtMostOnce {
		w.post(h)
		return
	}
	t := it.tally()
	t.worker = w.id
	p.setTally(it, t)
	w.gated = append(w.gated, gatedOrder{mark: p.mark, hold: h})
}

// hold notes that a worker has the present try of an item.
func (p *Pool) hold(now time.Time, w *worker, it *item) *hold {
	t := it.tally()
	h := &hold{ref: Ref{it.set.id, it.index, t.try()}, item: it, worker: w, since: now, alone: t.crashes > 0}
	w.holds[h.ref], w.alone = h, w.alone || h.alone
	it.holds = append(it.holds, h)
	p.setState(it, held)
	return h
}

// release ends a hold. It returns the item, if that still needs a result.
func (p *Pool) release(now time.Time, h *hold) *item {
	w, it := h.worker, h.item
	delete(w.holds, h.ref)
	w.load -= h.time
	w.bytes -= h.bytes
	w.alone, w.lastBusy, h.item = w.alone && !h.alone, now, nil
	if it != nil {
		it.holds = slices.DeleteFunc(it.holds, func(other *hold) bool { return other == h })
	}
	return it
}

// callOff cancels a try that is of no more use, once the reason for that is logged.
func (p *Pool) callOff(h *hold) {
	h.item = nil
	h.worker.gated = append(h.worker.gated, gatedOrder{mark: p.mark, hold: h, cancel: true})
}

// inspect takes back what a worker is not getting to, and notes its stragglers.
func (p *Pool) inspect(now time.Time, w *worker) {
	old, full := 0, false
	var stragglers []*item
	for _, h := range w.holds {
		age := now.Sub(h.since)
		if age > recallAfter {
			old++
		}
		if it := h.item; it != nil && it.claimed {
			if full = full || it.set.isFull(); it.mayBeCopied() && age > max(minStraggle, stragglerFactor*it.set.cost.time) {
				stragglers = append(stragglers, it)
			}
		}
	}
	if old > w.slots || full && w.freeSlots() < 0 {
		w.recall, w.stalled = true, true
		return
	}
	slices.SortFunc(stragglers, func(a, b *item) int { return cmp.Or(cmp.Compare(a.set.id, b.set.id), cmp.Compare(a.index, b.index)) })
	p.copies = append(p.copies, stragglers...)
}

func (it *item) mayBeCopied() bool {
	s := it.set
	return s.spec.Speculate && s.cost.samples > 0 && !s.policy.AtMostOnce && it.claimed && len(it.holds) == 1 && !it.copied && !it.isSuspect()
}

// copyStragglers fills slots that nothing else needs with second copies of other workers' items.
func (p *Pool) copyStragglers(now time.Time, w *worker) {
	p.copies = slices.DeleteFunc(p.copies, func(it *item) bool {
		if it.mayBeCopied() && it.holds[0].worker != w && w.freeSlots() > 0 {
			it.copied = true
			p.assign(now, w, it)
		}
		return !it.mayBeCopied()
	})
}
