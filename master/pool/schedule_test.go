package pool_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/pool"
)

// staffed starts a pool, and waits for its least workers.
func (w *world) staffed(spec pool.Spec) *pool.Pool {
	p := w.start(spec)
	for p.Stats().Workers < spec.Min {
		w.must(sleep(w.ctx, 10*time.Millisecond))
	}
	time.Sleep(time.Second)
	return p
}

func TestWorkersGrowAndAreGivenBack(t *testing.T) {
	inWorld(t, func(w *world) {
		var setups atomic.Int32
		w.worker.Setup = func(ctx context.Context) error {
			setups.Add(1)
			return sleep(ctx, 2*time.Minute) // longer than the SilenceLimit
		}
		square, p := w.sleeper(always(10*time.Second)), w.staffed(pool.Spec{Min: 1, Max: 4, Slots: 2})
		want := func(n int) {
			w.Helper()
			if s := p.Stats(); w.containers() != n || s.Workers != n || len(w.m.Tasks()) != n {
				w.Fatalf("%d containers, %d tasks and %+v; want %d workers", w.containers(), len(w.m.Tasks()), s, n)
			}
		}
		w.wantSquares(square.With(pool.Options{Name: "few"}), p, 2)
		want(1)
		w.wantSquares(square, p, 100)
		want(4)
		time.Sleep(time.Minute)
		if want(1); setups.Load() != 4 {
			w.Errorf("%d set-ups", setups.Load())
		}
	})
}

func TestLongItemsAreNotHoarded(t *testing.T) {
	inWorld(t, func(w *world) {
		// The short ones make the long ones look short.
		square := w.sleeper(func(n int) time.Duration { return time.Duration(n/2000) * time.Minute })
		p, began := w.staffed(pool.Spec{Min: 4, Slots: 2}), time.Now()
		w.wantSquares(square, p, 2008)
		if took := time.Since(began); took > 65*time.Second {
			w.Errorf("eight items of a minute have taken %v in eight slots", took)
		}
		w.wantRuns("square", 2008, 1)
	})
}

func TestItemsRunNearTheirHosts(t *testing.T) {
	inWorld(t, func(w *world) {
		nodes := w.cluster.Nodes()
		hostOf := func(n int) []string { return []string{nodes[1+n%2].ID.String()} }
		square, p := w.sleeper(always(100*time.Millisecond)), w.start(pool.Spec{Max: 2})
		w.wantSquares(square.Near(hostOf), p, 20)
		for i := range 20 {
			if got := w.awaitRun("square", i).node; got != hostOf(i)[0] {
				w.Errorf("item %d has run on %s, and prefers %s", i, got, hostOf(i))
			}
		}
		began := time.Now()
		w.must(errorOf(w, submit(w, square.Near(func(int) []string { return []string{"elsewhere"} }), p, "far", 1)))
		if waited := w.awaitRun("far", 0).at.Sub(began); waited < 3*time.Second || waited > 4*time.Second {
			w.Errorf("an item whose host has no worker has waited %v", waited)
		}
	})
}

func TestItemsNearAWorkerDoNotStarveOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		var everywhere []string
		for _, node := range w.cluster.Nodes() {
			everywhere = append(everywhere, node.ID.String())
		}
		square, p := w.sleeper(always(100*time.Millisecond)), w.start(pool.Spec{})
		var other *pool.Item[int]
		for r, err := range square.Near(func(int) []string { return everywhere }).Map(w.ctx, p, upTo(200)) {
			if w.must(err); r.Index == 0 {
				other = submit(w, square, p, "other", 1)
			}
		}
		w.must(errorOf(w, other))
		if w.awaitRun("other", 0).at.After(w.awaitRun("square", 50).at) {
			w.Error("an item that prefers no host has waited behind 50 that do")
		}
	})
}

func TestAStragglerGetsASecondCopyOnRequest(t *testing.T) {
	for _, speculate := range []bool{false, true} {
		inWorld(t, func(w *world) {
			cause := make(chan error, 1)
			square := define(w, "square", func(ctx context.Context, n int) (int, error) {
				if n == 3 && len(w.runsOf("square", 3)) == 1 {
					cause <- sleep(ctx, 10*time.Minute)
				}
				return n * n, sleep(ctx, time.Second)
			})
			began := time.Now()
			w.wantSquares(square.With(pool.Options{Speculate: speculate}), w.start(pool.Spec{Max: 2, Slots: 4}), 4)
			runs, quick := w.runsOf("square", 3), time.Since(began) < time.Minute
			if quick != speculate || (len(runs) == 2) != speculate || errors.Is(<-cause, pool.ErrCanceled) != speculate {
				w.Errorf("with Speculate %v: %d runs in %v", speculate, len(runs), time.Since(began))
			} else if speculate && runs[0].Worker == runs[1].Worker {
				w.Error("both copies have run in one worker")
			}
		})
	}
}

func TestProgressAndSummary(t *testing.T) {
	inWorld(t, func(w *world) {
		f := define(w, "f", func(ctx context.Context, n int) (int, error) {
			if err := sleep(ctx, 500*time.Millisecond); err != nil || n == 1 {
				return 0, errors.New("odd one")
			}
			return n, nil
		}).With(pool.Options{Total: 100, Window: 10})
		p := w.start(pool.Spec{})
		for r, err := range f.Map(w.ctx, p, upTo(100)) {
			if errors.Is(err, pool.ErrFailed) != (r.Index == 1) {
				w.Errorf("item %d has %v", r.Index, err)
			}
			if r.Index < 24 {
				continue
			}
			time.Sleep(300 * time.Millisecond)
			want := pool.Stats{Succeeded: 24, Failed: 1, Running: 1, Backlog: 9, Total: 100, TotalKnown: true, Rate: 2, Workers: 1}
			if got := p.Stats(); got != want || w.m.Progress() != 0.25 || w.m.Summaries()[0].State != "25 of 100 items have ended" {
				w.Errorf("progress %v, %q and %+v; want %+v", w.m.Progress(), w.m.Summaries()[0].State, got, want)
			}
			break
		}
		w.crash()
		w.start(pool.Spec{})
		if s := w.m.Summaries()[0]; !s.Troubled || fmt.Sprint(s.Tables[0].Rows) != "[[f[1] 1 odd one]]" {
			w.Errorf("the next attempt shows %+v", s)
		}
	})
}

func TestAnItemOfALeftLoopCountsAgainstTheSlots(t *testing.T) {
	inWorld(t, func(w *world) {
		square := w.sleeper(func(n int) time.Duration { return time.Duration(n) * time.Hour })
		p := w.start(pool.Spec{Max: 2})
		for _, err := range square.With(pool.Options{Window: 1}).Map(w.ctx, p, upTo(2)) {
			w.must(err)
			w.awaitRun("square", 1)
			break
		}
		began := time.Now()
		if w.must(errorOf(w, submit(w, square, p, "next", 0))); time.Since(began) > time.Minute {
			w.Errorf("an item has waited %v, though the pool could grow", time.Since(began))
		}
	})
}
