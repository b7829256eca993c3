package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// A Result is the outcome of one item of a map.
type Result[In, Out any] struct {
	// Index is the position of Arg among the arguments, from [Options.From].
	Index int
	Arg   In
	Value Out
}

// Map calls f for each argument, and yields the results as they are logged: in the order of the
// arguments, or with [Options.Unordered] as they come. It takes arguments only as fast as the loop
// takes results, so there may be any number of them: see [Options.Window].
//
// An item that did not succeed comes with an [*ItemError], and the loop goes on. Any other error is
// the last thing that is yielded, and so is the first item that was canceled.
//
// The map has a name: see [Options.Name]. A later loop with that name, in this attempt or another,
// gets the logged results at once, and runs only the other items. Its arguments must be the same
// and in the same order, or it ends with [ErrChanged].
//
// args runs on a goroutine of its own, so one that blocks delays no result. If the loop is left
// early, args is stopped when it next yields, and items that no worker has are withdrawn. The others
// finish and are logged, unless you call [Pool.Cancel].
//
// If args fails, it should cancel ctx with its error as the cause before it returns. The loop then ends with that error.
func (f Function[In, Out]) Map(ctx context.Context, p *Pool, args iter.Seq[In]) iter.Seq2[Result[In, Out], error] {
	return func(yield func(Result[In, Out], error) bool) {
		name := cmp.Or(f.opts.Name, f.name)
		s, err := openStream[In](p, f.opts, name, f.name)
		if err != nil {
			yield(Result[In, Out]{}, fmt.Errorf("pool: map %.64q: %w", name, err))
			return
		}
		defer s.close()
		go s.feed(args, f.prepare)
		l := loop[In, Out]{
			ctx: ctx, f: f, name: name, stream: s, yield: yield, replay: s.history.Replay(), read: p.reader(ctx),
			waiting: map[int]entry[In]{}, early: map[int]core.Result{}, next: f.opts.From,
		}
		if err := l.run(); err != nil && !errors.Is(err, errLeft) {
			yield(Result[In, Out]{}, err)
		}
	}
}

// errLeft ends a loop to which nothing more may be yielded.
var errLeft = errors.New("the loop has been left")

// A loop pairs a map's arguments with their results, on the caller's goroutine.
type loop[In, Out any] struct {
	ctx    context.Context
	f      Function[In, Out]
	name   string
	stream *stream[In]
	yield  func(Result[In, Out], error) bool
	replay *core.Replay
	read   func(string) ([]byte, error)

	waiting map[int]entry[In]   // arguments whose results have not been yielded
	early   map[int]core.Result // results that came before their arguments or their turn
	next    int                 // the index whose turn it is, in an ordered map
}

func (l *loop[In, Out]) run() error {
	for {
		entries, results, last := l.stream.take()
		if l.ctx.Err() != nil { // the arguments may have ended only for that
			return context.Cause(l.ctx)
		}
		for _, e := range entries {
			if err := l.onEntry(e); err != nil {
				return err
			}
		}
		for _, r := range results {
			if err := l.onResult(r); err != nil {
				return err
			}
		}
		if last && len(l.waiting) == 0 {
			return nil
		}
		if err := l.stream.await(l.ctx); err != nil {
			return err
		}
	}
}

func (l *loop[In, Out]) hasTurn(index int) bool { return l.f.opts.Unordered || index == l.next }

func (l *loop[In, Out]) onEntry(e entry[In]) error {
	if !l.hasTurn(e.index) || !l.hasResult(e.index) {
		l.waiting[e.index] = e
		return nil
	}
	return l.emit(e)
}

func (l *loop[In, Out]) onResult(r core.Result) error {
	l.early[r.Index] = r
	for index := r.Index; l.hasTurn(index) && l.hasResult(index); index++ {
		e, ok := l.waiting[index]
		if !ok {
			break
		}
		delete(l.waiting, index)
		if err := l.emit(e); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop[In, Out]) hasResult(index int) bool {
	_, ok := l.early[index]
	return ok || l.stream.history.Has(index)
}

// emit yields an item that has its result.
func (l *loop[In, Out]) emit(e entry[In]) (err error) {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	r, delivered := l.early[e.index]
	if delivered {
		delete(l.early, e.index)
		l.stream.consumed(r.Size())
	} else if r, err = l.replay.Next(e.index, l.read); err != nil {
		return fmt.Errorf("pool: map %q: %w", l.name, err)
	}
	l.next = e.index + 1
	l.stream.release(e)
	value, err := l.f.interpret(l.name, e.digest, r)
	if _, ofItem := errors.AsType[*ItemError](err); err != nil && !ofItem {
		return err
	}
	if !l.yield(Result[In, Out]{e.index, e.arg, value}, err) || r.Outcome == core.Canceled {
		return errLeft
	}
	return nil
}
