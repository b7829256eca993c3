package core

import "slices"

// Filling buffers of many megabytes would be slow. So in a tight plan each set and each worker begins
// with its count of bytes near the limit, and has room for only a few results.
const tightSetRoom, tightWorkerRoom = 8 << 10, 3 << 10

func (w *world) setRoom() int {
	if w.tight {
		return tightSetRoom
	}
	return maxBuffered
}

func (w *world) workerRoom() int {
	if w.tight {
		return tightWorkerRoom
	}
	return maxUnlogged
}

func sizeOf(results []Result) (size int) {
	for i := range results {
		size += results[i].Size()
	}
	return size
}

// noteNeeded notes which items a loop needs next, when it begins or waits.
func (w *world) noteNeeded(l *loop) {
	l.neededEnd = w.master.sets[l.id].done.gapFrom(0) + neededNext
}

// buffered returns the size of the results that wait for the log or for an open loop.
func (w *world) buffered(l *loop, s *set) int {
	size := l.buffered + sizeOf(s.unwritten)
	for i := range w.master.writing {
		if write := &w.master.writing[i]; write.set == s {
			size += sizeOf(write.results)
		}
	}
	return size
}

// handedOut returns the items that workers have got in this step.
func (w *world) handedOut() (items []*item) {
	for _, worker := range w.master.workers {
		for _, h := range worker.holds {
			if h.since.Equal(w.now) {
				items = append(items, h.item)
			}
		}
	}
	return items
}

// hasIdleWorker reports whether some worker holds nothing, and could be sent items.
func (w *world) hasIdleWorker() bool {
	return w.master.awaited == 0 && slices.ContainsFunc(w.master.workers, func(worker *worker) bool {
		return worker.takesItems() && len(worker.holds) == 0 && worker.fetched == worker.orders
	})
}

// passedOver returns the first item of an open set, if it waits although any worker may have it and one is idle.
func (w *world) passedOver(s *set) *item {
	if len(s.queue) > 0 && s.queue[0].isOrdinary() && w.hasIdleWorker() {
		return s.queue[0]
	}
	return nil
}

// isHeldBack reports whether an item is passed over because its loop's buffer is full.
func (w *world) isHeldBack(l *loop) bool {
	s := w.master.open[l.id]
	if s == nil {
		return false
	}
	it := w.passedOver(s)
	return it != nil && it.index >= l.neededEnd && w.buffered(l, s) > w.setRoom()
}

// checkBuffers checks that the pool counts each buffer right, and hands out exactly what a full one needs next.
// A slow loop goes on soon after it has held items back.
func (w *world) checkBuffers() {
	m := w.master
	for _, l := range m.loops {
		if l.id == 0 {
			continue
		}
		s := m.open[l.id]
		size := w.buffered(l, s)
		if counted := s.pending + s.unconsumed - (maxBuffered - w.setRoom()); counted != size {
			failf("%s buffers %d bytes, and the pool counts %d", s.name, size, counted)
		}
		if size <= w.setRoom() {
			continue
		}
		if it := w.passedOver(s); it != nil && it.index < l.neededEnd && m.spill == nil && len(m.suspects) == 0 {
			failf("item %d of %s is held back, and the loop needs it next", it.index, s.name)
		}
		for _, it := range w.handedOut() {
			switch {
			case it.set != s || it.isSuspect() || it.copied: // the last two were handed out before
			case it.index >= l.neededEnd:
				failf("item %d of %s is handed out, and %d bytes wait for the loop", it.index, s.name, size)
			default:
				w.seen["needed while full"]++
			}
		}
		if w.isHeldBack(l) {
			w.seen["held back"]++
			l.busyUntil = min(l.busyUntil, w.step+30)
			if w.crashes && w.attempts < 8 && w.chance(50) { // other crashes are mostly over before a buffer fills
				w.crashAt = w.step + 1
			}
		}
	}
}

// checkSpillLag checks that nothing is handed out while results come faster than they are moved to files.
func (w *world) checkSpillLag(lags bool) {
	if !lags {
		return
	}
	require(len(w.handedOut()) == 0, "items are handed out while a spill lags")
	if w.master.queued > 0 && w.hasIdleWorker() {
		w.seen["held back for a spill"]++
	}
}

// checkWorkerBuffer checks that a worker leaves a try waiting beside a free slot if and only if it is full of results.
func (w *world) checkWorkerBuffer(p *process, began bool) {
	size := 0
	for i := range p.results {
		size += p.results[i].Size()
	}
	full := size >= w.workerRoom()
	require(!full || !began, "a worker that is full of results begins a try")
	if len(p.waiting) > 0 && len(p.tries) < simConfig.Slots {
		require(full, "a worker with room leaves a try waiting")
		w.seen["worker held back"]++
	}
}
