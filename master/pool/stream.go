package pool

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

const (
	// maxWindowBytes is the size of a map's arguments in flight at which it takes no more.
	maxWindowBytes = 32 << 20
	// The core is told of consumed results when they have so many bytes, or the loop has to wait.
	consumedBatch = 1 << 20
)

// A stream is one run of a map. It stands between three goroutines: that of the arguments, the
// pool's driver, and the caller's loop.
type stream[In any] struct {
	pool    *Pool
	set     core.ID
	history core.History
	from    int
	window  int

	// Only the loop uses these.
	untold int  // bytes of consumed results
	moved  bool // it has consumed a result since it last waited

	news chan struct{} // for the loop

	mu      sync.Mutex // taken after the pool's
	room    sync.Cond  // for the arguments' goroutine
	entries []entry[In]
	results []core.Result
	count   int // of the entries whose results have not been yielded
	bytes   int // of their arguments
	last    bool
	closed  bool // the pool's lock guards it too
}

// An entry is an argument that has been taken.
type entry[In any] struct {
	index  int
	arg    In
	digest uint64
	size   int
}

func openStream[In any](p *Pool, opts Options, name, function string) (*stream[In], error) {
	spec, err := opts.setSpec(name, function)
	if err = cmp.Or(err, p.err()); err != nil {
		return nil, err
	}
	s := &stream[In]{pool: p, from: opts.From, window: cmp.Or(opts.Window, defaultWindow), news: make(chan struct{}, 1)}
	s.room.L = &s.mu
	p.input(func() {
		if s.set, s.history, err = p.core.Open(spec); err == nil {
			if p.receivers[s.set] = s; opts.Total > 0 {
				p.core.SetEnd(s.set, opts.Total)
			}
		}
	})
	return s, err
}

func (s *stream[In]) close() {
	s.pool.input(func() {
		s.pool.core.Close(s.set)
		delete(s.pool.receivers, s.set)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.closed = true
		s.room.Signal()
	})
}

// feed takes the arguments, and submits those that have no logged result.
func (s *stream[In]) feed(args iter.Seq[In], prepare func(In) argument) {
	index := s.from
	for in := range args {
		arg := prepare(in)
		if !s.history.Has(index) {
			s.submit(index, arg)
		}
		if !s.add(entry[In]{index, in, arg.digest, len(arg.data)}) {
			return
		}
		index++
	}
	s.pool.input(func() {
		if !s.closed {
			s.pool.core.SetEnd(s.set, index)
		}
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = true
	signal(s.news)
}

func (s *stream[In]) submit(index int, arg argument) {
	var rejection core.Result
	if arg.err != nil {
		rejection = failure(arg.err)
		rejection.Index, rejection.Digest = index, arg.digest
	}
	s.pool.input(func() {
		switch {
		case s.closed: // another loop may have the set open by now
		case arg.err != nil:
			s.pool.core.Reject(s.set, rejection)
		default:
			s.pool.core.Submit(time.Now(), s.set, index, arg.digest, arg.data, arg.hosts)
		}
	})
}

// add hands an entry to the loop, and waits until there is room for another. It reports whether the loop still runs.
func (s *stream[In]) add(e entry[In]) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries, s.count, s.bytes = append(s.entries, e), s.count+1, s.bytes+e.size
	signal(s.news)
	for !s.closed && (s.count >= s.window || s.bytes > maxWindowBytes) {
		s.room.Wait()
	}
	return !s.closed
}

func (s *stream[In]) receive(results []core.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range results {
		switch {
		case s.history.Has(r.Index): // it was on its way to an earlier loop
		case r.Index < s.from:
			s.pool.core.Consumed(s.set, r.Size())
		default:
			s.results = append(s.results, r)
		}
	}
	signal(s.news)
}

// take returns what has come since the last call, and whether no more entries will.
func (s *stream[In]) take() (entries []entry[In], results []core.Result, last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, results, s.entries, s.results = s.entries, s.results, nil, nil
	return entries, results, s.last
}

// release makes room for another entry. In a large window, the arguments' goroutine is woken only for a batch.
func (s *stream[In]) release(e entry[In]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count, s.bytes = s.count-1, s.bytes-e.size; s.count <= s.window-s.window/256 {
		s.room.Signal()
	}
}

// consumed notes that the loop is done with a delivered result.
func (s *stream[In]) consumed(size int) {
	if s.untold, s.moved = s.untold+size, true; s.untold >= consumedBatch {
		s.pool.input(func() { s.pool.core.Consumed(s.set, s.untold) })
		s.untold = 0
	}
}

// await waits until there may be something to take.
func (s *stream[In]) await(ctx context.Context) error {
	if s.moved {
		s.pool.input(func() {
			s.pool.core.Consumed(s.set, s.untold)
			s.pool.core.CaughtUp(s.set)
		})
		s.untold, s.moved = 0, false
	}
	return s.pool.await(ctx, s.news)
}
