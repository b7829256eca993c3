package core

// A mailbox is what a worker has been told, and is yet to be.
type mailbox struct {
	orders, fetched int // the numbers of the last orders, and of the last that the worker has

	outbox      []*hold
	outboxBytes int
	cancels     []Ref
	recall      bool
	exit        bool
	gated       []gatedOrder

	received, logged, acknowledged int // counts of the worker's results
	receipts                       []receipt
}

// A gatedOrder is a try to run or to cancel once a mark is logged.
type gatedOrder struct {
	mark   Mark
	hold   *hold
	cancel bool
}

// A receipt says that so many of a worker's results are safe once a mark is logged.
type receipt struct {
	mark  Mark
	count int
}

func (m *mailbox) post(h *hold) {
	m.outbox = append(m.outbox, h)
	m.outboxBytes += h.orderSize()
}

func (h *hold) orderSize() int { return perResult + h.bytes + len(h.item.set.name) }

// Fetched says that a worker has the orders of this epoch up to a number. It reports whether the
// pool knows the worker.
func (p *Pool) Fetched(id ID, seq int) bool {
	w := p.byID[id]
	if w != nil {
		w.fetched = max(w.fetched, min(seq, w.orders))
	}
	return w != nil
}

func (p *Pool) sendOrders() {
	for _, w := range p.workers {
		p.openGate(w)
		if w.reports == 0 || w.fetched < w.orders {
			continue
		}
		o := Orders{Epoch: p.epoch, Seq: w.orders + 1, Logged: w.logged, Recall: w.recall, Exit: w.exit, Run: w.takeOutbox(), Cancel: w.cancels}
		if o.Logged > w.acknowledged || o.Recall || o.Exit || len(o.Run)+len(o.Cancel) > 0 {
			w.orders, w.acknowledged, w.recall, w.exit, w.cancels = o.Seq, o.Logged, false, false, nil
			p.out.Send = append(p.out.Send, Dispatch{w.id, o})
		}
	}
}

// openGate lets through what has waited for the log.
func (p *Pool) openGate(w *worker) {
	for len(w.receipts) > 0 && w.receipts[0].mark <= p.logged {
		w.logged = shift(&w.receipts).count
	}
	for len(w.gated) > 0 && w.gated[0].mark <= p.logged {
		switch g := shift(&w.gated); {
		case w.holds[g.hold.ref] != g.hold:
		case g.cancel && g.hold.sent:
			w.cancels = append(w.cancels, g.hold.ref)
		case g.cancel:
			p.release(w.lastBusy, g.hold)
		case g.hold.item != nil:
			w.post(g.hold)
		}
	}
}

// takeOutbox returns as many tries as fit in one message.
func (w *worker) takeOutbox() (tries []Try) {
	if len(w.outbox) > 0 {
		tries = make([]Try, 0, len(w.outbox))
	}
	for size := 0; len(w.outbox) > 0 && size < maxMessage; {
		if h := shift(&w.outbox); h.item != nil {
			it, s := h.item, h.item.set
			h.sent, size = true, size+h.orderSize()
			tries = append(tries, Try{h.ref, s.name, s.spec.Func, s.spec.RunLimit, it.digest, it.arg})
		}
	}
	if len(w.outbox) == 0 {
		w.outboxBytes = 0
	}
	return tries
}
