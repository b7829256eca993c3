package core

import "slices"

// maxUnlogged is the size of a worker's results at which it begins no more tries, in bytes.
const maxUnlogged = 16 << 20

// A Worker is the state of a worker's process.
type Worker struct {
	slots        int
	ready, stuck bool
	changed      bool // one of those two has, since the last report

	epoch            uint32
	reports, orders  int // the numbers of the last in this epoch
	logged, reported int // counts of results in this epoch

	waiting  []Try
	running  []Ref
	results  []EndedTry // not known to be logged; the first reported-logged of them have been reported
	unlogged int        // their size
	returned []Ref
}

// NewWorker returns a worker that is not ready, and has heard of no epoch.
func NewWorker(slots int) *Worker { return &Worker{slots: slots} }

// SetReady says that the worker has set itself up.
func (w *Worker) SetReady() { w.ready, w.changed = true, true }

// SetStuck says that a try which counts as ended still runs. The worker begins no more.
func (w *Worker) SetStuck() {
	w.stuck, w.changed = true, true
	w.returnWaiting()
}

func (w *Worker) returnWaiting() {
	for len(w.waiting) > 0 {
		w.returned = append(w.returned, shift(&w.waiting).Ref)
	}
}

// Position returns the present epoch, and the number of the last orders that were applied in it.
func (w *Worker) Position() (epoch uint32, orders int) { return w.epoch, w.orders }

// HasNews reports whether [Worker.Report] would tell more than that the worker is alive.
func (w *Worker) HasNews() bool {
	return w.reports == 0 || w.changed || len(w.returned) > 0 || w.reported-w.logged < len(w.results)
}

// Report returns the next report. Send it until its epoch answers, or until the worker is in a later one.
func (w *Worker) Report() Report {
	w.reports++
	r := Report{Epoch: w.epoch, Seq: w.reports, Slots: w.slots, Ready: w.ready, Stuck: w.stuck, Returned: w.returned}
	w.changed, w.returned = false, nil
	if r.Seq == 1 {
		for _, t := range w.results {
			r.Held = append(r.Held, t.Ref())
		}
		r.Held = append(r.Held, w.running...)
		for _, t := range w.waiting {
			r.Held = append(r.Held, t.Ref)
		}
	}
	fresh, n := w.results[w.reported-w.logged:], 0
	for size := 0; n < len(fresh) && size < maxMessage; n++ {
		size += fresh[n].Size()
	}
	r.Ended = slices.Clone(fresh[:n])
	w.reported += n
	return r
}

// Apply takes orders, or a master's answer to a report. It returns the running tries to cancel,
// and whether the process is to exit.
func (w *Worker) Apply(o Orders) (cancel []Ref, exit bool) {
	if o.Epoch > w.epoch {
		w.epoch, w.reports, w.orders, w.logged, w.reported, w.returned = o.Epoch, 0, 0, 0, 0, nil
	}
	if o.Epoch != w.epoch || o.Seq != w.orders+1 {
		return nil, false
	}
	w.orders = o.Seq
	for ; w.logged < min(o.Logged, w.reported); w.logged++ {
		w.unlogged -= shift(&w.results).Size()
	}
	if o.Recall {
		w.returnWaiting()
	}
	if w.waiting = append(w.waiting, o.Run...); w.stuck {
		w.returnWaiting()
	}
	for _, ref := range o.Cancel {
		if i := slices.IndexFunc(w.waiting, func(t Try) bool { return t.Ref == ref }); i >= 0 {
			w.waiting, w.returned = slices.Delete(w.waiting, i, i+1), append(w.returned, ref)
		} else if slices.Contains(w.running, ref) {
			cancel = append(cancel, ref)
		}
	}
	return cancel, o.Exit
}

// Begin returns a try to run, if one waits and a slot is free.
func (w *Worker) Begin() (t Try, ok bool) {
	if len(w.waiting) == 0 || len(w.running) >= w.slots || w.unlogged >= maxUnlogged {
		return t, false
	}
	t = shift(&w.waiting)
	w.running = append(w.running, t.Ref)
	return t, true
}

// End takes the result of a running try, and frees its slot.
func (w *Worker) End(t EndedTry) {
	if i := slices.Index(w.running, t.Ref()); i >= 0 {
		w.running = slices.Delete(w.running, i, i+1)
		w.results = append(w.results, t)
		w.unlogged += t.Size()
	}
}

// shift removes and returns the first element of a list.
func shift[T any](list *[]T) (first T) {
	first, (*list)[0] = (*list)[0], first
	*list = (*list)[1:]
	return first
}
