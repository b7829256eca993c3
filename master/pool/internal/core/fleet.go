package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrNoWorkers means that workers end before they are ready, again and again.
var ErrNoWorkers = errors.New("no worker can be started")

const (
	// A pool with no worker gives up when so many in a row have ended before they were ready. If it
	// has worked before, or nodes fail its launches, an outage is the likelier cause, and it goes on
	// for so many pauses instead.
	maxStartFailures, maxStartPauses = 4, 12
	// The pause after such a failure doubles from firstLaunchPause to maxLaunchPause.
	firstLaunchPause, maxLaunchPause = 500 * time.Millisecond, time.Minute
)

// A fleet is the workers that have been asked for, and have not ended.
type fleet struct {
	workers  []*worker // oldest first
	byID     map[ID]*worker
	awaited  int // adopted workers that have not said what they hold
	draining map[string]bool

	lastUnstaffed  time.Time
	patient        bool // failing starts are taken for an outage
	startFailures  int  // in a row
	noLaunchBefore time.Time
}

// A worker is the master's view of one.
type worker struct {
	id         ID
	host, node string // until it reports, host is the one that was asked for
	slots      int
	reports    int
	localRun   int // how many of its latest items have preferred its node

	adopted   bool
	begun     bool // its process runs, so it should be heard from
	ready     bool
	retiring  bool // it gets no more items
	dismissed bool // it has been told to exit
	stalled   bool // items have been recalled, and none has ended since
	alone     bool // it holds a suspect
	silence   time.Duration
	lastBusy  time.Time

	holds map[Ref]*hold
	load  time.Duration // the sums over holds
	bytes int
	mailbox
}

func (w *worker) takesItems() bool { return w.ready && !w.retiring }

// isEmpty reports whether nothing would be lost with w.
func (w *worker) isEmpty() bool {
	return len(w.holds) == 0 && w.logged == w.received && (w.reports > 0 || !w.adopted)
}

func (p *Pool) addWorker(now time.Time, id ID) *worker {
	w := &worker{id: id, lastBusy: now, holds: map[Ref]*hold{}}
	p.workers, p.byID[id] = append(p.workers, w), w
	return w
}

// Began says that a worker's process runs.
func (p *Pool) Began(id ID) {
	if w := p.byID[id]; w != nil {
		w.begun = true
	}
}

// Retire has a worker finish the items that it has begun, and exit.
func (p *Pool) Retire(id ID) {
	if w := p.byID[id]; w != nil && !w.retiring {
		w.retiring, w.recall = true, true
	}
}

// SetDraining says whether a node, as host:port, is being taken out of service. Its workers retire.
func (p *Pool) SetDraining(node string, draining bool) {
	if !draining {
		delete(p.draining, node)
		return
	}
	p.draining[node] = true
	for _, w := range p.workers {
		if w.node == node {
			p.Retire(w.id)
		}
	}
}

// An End says why a worker is gone.
type End int

// The ends.
const (
	Taken      End = iota // by the cluster
	Died                  // by itself, or of one of its items
	Refused               // the cluster can never grant its container
	Unlaunched            // its node has failed to launch it
	silent
)

// Ended says that a worker is gone. The cause is a clause for errors.
func (p *Pool) Ended(now time.Time, id ID, end End, cause string) {
	w := p.byID[id]
	if w == nil {
		return
	}
	p.removeWorker(w)
	for _, h := range sortedHolds(w.holds) {
		if !h.sent {
			p.putBack(now, h)
			continue
		}
		switch it := p.release(now, h); {
		case it == nil || len(it.holds) > 0:
		// Silence is nearly always a node's fault, but not if it follows an item about.
		case end == Died || end == silent && it.tally().interruptions > 0:
			p.suspect(now, it, cause)
		default:
			p.interrupt(now, it, cause)
		}
	}
	if !w.dismissed {
		p.lostWorkers++
	}
	if !w.ready && !w.adopted && !w.dismissed && end != Taken {
		p.startFailed(now, end, cause)
	}
}

func (p *Pool) startFailed(now time.Time, end End, cause string) {
	if p.patient = p.patient || end == Unlaunched; !p.patient || !now.Before(p.noLaunchBefore) {
		p.startFailures++
		p.noLaunchBefore = now.Add(backoff(firstLaunchPause, maxLaunchPause, p.startFailures))
	}
	if end == Refused {
		p.startFailures = max(p.startFailures, maxStartPauses)
	}
	if p.isHopeless() && len(p.workers) == 0 {
		p.err = fmt.Errorf("%w: %s", ErrNoWorkers, cause)
	}
}

func (p *Pool) isHopeless() bool {
	return p.startFailures >= maxStartPauses || p.startFailures >= maxStartFailures && !p.patient
}

func (p *Pool) removeWorker(w *worker) {
	delete(p.byID, w.id)
	p.workers = slices.DeleteFunc(p.workers, func(other *worker) bool { return other == w })
	if w.adopted && w.reports == 0 {
		p.awaited--
	}
}

func (p *Pool) giveUp(now time.Time, w *worker) {
	p.out.Fail = append(p.out.Fail, w.id)
	p.Ended(now, w.id, silent, fmt.Sprintf("a worker was silent for %v", p.config.SilenceLimit))
}

// wanted returns how many workers should take items. A suspect needs a whole one, and a second
// copy another than that of the first.
func (p *Pool) wanted() int {
	c, demand := p.config, p.demand()
	n := (demand+c.Slots-1)/c.Slots + len(p.suspects)
	if len(p.copies) > 0 {
		n = max(n+1, (demand+len(p.copies)+c.Slots-1)/c.Slots)
	}
	return min(max(n, c.Min), c.Max)
}

// demand returns how many items need slots. If some wait, it includes those that run with nobody
// waiting for them: the items of a loop that was left, or of an earlier attempt.
func (p *Pool) demand() int {
	if p.queued == 0 {
		return p.unfinished
	}
	n := p.queued
	for _, w := range p.workers {
		n += len(w.holds)
	}
	return max(n, p.unfinished)
}

// staying counts the workers that take items or are going to.
func (p *Pool) staying() (n int) {
	for _, w := range p.workers {
		if !w.retiring {
			n++
		}
	}
	return n
}

// grow asks for the workers that are lacking, and lets go those that have retired.
func (p *Pool) grow(now time.Time) {
	for _, w := range p.workers {
		if w.retiring && !w.dismissed && w.reports > 0 && w.isEmpty() {
			w.dismissed, w.exit = true, true
		}
	}
	lacking := min(p.wanted()-p.staying(), p.config.Max-len(p.workers))
	hopeless := p.isHopeless() && len(p.workers) > 0 && !slices.ContainsFunc(p.workers, (*worker).takesItems)
	if lacking <= 0 || hopeless || now.Before(p.noLaunchBefore) {
		return
	}
	served := map[string]int{}
	for _, w := range p.workers {
		served[w.host]++
		served[w.node]++
	}
	for range lacking {
		w := p.addWorker(now, p.newID())
		w.host = p.neediestHost(served)
		served[w.host]++
		p.out.Launch = append(p.out.Launch, Launch{w.id, w.host})
	}
}

// neediestHost returns the host that the most items prefer beyond the slots that it has, or "".
// Of two in equal need, it is the one with fewer workers.
func (p *Pool) neediestHost(served map[string]int) (neediest string) {
	most := 0
	for host, items := range p.byHost {
		if len(items) <= served[host]*p.config.Slots {
			continue
		}
		need := 1 + len(items)/(served[host]+1)
		if cmp.Or(cmp.Compare(most, need), cmp.Compare(served[host], served[neediest]), cmp.Compare(host, neediest)) < 0 {
			neediest, most = host, need
		}
	}
	return neediest
}

// shrink gives back workers that are not wanted and have been idle for long enough, newest first.
func (p *Pool) shrink(now time.Time) {
	p.nextSuspect() // drops those that no longer wait
	surplus := p.staying() - p.wanted()
	for _, w := range slices.Backward(slices.Clone(p.workers)) {
		switch {
		case surplus <= 0 && !w.ready:
			w.lastBusy = now
		case surplus <= 0 || w.retiring || !w.isEmpty() || now.Sub(w.lastBusy) < p.config.IdleTimeout:
		case w.reports > 0:
			w.retiring = true
			surplus--
		default:
			p.removeWorker(w)
			p.out.Stop = append(p.out.Stop, w.id)
			surplus--
		}
	}
}
