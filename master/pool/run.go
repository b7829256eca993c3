package pool

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// stuckAfter is how long a try has to return once its context has ended.
const stuckAfter = 5 * time.Second

// A run is a try that has a slot. The session's lock guards its last two fields.
type run struct {
	core.Try
	began  time.Time
	cancel context.CancelCauseFunc

	timer   *time.Timer // for its limit, or for its return once it is aborted
	aborted error       // ErrOverTime or ErrCanceled
}

// begin starts a try. The caller holds the lock, as for abort and finish.
func (s *session) begin(t core.Try) {
	info := s.here
	info.Name, info.Index, info.Number = t.Name, t.Index, t.Try
	ctx, cancel := context.WithCancelCause(context.WithValue(s.ctx, tryKey{}, &info))
	r := &run{Try: t, began: time.Now(), cancel: cancel}
	s.running[t.Ref] = r
	s.slots.Add(1)
	if t.RunLimit > 0 {
		r.timer = time.AfterFunc(t.RunLimit, func() { s.update(func() { s.abort(r, ErrOverTime) }) })
	}
	go s.call(ctx, r)
}

// call runs the try's function, and takes its result however it ends.
func (s *session) call(ctx context.Context, r *run) {
	result := core.Result{Outcome: core.Failed, Error: "the function ended its goroutine without returning"}
	defer func() {
		if value := recover(); value != nil {
			result = failure(fmt.Errorf("panic: %v\n\n%s", value, debug.Stack()))
		}
		s.update(func() { s.finish(r, result) })
	}()
	run := s.runners[r.Func]
	if run == nil {
		result.Outcome, result.Error = core.NoFunction, fmt.Sprintf("the worker has no function %q: list it in Worker.Funcs", r.Func)
		return
	}
	value, err := run(ctx, r.Arg)
	if err != nil {
		result = failure(err)
	} else {
		result = core.Result{}
	}
	result.Value = value
}

// abort ends a try's context. If the function ignores that, the try ends without it.
func (s *session) abort(r *run, cause error) {
	if s.running[r.Ref] != r || r.aborted != nil {
		return
	}
	r.aborted = cause
	r.cancel(cause)
	r.stopTimer()
	r.timer = time.AfterFunc(stuckAfter, func() {
		s.update(func() {
			if s.running[r.Ref] == r {
				s.core.SetStuck()
				s.finish(r, core.Result{})
			}
		})
	})
}

func (r *run) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
	}
}

// finish frees a try's slot. Work that was cut short is never a success, and it is no result at
// all if that was because the worker is ending.
func (s *session) finish(r *run, result core.Result) {
	if s.running[r.Ref] != r {
		return
	}
	delete(s.running, r.Ref)
	r.stopTimer()
	r.cancel(nil)
	s.slots.Done()
	switch {
	case s.ctx.Err() != nil:
		return
	case errors.Is(r.aborted, ErrOverTime):
		result.Outcome, result.Error = core.OverTime, fmt.Sprint("its limit is ", r.RunLimit)
		if r.Func != execName { // whose output may tell where it hung
			result.Value = nil
		}
	case r.aborted != nil:
		result = core.Result{Outcome: core.Canceled}
	}
	result.Index, result.Try, result.Digest = r.Index, r.Ref.Try, r.Digest
	s.core.End(core.EndedTry{Set: r.Set, Result: result, Took: time.Since(r.began)})
}
