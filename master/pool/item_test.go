package pool_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/pool"
)

func TestANameStandsForOneItem(t *testing.T) {
	inWorld(t, func(w *world) {
		echo := define(w, "echo", func(ctx context.Context, s string) (string, error) { return s, sleep(ctx, time.Minute) })
		const text = "not UTF-8: \xff\x00"
		for range 3 { // it runs, it still runs, and it has ended
			p := w.start(pool.Spec{})
			first, second := submit(w, echo, p, "one", text), submit(w, echo, p, "one", text)
			if w.awaitRun("one", 0); w.m.Attempt().Number == 1 {
				_, err := echo.Submit(w.ctx, p, "one", "other")
				w.wantError(err, pool.ErrInUse, `"one"`)
				time.Sleep(5 * time.Second)
				w.crash()
				w.wantError(errorOf(w, first), nil, "pool")
				continue
			}
			for _, item := range []*pool.Item[string]{first, second} {
				if got, err := item.Wait(w.ctx); got != text || err != nil {
					w.Errorf("got %q, %v", got, err)
				}
			}
			w.wantError(errorOf(w, submit(w, echo, p, "one", "other")), pool.ErrChanged, "one[0]")
			w.crash()
		}
		w.wantRuns("one", 1, 1)
	})
}

func TestFailuresAreTheItemsOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		f := define(w, "f", func(ctx context.Context, how string) (float64, error) {
			switch zero := 0.0; {
			case how == "panic":
				panic("at the disco")
			case how == "exit":
				runtime.Goexit()
			case how == "nan":
				return zero / zero, nil
			case how == "always" || pool.TryOf(ctx).Number < 3:
				return 0, errors.New("not now")
			}
			return 1, nil
		})
		p := w.start(pool.Spec{})
		w.wantError(errorOf(w, submit(w, f, p, "a", "panic")), pool.ErrFailed, "panic: at the disco\n\ngoroutine")
		w.wantError(errorOf(w, submit(w, f, p, "b", "exit")), pool.ErrFailed, "without returning")
		w.wantError(errorOf(w, submit(w, f, p, "c", "nan")), pool.ErrFailed, "encode the result")
		w.wantError(errorOf(w, submit(w, pool.Func("absent", func(context.Context, int) (int, error) { return 0, nil }), p, "d", 0)),
			pool.ErrFailed, `no function "absent": list it in Worker.Funcs`)
		retried := f.With(pool.Options{Retry: pool.Retry{Failures: 2, Backoff: 10 * time.Second}})
		w.must(errorOf(w, submit(w, retried, p, "e", "twice")))
		if runs := w.runsOf("e", 0); runs[1].at.Sub(runs[0].at).Round(time.Second) != 10*time.Second || runs[2].at.Sub(runs[1].at).Round(time.Second) != 20*time.Second {
			w.Errorf("the tries were at %v, %v and %v", runs[0].at, runs[1].at, runs[2].at)
		}
		if s := p.Stats(); s.LostWorkers != 0 || s.Failed != 4 || s.Succeeded != 1 || s.Retries != 2 {
			w.Errorf("%+v", s)
		}

		submit(w, retried, p, "f", "always")
		w.awaitRun("f", 0)
		time.Sleep(5 * time.Second)
		w.crash()
		w.wantError(errorOf(w, submit(w, retried, w.start(pool.Spec{}), "f", "always")), pool.ErrFailed, "item f[0] failed (3 tries): not now")
		w.wantRuns("f", 1, 3)
	})
}

func TestRunLimitAndCancel(t *testing.T) {
	inWorld(t, func(w *world) {
		causes, release := make(chan error, 2), make(chan struct{})
		defer close(release)
		wait := define(w, "wait", func(ctx context.Context, deaf bool) (int, error) {
			if deaf {
				<-release
			} else {
				<-ctx.Done()
				causes <- context.Cause(ctx)
			}
			return 1, nil
		})
		square := w.sleeper(always(20 * time.Second))
		limited, p := wait.With(pool.Options{RunLimit: 10 * time.Second}), w.start(pool.Spec{Slots: 2})
		w.wantError(errorOf(w, submit(w, limited, p, "slow", false)), pool.ErrOverTime, "its limit is 10s")
		w.wantError(<-causes, pool.ErrOverTime, "")

		item := submit(w, wait, p, "unwanted", false)
		w.awaitRun("unwanted", 0)
		w.must(item.Cancel(w.ctx))
		w.wantError(errorOf(w, item), pool.ErrCanceled, "unwanted[0] was canceled")
		w.wantError(<-causes, pool.ErrCanceled, "")

		neighbour := submit(w, square, p, "neighbour", 3)
		w.wantError(errorOf(w, submit(w, limited, p, "deaf", true)), pool.ErrOverTime, "")
		w.must(errors.Join(errorOf(w, submit(w, square, p, "next", 3)), errorOf(w, neighbour)))
		if w.wantRuns("neighbour", 1, 1); w.awaitRun("next", 0).Worker == w.awaitRun("deaf", 0).Worker {
			w.Error("the worker with a stuck item has not been replaced")
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		square, p := w.sleeper(always(0)), w.start(pool.Spec{})
		for text, spec := range map[string]pool.Spec{
			"Name": {Name: "a/b"}, "Min <= Max": {Min: 3, Max: 2}, "Slots": {Slots: -1}, "IdleTimeout": {IdleTimeout: -1},
			"SilenceLimit": {SilenceLimit: time.Second}, "once in each attempt": {},
		} {
			_, err := pool.Start(w.ctx, w.m, spec)
			w.wantError(err, nil, text)
		}
		for text, opts := range map[string]pool.Options{
			"negative": {RunLimit: -1}, "Window": {Window: pool.MaxWindow + 1}, "Speculate": {Speculate: true, AtMostOnce: true},
		} {
			_, err := square.With(opts).Submit(w.ctx, p, "a", 1)
			w.wantError(err, nil, text)
		}
		_, err := square.Submit(w.ctx, p, "", 1)
		w.wantError(err, nil, "a name is UTF-8")
		w.wantSquares(square, p, 3)
	})
}
