package pool_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/rpc"
)

func TestMapYieldsInOrderOrAsTheyCome(t *testing.T) {
	inWorld(t, func(w *world) {
		square := w.sleeper(func(n int) time.Duration { return time.Duration(4-n) * time.Second })
		p := w.start(pool.Spec{Slots: 4})
		w.wantSquares(square, p, 4)
		var order []int
		for r, err := range square.With(pool.Options{Name: "unordered", Unordered: true}).Map(w.ctx, p, upTo(4)) {
			w.must(err)
			order = append(order, r.Value)
		}
		if !slices.Equal(order, []int{9, 4, 1, 0}) {
			w.Errorf("as they come: %v", order)
		}
		w.wantSquares(square.With(pool.Options{Name: "none"}), p, 0)
	})
}

func TestAnEndlessMapKeepsToItsWindow(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(0)).With(pool.Options{Window: 50}), w.start(pool.Spec{})
		var taken atomic.Int64
		for r, err := range square.Map(w.ctx, p, func(yield func(int) bool) {
			for yield(int(taken.Add(1))) {
			}
		}) {
			w.must(errors.Join(err, sleep(w.ctx, 20*time.Millisecond)))
			if ahead := int(taken.Load()) - r.Index - 1; ahead != 50 {
				w.Fatalf("at result %d, %d more arguments have been taken", r.Index, ahead)
			}
			if r.Index == 200 {
				break
			}
		}
	})
}

func TestABlockedIteratorDelaysNoResult(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p, seen := w.sleeper(always(0)), w.start(pool.Spec{}), make(chan int)
		for r, err := range square.Map(w.ctx, p, func(yield func(int) bool) {
			for n := 2; n < 1000 && yield(n); n = <-seen {
			}
		}) {
			w.must(err)
			seen <- r.Value
		}
		w.wantRuns("square", 4, 1) // 2, 4, 16, 256
	})
}

func TestALeftMapGoesOnLater(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(time.Second)), w.start(pool.Spec{Slots: 2})
		for _, err := range square.Map(w.ctx, p, upTo(20)) {
			w.must(err)
			for _, err := range square.Map(w.ctx, p, upTo(20)) {
				w.wantError(err, pool.ErrInUse, "square")
			}
			w.wantError(p.Forget(w.ctx, "square"), pool.ErrInUse, "square")
			break
		}
		time.Sleep(time.Minute)
		if s := p.Stats(); s.Succeeded < 2 || s.Succeeded > 4 || s.Backlog != 0 {
			w.Errorf("after the loop was left: %+v", s)
		}
		w.wantSquares(square, p, 20)
		w.wantRuns("square", 20, 1)

		for r, err := range square.With(pool.Options{From: 19}).Map(w.ctx, p, slices.Values([]int{19, 20})) {
			if err != nil || r.Index != r.Arg || r.Value != r.Arg*r.Arg {
				w.Errorf("from 19 on: %+v, %v", r, err)
			}
		}
		w.wantRuns("square", 21, 1)
		for _, err := range square.Map(w.ctx, p, slices.Values([]int{7, 1})) {
			w.wantError(err, pool.ErrChanged, "square[0]")
		}
		w.must(p.Forget(w.ctx, "square"))
		w.wantSquares(square, p, 3)
		w.wantRuns("square", 3, 2)
	})
}

func TestACanceledMapEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		square := w.sleeper(func(n int) time.Duration { return time.Duration(n) * time.Hour })
		for range 2 {
			p, errs := w.start(pool.Spec{Slots: 2}), []error{}
			for _, err := range square.Map(w.ctx, p, upTo(100)) {
				errs = append(errs, err)
				w.must(p.Cancel(w.ctx, "square"))
			}
			if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], pool.ErrCanceled) {
				w.Errorf("the loop has had %v", errs)
			}
			if time.Sleep(time.Minute); w.containers() != 0 {
				w.Error("canceled items keep their worker")
			}
			w.crash()
		}
	})
}

func TestSizeLimits(t *testing.T) {
	inWorld(t, func(w *world) {
		grow := define(w, "grow", func(_ context.Context, arg []byte) ([]byte, error) { return append(arg, 0xff), nil })
		p := w.start(pool.Spec{})
		args := [][]byte{make([]byte, pool.MaxSize-1), make([]byte, pool.MaxSize), make([]byte, pool.MaxSize+1), nil}
		for r, err := range grow.With(pool.Options{Retry: pool.Retry{Failures: 3}}).Map(w.ctx, p, slices.Values(args)) {
			switch r.Index {
			case 1:
				w.wantError(err, rpc.ErrTooLarge, "grow[1] failed: its result has over 524288 bytes; put that in a file")
			case 2:
				w.wantError(err, rpc.ErrTooLarge, "its argument has over 524288 bytes; put that in a file")
			default:
				if w.must(err); !bytes.Equal(r.Value, append(r.Arg, 0xff)) {
					w.Errorf("result %d is wrong", r.Index)
				}
			}
		}
		_, err := grow.Submit(w.ctx, p, "one", args[2])
		w.wantError(err, rpc.ErrTooLarge, "put that in a file")
	})
}

// The results take more than the log may hold, and the first item holds back all others.
func TestLargeResultsBoundTheLogAndTheBuffer(t *testing.T) {
	const items, size = 120, 400 << 10
	inWorldWith(t, master.Options{MaxStateSize: 44 << 20}, func(w *world) {
		fill := define(w, "fill", func(ctx context.Context, n int) ([]byte, error) {
			takes := time.Second
			if n == 0 {
				takes = 5 * time.Minute
			}
			return bytes.Repeat([]byte{byte(n)}, size), sleep(ctx, takes)
		})
		for attempt := range 2 {
			p := w.start(pool.Spec{Slots: 4})
			for r, err := range fill.Map(w.ctx, p, upTo(items)) {
				if w.must(err); len(r.Value) != size || r.Value[size-1] != byte(r.Index) {
					w.Fatalf("result %d is wrong", r.Index)
				}
				if s := p.Stats(); attempt == 0 && r.Index == 0 && s.Succeeded*size > 36<<20 {
					w.Errorf("%d results have waited in memory", s.Succeeded)
				}
			}
			if size := w.m.Stats().StateSize; size > 24<<20 {
				w.Errorf("the log holds %d bytes", size)
			}
			w.crash()
		}
		w.resume()
		p := w.start(pool.Spec{})
		for _, err := range fill.Map(w.ctx, p, upTo(items)) {
			w.must(err)
		}
		w.wantRuns("fill", items, 1)
		w.must(p.Forget(w.ctx, "fill"))
		time.Sleep(time.Second)
		if files, err := w.m.FS().List(w.ctx, w.m.StagingDir()+"/state/pool-pool"); err != nil || len(files) > 0 {
			w.Errorf("left after Forget: %v, %v", files, err)
		}
	})
}

func TestAFullLogEndsThePool(t *testing.T) {
	inWorldWith(t, master.Options{MaxStateSize: 1 << 20}, func(w *world) {
		fill := define(w, "fill", func(context.Context, int) ([]byte, error) { return make([]byte, 100<<10), nil })
		var last error
		for _, last = range fill.Map(w.ctx, w.start(pool.Spec{}), upTo(100)) {
		}
		w.wantError(last, changelog.ErrTooLarge, "log results")
	})
}

func TestAResumedApplicationRunsOnlyWhatHasNotSucceeded(t *testing.T) {
	inWorld(t, func(w *world) {
		square := define(w, "square", func(_ context.Context, n int) (int, error) {
			if n == 0 && len(w.runsOf("square", 0)) == 1 {
				return 0, errors.New("not yet")
			}
			return n * n, nil
		})
		for r, err := range square.Map(w.ctx, w.start(pool.Spec{}), upTo(3)) {
			if (err != nil) != (r.Index == 0) {
				w.Errorf("item %d has %v", r.Index, err)
			}
		}
		w.resume()
		w.wantSquares(square, w.start(pool.Spec{}), 3)
		w.crash()
		w.wantSquares(square, w.start(pool.Spec{}), 3)
		if w.wantRuns("square", 1, 2); len(w.runsOf("square", 1))+len(w.runsOf("square", 2)) != 2 {
			w.Error("an item that had succeeded has run again")
		}
	})
}

func TestArgumentsThatEndWithTheContextAreNoWholeMap(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(0)), w.start(pool.Spec{})
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		var last error
		for _, last = range square.Map(askedLate{ctx, cancel}, p, func(func(int) bool) { <-ctx.Done() }) {
		}
		w.wantError(last, context.Canceled, "")
	})
}

// An askedLate context ends when someone begins to wait for it, and loses that select to any other case.
type askedLate struct {
	context.Context
	cancel context.CancelFunc
}

func (c askedLate) Done() <-chan struct{} {
	c.cancel()
	time.Sleep(time.Second)
	return nil
}
