package core

import (
	"container/heap"
	"slices"
	"time"
)

const (
	// maxBuffered is the size of a set's results that the program has not taken, in bytes, past
	// which only the items that it needs next are handed out.
	maxBuffered = 32 << 20
	// neededNext is how many items those are, from the first that had no result when it last waited.
	neededNext = 32
)

// A backlog is the items that wait. One may be in several of its lists, and stays in them after it
// has been handed out, so whoever takes an item from a list looks at its state.
type backlog struct {
	unfinished int // claimed items, wherever they are
	queued     int

	turns    []*set             // whose queues may hold items for any worker
	byHost   map[string][]*item // that prefer a host
	choosy   []*item            // that still wait for their hosts, oldest first
	suspects []*item            // that are to run alone
	delayed  []*item
	copies   []*item // stragglers that are to get a second copy
}

// An itemHeap has the least index on top, which an ordered map needs first.
type itemHeap []*item

func (h itemHeap) Len() int           { return len(h) }
func (h itemHeap) Less(i, j int) bool { return h[i].index < h[j].index }
func (h itemHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *itemHeap) Push(x any)        { *h = append(*h, x.(*item)) }

func (h *itemHeap) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return it
}

func (p *Pool) setState(it *item, state itemState) {
	if it.state == queued {
		p.queued--
	}
	if it.state = state; state == queued {
		p.queued++
	}
}

// enqueue has an item wait for a worker, or for the program if that has not supplied it.
func (p *Pool) enqueue(now time.Time, it *item) {
	if !it.claimed {
		p.setState(it, unclaimed)
		return
	}
	p.setState(it, queued)
	it.at, it.copied = now, false
	switch {
	case it.isSuspect():
		p.suspects = append(p.suspects, it)
	case len(it.hosts) > 0:
		for _, host := range it.hosts {
			p.byHost[host] = append(pruned(p.byHost[host]), it)
		}
		p.choosy = append(p.choosy, it)
	default:
		p.offerToAll(it)
	}
}

func (it *item) isSuspect() bool { return it.tally().crashes > 0 }

// isOrdinary reports whether an item waits for a place beside others.
func (it *item) isOrdinary() bool { return it.state == queued && !it.isSuspect() }

// pruned drops the items that no longer wait from a list that is about to grow. They pile up in one
// whose first item waits for long, while the others are taken from other lists.
func pruned(list []*item) []*item {
	if len(list) < cap(list) {
		return list
	}
	list = slices.DeleteFunc(list, func(it *item) bool { return !it.isOrdinary() })
	return slices.Grow(list, len(list))
}

func (p *Pool) offerToAll(it *item) {
	queue := &it.set.queue
	if len(*queue) == cap(*queue) {
		*queue = pruned(*queue)
		heap.Init(queue)
	}
	heap.Push(queue, it)
	p.giveTurn(it.set)
}

func (p *Pool) giveTurn(s *set) {
	if !s.turn && len(s.queue) > 0 {
		s.turn = true
		p.turns = append(p.turns, s)
	}
}

func (s *set) isFull() bool { return s.pending+s.unconsumed > maxBuffered }

// admits reports whether an item of s may be handed out now.
func (s *set) admits(it *item) bool {
	return s.inLog && (!s.isFull() || it.index < s.neededEnd)
}

func (s *set) needNext() { s.neededEnd = s.done.gapFrom(s.spec.From) + neededNext }

// nextLocal returns the first item that prefers a worker's node, if it may be handed out.
func (p *Pool) nextLocal(w *worker) *item {
	if len(p.byHost) == 0 {
		return nil
	}
	for _, name := range [...]string{w.node, w.host} {
		if list := p.trimHost(name); len(list) > 0 && list[0].set.admits(list[0]) {
			return list[0]
		}
	}
	return nil
}

// trimHost drops the items that no longer wait from the front of a host's list, and returns the rest.
func (p *Pool) trimHost(host string) []*item {
	list := p.byHost[host]
	for len(list) > 0 && !list[0].isOrdinary() {
		shift(&list)
	}
	if p.byHost[host] = list; len(list) == 0 {
		delete(p.byHost, host)
	}
	return list
}

// nextAnywhere returns the first item of the set whose turn it is. A set that has none to hand
// out loses its place, until that may have changed.
func (p *Pool) nextAnywhere() *item {
	for len(p.turns) > 0 {
		s := p.turns[0]
		for len(s.queue) > 0 && !s.queue[0].isOrdinary() {
			heap.Pop(&s.queue)
		}
		if len(s.queue) > 0 && s.admits(s.queue[0]) {
			return s.queue[0]
		}
		shift(&p.turns).turn = false
	}
	return nil
}

// passTurn sends the set whose turn it is to the back.
func (p *Pool) passTurn() {
	if len(p.turns) > 1 {
		s := shift(&p.turns)
		p.turns = append(p.turns, s)
	}
}

// nextSuspect returns the first item that waits to run alone.
func (p *Pool) nextSuspect() *item {
	for len(p.suspects) > 0 && p.suspects[0].state != queued {
		shift(&p.suspects)
	}
	if len(p.suspects) == 0 {
		return nil
	}
	return p.suspects[0]
}

// endLocalityWaits opens to all workers the items that have waited long enough for their hosts.
// Time in which the pool had no worker does not count.
func (p *Pool) endLocalityWaits(now time.Time) {
	if !slices.ContainsFunc(p.workers, (*worker).takesItems) {
		p.lastUnstaffed = now
	}
	for len(p.choosy) > 0 {
		if it := p.choosy[0]; it.isOrdinary() {
			if min(now.Sub(it.at), now.Sub(p.lastUnstaffed)) < p.config.LocalityWait {
				break
			}
			p.offerToAll(it)
		}
		shift(&p.choosy)
	}
	for host := range p.byHost {
		p.trimHost(host)
	}
}

// delay has an item wait until all changes so far are logged, and for a pause.
func (p *Pool) delay(now time.Time, it *item, pause time.Duration) {
	p.setState(it, delayed)
	it.at, it.mark = now.Add(pause), p.mark
	p.delayed = append(p.delayed, it)
}

func (p *Pool) endDelays(now time.Time) {
	p.delayed = slices.DeleteFunc(p.delayed, func(it *item) bool {
		if it.state == delayed && it.mark <= p.logged && !now.Before(it.at) {
			p.enqueue(now, it)
		}
		return it.state != delayed
	})
}
