package core

import (
	"hash/fnv"
	"time"
)

// An ID stands for a set or a worker. It holds the epoch in which that was made, so none is used twice.
type ID uint64

// NewID returns the nth id of an epoch.
func NewID(epoch, n uint32) ID { return ID(epoch)<<32 | ID(n) }

// Parts undoes [NewID].
func (id ID) Parts() (epoch, n uint32) { return uint32(id >> 32), uint32(id) }

// A Ref names one try of an item.
type Ref struct {
	Set   ID
	Index int
	Try   int // from 1
}

// An Outcome says how a try or an item ended. Logs store these numbers, so new ones go at the end.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed            // it returned an error, or panicked
	OverTime          // it passed its run limit
	TooLarge          // its argument or its result did
	Lost              // its worker was lost, and it may not be repeated
	Crashed           // it kills its workers
	Canceled
	NoFunction // its worker lacks the function; only reports have this
)

// A Result is the end of a try or an item.
type Result struct {
	Index   int
	Try     int // 0 if it never ran
	Outcome Outcome
	Digest  uint64 // of the function and the argument; 0 if they are unknown
	Value   []byte
	Error   string
	// Round counts the applications that had resumed the set. Of an item's results, the latest round's stands.
	Round int
}

// Size is about what r takes in memory, in bytes.
func (r Result) Size() int { return perResult + len(r.Value) + len(r.Error) }

const perResult = 256

// Digest returns a hash of a name and some data. It is never 0.
func Digest(name string, data []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // a hash takes all
	_, _ = h.Write([]byte{0})
	_, _ = h.Write(data)
	return max(h.Sum64(), 1)
}

// A Policy says what follows a try that did not succeed. It has no defaults. It is logged, as a
// worker may report on an item before the program has named its set again.
type Policy struct {
	Failures, Interruptions int
	Backoff, MaxBackoff     time.Duration
	AtMostOnce              bool
}

// A tally is what the log knows of an item that has no result yet.
type tally struct {
	failures, interruptions int
	crashes                 int // of workers that held it; after the first it runs alone
	worker                  ID  // that may have been sent the present try, if the item is at-most-once
}

// try returns the number of the present or the next try.
func (t tally) try() int { return t.failures + t.interruptions + t.crashes + 1 }

// An item is the master's view of one that has no result in the log.
type item struct {
	set     *set
	index   int
	state   itemState
	claimed bool // the program has supplied the next three, and waits for the result
	digest  uint64
	arg     []byte
	hosts   []string

	holds  []*hold   // two, if it has a second copy
	copied bool      // the present try has had its second copy
	at     time.Time // when it was queued, or when its delay ends
	mark   Mark      // what must be logged before its delay ends
}

type itemState int

const (
	unclaimed itemState = iota // it waits for the program to submit it
	queued                     // it waits for a worker
	delayed                    // it waits for a commit and a back-off
	held                       // a worker has it
	finished                   // it has its result
)

// A hold is a try of an item at one worker, from its handing out until the worker reports its end.
type hold struct {
	ref    Ref
	item   *item // nil if the try is of no more use
	worker *worker
	since  time.Time
	sent   bool          // the worker may have it
	alone  bool          // the worker gets nothing else meanwhile
	time   time.Duration // that it is expected to take
	bytes  int           // of its argument and its expected result
}

// A cost is the moving average of what a function's items take.
type cost struct {
	samples int
	time    time.Duration
	bytes   int
}

func (c *cost) add(took time.Duration, bytes int) {
	c.samples++
	weight := min(c.samples, 8)
	c.time += (took - c.time) / time.Duration(weight)
	c.bytes += (bytes - c.bytes) / weight
}
