package core

import "time"

// maxMessage is the size at which a message takes no more items or results, in bytes.
const maxMessage = 1 << 20

// A Report is what a worker tells its master.
type Report struct {
	Epoch uint32 // the latest that the worker has heard of
	Seq   int    // from 1 in each epoch
	Slots int
	Ready bool // it has set itself up
	Stuck bool // an item ignores its context, so the worker should be replaced

	// Held is in the first report of an epoch. It lists the tries that the worker has not
	// begun, runs, or has the result of.
	Held     []Ref
	Returned []Ref // tries that it will never begin
	Ended    []EndedTry
}

// An EndedTry is a worker's result.
type EndedTry struct {
	Set ID
	Result
	Took time.Duration
}

// Ref returns the name of the try.
func (t EndedTry) Ref() Ref { return Ref{t.Set, t.Index, t.Try} }

// Orders are what a master tells a worker. Those without a Seq tell only the Epoch.
type Orders struct {
	Epoch uint32
	Seq   int // from 1 in each epoch

	Logged int  // how many of the results that were reported in this epoch may be dropped
	Recall bool // return the tries of earlier orders that have not begun
	Exit   bool
	Run    []Try
	Cancel []Ref
}

// A Try is an item to run.
type Try struct {
	Ref
	Name, Func string // of its set
	RunLimit   time.Duration
	Digest     uint64
	Arg        []byte
}

// Encode returns the bytes for [DecodeReport].
func (r Report) Encode() []byte {
	size := 32 + 16*(len(r.Held)+len(r.Returned))
	for _, t := range r.Ended {
		size += 32 + len(t.Value) + len(t.Error)
	}
	e := newEncoder(size)
	e.uint(uint64(r.Epoch))
	e.int(r.Seq)
	e.int(r.Slots)
	e.bool(r.Ready)
	e.bool(r.Stuck)
	encodeList(e, r.Held, e.ref)
	encodeList(e, r.Returned, e.ref)
	encodeList(e, r.Ended, func(t EndedTry) {
		e.uint(uint64(t.Set))
		e.result(t.Result)
		e.duration(t.Took)
	})
	return e.data
}

// DecodeReport returns a report that shares memory with data.
func DecodeReport(data []byte) (Report, error) {
	d := newDecoder(data)
	r := Report{Epoch: d.epoch(), Seq: d.int(), Slots: d.int(), Ready: d.bool(), Stuck: d.bool()}
	r.Held, r.Returned = decodeList(d, d.ref), decodeList(d, d.ref)
	r.Ended = decodeList(d, func() EndedTry { return EndedTry{ID(d.uint()), d.result(), d.duration()} })
	return r, d.end()
}

// Encode returns the bytes for [DecodeOrders].
func (o Orders) Encode() []byte {
	size := 64 + 16*len(o.Cancel)
	for _, t := range o.Run {
		size += 24 + len(t.Arg)
	}
	e := newEncoder(size)
	e.uint(uint64(o.Epoch))
	e.int(o.Seq)
	e.int(o.Logged)
	e.bool(o.Recall)
	e.bool(o.Exit)
	var last Try
	encodeList(e, o.Run, func(t Try) {
		e.ref(t.Ref)
		differs := t.Name != last.Name || t.Func != last.Func || t.RunLimit != last.RunLimit
		if e.bool(differs); differs {
			e.string(t.Name)
			e.string(t.Func)
			e.duration(t.RunLimit)
		}
		e.digest(t.Digest)
		e.bytes(t.Arg)
		last = t
	})
	encodeList(e, o.Cancel, e.ref)
	return e.data
}

// DecodeOrders returns orders that share memory with data.
func DecodeOrders(data []byte) (Orders, error) {
	d := newDecoder(data)
	o := Orders{Epoch: d.epoch(), Seq: d.int(), Logged: d.int(), Recall: d.bool(), Exit: d.bool()}
	var t Try
	o.Run = decodeList(d, func() Try {
		if t.Ref = d.ref(); d.bool() {
			t.Name, t.Func, t.RunLimit = d.string(), d.string(), d.duration()
		}
		t.Digest, t.Arg = d.digest(), d.bytes()
		return t
	})
	o.Cancel = decodeList(d, d.ref)
	return o, d.end()
}
