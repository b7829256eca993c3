package call_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

func TestOnlyASuccessfulTryHasAResult(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		w.must(call.AcceptResults(w.ctx, m))
		task := w.start(m, "a")
		first := w.try()
		w.must(call.Return(w.ctx, first.client, "of the first"))
		if err := call.Return(w.ctx, first.client, strings.Repeat("x", master.MaxTaskResult)); !errors.Is(err, rpc.ErrTooLarge) {
			w.Errorf("a large result: %v", err)
		}
		w.wantError(call.Return(w.ctx, w.client, 1), "only a task")
		if task.Result() != nil {
			w.Errorf("a running task has the result %s", task.Result())
		}
		w.must(w.cluster.Preempt(first.ID))

		w.try()
		if err := call.Return(w.ctx, first.client, "too late"); !errors.Is(err, call.ErrReplaced) {
			w.Errorf("a replaced try's result: %v", err)
		}
		w.tell(w.succeed)
		_, err := call.Result[string](w.ctx, task)
		w.wantError(err, "without returning a result")
	})
}

func TestAResultOutlastsTheMasterUntilItsTaskIsForgotten(t *testing.T) {
	inWorld(t, func(w *world) {
		m := w.master()
		w.must(call.AcceptResults(w.ctx, m))
		w.start(m, "a")
		try := w.try()
		w.must(call.Return(w.ctx, try.client, []int{4, 2}))
		w.tell(w.restart)
		w.tell(w.succeed)

		m = w.master()
		task := w.start(m, "a")
		if got, err := call.Result[[]int](w.ctx, task); err != nil || len(got) != 2 || got[0] != 4 {
			w.Errorf("got %v, %v", got, err)
		}
		_, err := call.Result[string](w.ctx, task)
		w.wantError(err, "decode the result of task a")
		w.must(task.Forget(w.ctx))
		if size := m.Stats().StateSize; size != 0 {
			w.Errorf("the state still has %d bytes", size)
		}
	})
}

func TestTheClientGetsTheResultOfTheAttemptThatFinished(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(w.master().SetResult([]byte("of an attempt that did not finish")))
		w.tell(w.restart)
		m := w.master()
		w.must(m.SetResult([]byte("the answer")))
		if _, err := w.app.Result(w.ctx); !errors.Is(err, rm.ErrNotEnded) {
			w.Errorf("before the end: %v", err)
		}
		w.must(m.Finish(w.ctx, records.FinalFailed, "why"))
		if err := m.SetResult(nil); !errors.Is(err, rpc.ErrClosed) {
			w.Errorf("after the end: %v", err)
		}
		dir := strings.TrimPrefix(m.Dialer().Getenv("YARNAM_STAGING_DIR"), "file://")
		if left, _ := filepath.Glob(dir + "/*"); len(left) != 1 {
			w.Errorf("the finish has left %v", left)
		}
		_, err := w.app.Wait(w.ctx)
		w.must(err)
		if got, err := w.app.Result(w.ctx); err != nil || string(got) != "the answer" {
			w.Errorf("Result gives %q, %v", got, err)
		}
		if report, err := w.app.Supervise(w.ctx); err != nil || string(report.Result) != "the answer" || report.Diagnostics != "why" {
			w.Errorf("Supervise gives %+v, %v", report, err)
		}
		if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
			w.Errorf("the directory is left: %v", err)
		}
	})
}
