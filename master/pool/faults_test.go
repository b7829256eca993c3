package pool_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

func TestTheMastersDeathRunsNothingTwice(t *testing.T) {
	for _, opts := range []pool.Options{{}, {AtMostOnce: true}} {
		inWorld(t, func(w *world) {
			square, spec := w.sleeper(always(70*time.Millisecond)).With(opts), pool.Spec{Min: 2, Slots: 2}
			for _, until := range []int{200, 300} {
				for r, err := range square.Map(w.ctx, w.start(spec), upTo(400)) {
					if w.must(err); r.Index == until {
						w.crash()
						break
					}
				}
				time.Sleep(10 * time.Second) // the workers have results for nobody
			}
			p := w.start(spec)
			w.wantSquares(square, p, 400)
			w.wantRuns("square", 400, 1)
			if app, _ := w.cluster.Application(w.app.ID()); app.Granted != 2 || p.Stats().Succeeded != 400 {
				w.Errorf("%d grants, and %+v", app.Granted, p.Stats())
			}
		})
	}
}

func TestALostWorkersItems(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(time.Minute)), w.start(pool.Spec{Slots: 3})
		again := submit(w, square, p, "again", 2)
		once := submit(w, square.With(pool.Options{AtMostOnce: true}), p, "once", 2)
		never := submit(w, square.With(pool.Options{Retry: pool.Retry{Interruptions: -1}}), p, "never", 2)
		w.must(w.cluster.Preempt(w.awaitRun("once", 0).container))
		w.must(errorOf(w, again))
		w.wantError(errorOf(w, once), pool.ErrLost, "preempted")
		w.wantError(errorOf(w, never), pool.ErrLost, "no retry is left")
		w.wantRuns("again", 1, 2)
		w.wantRuns("once", 1, 1)
	})
}

func TestAnItemThatKillsItsWorkerIsFound(t *testing.T) {
	inWorld(t, func(w *world) {
		f := define(w, "f", func(ctx context.Context, n int) (int, error) {
			if n == 150 {
				w.must(w.cluster.KillContainer(containerOf(ctx)))
			}
			return n, sleep(ctx, 10*time.Millisecond)
		})
		for r, err := range f.With(pool.Options{Retry: pool.Retry{Interruptions: -1}}).Map(w.ctx, w.start(pool.Spec{Max: 2, Slots: 4}), upTo(400)) {
			if r.Index == 150 {
				w.wantError(err, pool.ErrCrashed, "2 workers died while they ran nothing else; the last: task pool-worker-")
			} else {
				w.must(err)
			}
		}
		if runs := len(w.runsOf("f", 150)); runs != 3 {
			w.Errorf("it has killed %d workers", runs)
		}
	})
}

func TestANoticeStopsNewItems(t *testing.T) {
	for name, warn := range map[string]func(*world, run) error{
		"preemption": func(w *world, r run) error { return w.cluster.WarnPreemption(r.container) },
		"draining": func(w *world, r run) error {
			return w.cluster.DrainNode(w.m.Task(r.Worker).Status().Container.Node, time.Hour)
		},
	} {
		inWorld(t, func(w *world) {
			square, p := w.sleeper(always(10*time.Second)), w.start(pool.Spec{})
			go func() { w.must(warn(w, w.awaitRun("square", 0))) }()
			w.wantSquares(square, p, 3)
			if w.wantRuns("square", 3, 1); w.awaitRun("square", 1).Worker == w.awaitRun("square", 0).Worker || p.Stats().LostWorkers != 0 {
				w.Errorf("after %s the worker gets items, or counts as lost: %+v", name, p.Stats())
			}
		})
	}
}

func TestASilentWorkerIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mute = "pool-worker-1.2"
		square, p, began := w.sleeper(always(time.Minute)), w.start(pool.Spec{SilenceLimit: 20 * time.Second}), time.Now()
		w.wantSquares(square, p, 1) // a long item is no silence
		if waited := w.awaitRun("square", 0).at.Sub(began); waited < 20*time.Second || waited > 30*time.Second || p.Stats().LostWorkers != 1 || w.containers() != 1 {
			w.Errorf("the item has waited %v; %d containers; %+v", waited, w.containers(), p.Stats())
		}
	})
}

func TestWorkersThatCannotStartEndThePool(t *testing.T) {
	inWorld(t, func(w *world) {
		var setups atomic.Int32
		w.worker.Setup = func(context.Context) error {
			setups.Add(1)
			return errors.New("no model")
		}
		square := w.sleeper(always(0))
		w.wantError(errorOf(w, submit(w, square, w.start(pool.Spec{}), "a", 1)), pool.ErrNoWorkers, "code 1")
		if setups.Load() != 4 {
			w.Errorf("%d workers were tried", setups.Load())
		}
		huge := w.start(pool.Spec{Name: "huge", Max: 3, Request: records.Request{Resource: records.Resource{MemoryMB: 1 << 20}}})
		for _, err := range square.Map(w.ctx, huge, upTo(10)) {
			w.wantError(err, pool.ErrNoWorkers, "1048576 MB")
		}
	})
}

func TestAPoolThatHasWorkedOutlastsFailingStarts(t *testing.T) {
	inWorld(t, func(w *world) {
		var broken atomic.Bool
		w.worker.Setup = func(context.Context) error {
			if broken.Load() {
				return errors.New("an outage")
			}
			return nil
		}
		square, p := w.sleeper(always(0)), w.start(pool.Spec{})
		w.must(errorOf(w, submit(w, square, p, "before", 1)))
		time.Sleep(time.Minute) // the worker is given back
		broken.Store(true)
		item := submit(w, square, p, "during", 1)
		time.Sleep(3 * time.Minute)
		broken.Store(false)
		w.must(errorOf(w, item))
	})
}

func TestStop(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(time.Hour)), w.start(pool.Spec{Min: 2})
		item := submit(w, square, p, "a", 1)
		w.awaitRun("a", 0)
		w.must(p.Stop(w.ctx))
		w.wantError(errorOf(w, item), pool.ErrStopped, "")
		_, err := square.Submit(w.ctx, p, "b", 1)
		w.wantError(err, pool.ErrStopped, "")
		if w.containers() != 0 || len(w.m.Tasks()) != 0 {
			w.Errorf("%d containers and %v are left", w.containers(), w.m.Tasks())
		}
	})
}

func TestWorkersThatNoNodeLaunchesEndThePool(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p, began := w.sleeper(always(0)), w.start(pool.Spec{}), time.Now()
		defer w.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method == "startContainers" {
				return errors.New("no such user")
			}
			return nil
		})()
		w.wantError(errorOf(w, submit(w, square, p, "a", 1)), pool.ErrNoWorkers, "no such user")
		if took := time.Since(began); took < 4*time.Minute {
			w.Errorf("the pool has given the nodes only %v", took)
		}
	})
}

// After an upgrade, the master's program has functions that its workers' lacks.
func TestWorkersOfAnEarlierProgramAreReplacedWhenTheyLackAFunction(t *testing.T) {
	for _, opts := range []pool.Options{{}, {AtMostOnce: true}} {
		inWorld(t, func(w *world) {
			spec := pool.Spec{Min: 2, Slots: 2}
			w.staffed(spec)
			time.Sleep(5 * time.Second)
			square := w.sleeper(always(0)).With(opts)
			w.crash()
			p := w.start(spec)
			w.wantSquares(square, p, 20)
			if w.wantRuns("square", 20, 1); p.Stats().LostWorkers != 0 {
				w.Errorf("%+v", p.Stats())
			}
		})
	}
}
