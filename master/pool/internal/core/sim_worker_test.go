package core

import (
	"slices"
	"time"
)

// A process is a worker's container, with the messages that are under way to it and from it.
type process struct {
	*Worker // nil until it has been launched
	id      ID
	host    string

	tries       []simTry
	report      []byte // sent until it is answered
	reportedAt  int
	answers     [][]byte
	dead        bool
	end         End
	frozenUntil int
	givenUp     bool // a master has stopped or failed its task
}

type simTry struct {
	Try
	began, due int
	canceled   bool
}

// allowProcess adds what can happen to a process next.
func (w *world) allowProcess(i int, p *process) {
	switch {
	case p.dead && w.master != nil:
		w.allow(doNoticeEnd, i)
		return
	case p.dead || !w.reached(p.frozenUntil):
		return
	case p.Worker == nil:
		w.allow(doLaunch, i)
		return
	case !p.ready:
		w.allow(doSetUp, i)
	}
	if p.report == nil && (p.HasNews() || w.reached(p.reportedAt+101)) {
		w.allow(doWriteReport, i)
	}
	if p.report != nil && w.master != nil {
		w.allow(doSendReport, i)
	}
	if w.hasOrders(w.master, p) || w.hasOrders(w.previous, p) {
		w.allow(doFetchOrders, i)
	}
	if len(p.answers) > 0 {
		w.allow(doApplyAnswer, i)
	}
	if w.dueTry(p) >= 0 {
		w.allow(doEndTry, i)
	}
}

// dueTry returns the position of the first try that can end, or -1.
func (w *world) dueTry(p *process) int {
	for i := range p.tries {
		if t := &p.tries[i]; t.canceled || w.reached(t.due) {
			return i
		}
	}
	return -1
}

func (w *world) launch(p *process) {
	p.Worker = NewWorker(simConfig.Slots)
	p.unlogged = maxUnlogged - w.workerRoom()
}

func (w *world) writeReport(p *process) { p.report, p.reportedAt = p.Report().Encode(), w.step }

func (w *world) noticeEnd(p *process) {
	w.procs = slices.DeleteFunc(w.procs, func(other *process) bool { return other == p })
	w.master.Ended(w.now, p.id, p.end, "it ended")
	w.master.stirred = true
}

func (w *world) harmWorker() {
	if len(w.procs) == 0 {
		return
	}
	switch p, kind := w.procs[w.rand.IntN(len(w.procs))], w.rand.IntN(4); {
	case p.dead || p.Worker == nil:
	case kind == 0:
		p.dead, p.end = true, Taken
		w.seen["worker taken"]++
	case kind == 1 && !w.killed:
		p.dead, p.end, w.killed = true, Died, true
		w.seen["worker killed"]++
	case kind == 2 && !w.killed:
		p.frozenUntil, w.killed = w.step+w.rand.IntN(4000), true
		w.seen["worker frozen"]++
	case w.master != nil:
		w.master.Retire(p.id)
		w.master.stirred = true
		w.seen["retired"]++
	}
}

// sendReport delivers the report. If the answer is lost, it will be delivered again.
func (w *world) sendReport(p *process) {
	m := w.master
	r, err := DecodeReport(p.report)
	require(err == nil, "a report does not decode: %v", err)
	w.seen["returned"] += len(r.Returned)
	if m.stirred = true; !m.Report(w.now, p.id, p.host, p.host+":1", r) {
		require(p.givenUp || slices.Contains(slices.Concat(m.out.Fail, m.out.Stop), p.id), "the pool does not know a worker")
		p.dead = true
	} else if !w.chance(5) {
		p.report = nil
		w.apply(p, Orders{Epoch: m.Epoch()})
	}
}

func (w *world) hasOrders(m *attempt, p *process) bool {
	epoch, seq := p.Position()
	if m == nil || len(p.answers) > 1 || epoch != m.Epoch() {
		return false
	}
	known := m.byID[p.id]
	return known != nil && (m == w.master && known.fetched < seq || m.offerAfter(p.id, seq) != nil)
}

// offerAfter returns a worker's orders, if they are later than seq.
func (m *attempt) offerAfter(worker ID, seq int) *Orders {
	if o := m.offers[worker]; o != nil && o.Seq > seq {
		return o
	}
	return nil
}

// fetchOrders puts an answer on its way, which may come twice, late, or from a master that has been replaced.
func (w *world) fetchOrders(p *process) {
	m := w.master
	if !w.hasOrders(m, p) {
		m = w.previous
		w.seen["old master answers"]++
	}
	_, seq := p.Position()
	m.Fetched(p.id, seq)
	m.stirred = true
	if o := m.offerAfter(p.id, seq); o != nil {
		p.answers = append(p.answers, o.Encode())
	}
}

func (w *world) applyAnswer(p *process) {
	i := w.rand.IntN(len(p.answers))
	orders, err := DecodeOrders(p.answers[i])
	require(err == nil, "orders do not decode: %v", err)
	p.answers = slices.Delete(p.answers, i, i+1)
	w.apply(p, orders)
}

func (w *world) apply(p *process, orders Orders) {
	cancel, exit := p.Apply(orders)
	for i, t := range p.tries {
		p.tries[i].canceled = t.canceled || slices.Contains(cancel, t.Ref)
	}
	if exit {
		require(len(p.tries)+len(p.waiting)+len(p.results) == 0, "a worker is dismissed with work or results")
		p.dead, p.end = true, Died
	}
	w.beginTries(p)
}

func (w *world) beginTries(p *process) {
	running := len(p.tries)
	for t, ok := p.Begin(); ok; t, ok = p.Begin() {
		p.tries = append(p.tries, simTry{Try: t, began: w.step, due: w.step + w.begin(p, t)})
	}
	w.checkWorkerBuffer(p, len(p.tries) > running)
}

func (w *world) endTry(p *process) {
	i := w.dueTry(p)
	t := p.tries[i]
	p.tries = slices.Delete(p.tries, i, i+1)
	r, kills := w.compute(t.Try)
	if t.canceled {
		r.Outcome, r.Value = Canceled, nil
		w.seen["canceled try"]++
	} else if kills {
		p.dead, p.end = true, Died
		return
	}
	p.End(EndedTry{Set: t.Set, Result: r, Took: stepTime * time.Duration(t.due-t.began)})
	w.beginTries(p)
}
