package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

const (
	// maxSinglesSize bounds what the unfinished items of Submit take: their arguments, and perSingle bytes for each.
	maxSinglesSize = 64 << 20
	perSingle      = 2 << 10
)

// An Item is one call that [Function.Submit] has made.
type Item[Out any] struct {
	single    *single
	interpret func(string, uint64, core.Result) (Out, error)
}

// A single is a set of one item.
type single struct {
	pool   *Pool
	name   string
	digest uint64
	set    core.ID
	size   int64 // that it takes of the pool's room

	done   chan struct{}
	result core.Result // set before done is closed
}

// Submit submits one item, and returns without waiting for it. It waits for room only while some
// 30,000 such items, or 64 MiB of arguments, have not ended. The item does not depend on ctx.
//
// The name is UTF-8 of up to 1 KiB. If it is known, from this attempt or an earlier one, Submit
// returns that item, be it waiting, running or ended. Each name takes about 400 bytes of the log
// until [Pool.Forget], so prefer [Function.Map] for many items.
func (f Function[In, Out]) Submit(ctx context.Context, p *Pool, name string, arg In) (*Item[Out], error) {
	spec, err := f.opts.setSpec(name, f.name)
	var s *single
	if err == nil {
		spec.From = 0
		s, err = p.submitSingle(ctx, spec, f.prepare(arg))
	}
	if err != nil {
		return nil, fmt.Errorf("pool: submit %.64q: %w", name, err)
	}
	return &Item[Out]{s, f.interpret}, nil
}

func (p *Pool) submitSingle(ctx context.Context, spec core.SetSpec, arg argument) (*single, error) {
	if arg.err != nil {
		r := failure(arg.err)
		return nil, &ItemError{Name: spec.Name, Text: r.Error, outcome: r.Outcome}
	}
	s := &single{pool: p, name: spec.Name, digest: arg.digest, size: int64(perSingle + len(arg.data)), done: make(chan struct{})}
	if err := p.reserve(ctx, s.size); err != nil {
		return nil, err
	}
	var (
		known   *single
		history core.History
		err     error
	)
	p.input(func() {
		if known = p.singles[s.name]; known != nil && known.digest == s.digest {
			return
		}
		switch s.set, history, err = p.core.Open(spec); {
		case err != nil:
		case history.Has(0):
			p.core.Close(s.set)
		default:
			p.singles[s.name], p.receivers[s.set] = s, s
			p.core.SetEnd(s.set, 1)
			p.core.Submit(time.Now(), s.set, 0, arg.digest, arg.data, arg.hosts)
		}
	})
	if known == nil && err == nil && !history.Has(0) {
		return s, nil
	}
	if p.room.Release(s.size); known != nil || err != nil {
		return known, err
	}
	s.result, err = history.Replay().Next(0, p.reader(ctx))
	close(s.done)
	return s, err
}

// reserve waits for room for an item of Submit.
func (p *Pool) reserve(ctx context.Context, size int64) error {
	if err := p.err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.ctx, func() { cancel(p.err()) })()
	if p.room.Acquire(ctx, size) != nil {
		return context.Cause(ctx)
	}
	return nil
}

// reader returns a function that reads files of results.
func (p *Pool) reader(ctx context.Context) func(string) ([]byte, error) {
	return func(file string) ([]byte, error) { return p.m.FS().ReadFile(ctx, p.url(file)) }
}

func (s *single) receive(results []core.Result) {
	for _, r := range results {
		if p := s.pool; r.Index == 0 {
			s.result = r
			close(s.done)
			p.core.Close(s.set)
			p.room.Release(s.size)
			delete(p.receivers, s.set)
			delete(p.singles, s.name)
		}
	}
}

// Name returns the name of the item.
func (it *Item[Out]) Name() string { return it.single.name }

// Done returns a channel that is closed once the item's result is logged. It stays open if the pool ends first.
func (it *Item[Out]) Done() <-chan struct{} { return it.single.done }

// Wait returns the item's result, once that is logged. The error is an [*ItemError] if the item did
// not succeed. Any other means that ctx, the pool or the master ended first, or matches [ErrChanged].
func (it *Item[Out]) Wait(ctx context.Context) (value Out, err error) {
	s := it.single
	select {
	case <-s.done:
	default:
		if err := s.pool.await(ctx, s.done); err != nil {
			return value, err
		}
	}
	return it.interpret(s.name, s.digest, s.result)
}

// Cancel is [Pool.Cancel] for the item, unless that has ended.
func (it *Item[Out]) Cancel(ctx context.Context) error {
	s, p := it.single, it.single.pool
	return p.change(ctx, func() (core.Mark, error) {
		if p.singles[s.name] != s {
			return 0, nil
		}
		return p.core.Cancel(s.name), nil
	})
}
