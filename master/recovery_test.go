package master_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

func TestRecoveryReport(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		done, dies, lives := spec("done", "0"), spec("dies", "hang"), spec("lives", "hang")
		w.succeeds(w.start(m, done))
		victim := w.running(w.start(m, dies), 1)
		w.running(w.start(m, lives), 1)

		w.must(m.Close())
		w.must(w.cluster.KillContainer(victim.ID))
		w.await("the ResourceManager to have the exit", func() bool { return !slices.Contains(w.app().Running, victim.ID) })
		m = w.restart(m)
		report, err := m.Recovery(w.ctx)
		w.must(err)
		if len(report.Adopted) != 1 || report.Adopted[0].Task != "lives" || len(report.Awaited)+len(report.Released) != 0 ||
			len(report.Ended) != 1 || report.Ended[0].Task != "dies" || report.Ended[0].Exit.Code != 137 {
			t.Errorf("report = %+v", report)
		}

		w.succeeds(w.start(m, done))
		_, err = w.start(m, dies).Wait(w.ctx)
		w.fails(err, master.ErrFailed, "killed by a signal (code 137)")
		w.must(w.start(m, lives).Stop(w.ctx))
		w.ran(map[string][]int{"done": {1}, "dies": {1}, "lives": {1}})
		w.idle()
	})
}

func TestUnclaimedTaskIsNotRetried(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("t", "hang", "0")
		id := w.running(w.start(m, s), 1).ID

		m = w.restart(m)
		w.must(w.cluster.Preempt(id))
		time.Sleep(time.Minute)
		if got := m.Tasks()[0].Status(); got.State != master.Pending || !got.Unclaimed || got.Interruptions != 1 {
			t.Errorf("status = %+v", got)
		}
		w.ran(map[string][]int{"t": {1}})

		w.succeeds(w.start(w.restart(m), s))
		w.ran(map[string][]int{"t": {1, 2}})
	})
}

func TestRetryCountsLastAcrossAttempts(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("t", "1")
		s.Retry = master.Retry{Failures: 2, Backoff: 20 * time.Second}
		for failures := 1; failures <= 2; failures++ {
			task := w.start(m, s)
			w.await("a failure", func() bool { return task.Status().Failures == failures })
			m = w.restart(m)
		}
		_, err := w.start(m, s).Wait(w.ctx)
		w.fails(err, master.ErrFailed, "try 3")
		w.ran(map[string][]int{"t": {1, 2, 3}})
	})
}

func TestNextAttemptSeesAStopThrough(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		task := w.start(m, spec("t", "hang"))
		w.running(task, 1)
		unblock := w.cluster.Intercept(func(ctx context.Context, call yarntest.Call) error {
			if call.Method != "stopContainers" {
				return nil
			}
			<-ctx.Done()
			return yarntest.ErrDrop
		})
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		w.fails(task.Stop(ctx), context.DeadlineExceeded, "")
		w.must(m.Close())
		unblock()

		_, err := w.restart(m).Task("t").Wait(w.ctx)
		w.fails(err, master.ErrStopped, "")
		w.idle()
	})
}

func TestValuesLastAcrossAttempts(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		w.must(m.Put(w.ctx, "replicas", []byte("3")))
		w.must(m.Put(w.ctx, "gone", nil))
		w.must(m.Delete(w.ctx, "gone"))
		w.fails(m.Put(w.ctx, "big", make([]byte, changelog.MaxValueLen+1)), changelog.ErrTooLarge, `"big"`)

		m = w.restart(m)
		value, _ := m.Get("replicas")
		w.equal("value", string(value), "3")
		_, found := m.Get("gone")
		w.equal("a deleted key is found", found, false)
	})
}

func TestWithoutALogSurvivorsAreStopped(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		id := w.running(w.start(m, spec("t", "hang")), 1).ID
		w.options.NoChangeLog = true
		m = w.restart(m)
		report, err := m.Recovery(w.ctx)
		w.must(err)
		w.equal("released", report.Released, []records.ContainerID{id})
		w.idle()
		w.succeeds(w.start(m, spec("t", "0")))
	})
}

func TestMissingLogFailsOpen(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		w.must(m.FS().RemoveAll(w.ctx, m.StagingDir()+"/changelog"))
		w.must(m.Close())
		_, err := master.Open(w.ctx, w.nextAttempt())
		w.fails(err, changelog.ErrNotFound, m.StagingDir())
	})
}

func TestLongOutageEndsTheAttempt(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		id := w.running(w.start(m, spec("old", "hang")), 1).ID
		w.diskDown.Store(true)
		_, err := w.start(m, spec("new", "0")).Wait(w.ctx)
		w.fails(err, changelog.ErrUnavailable, errDiskDown.Error())
		w.ran(map[string][]int{"old": {1}})

		w.diskDown.Store(false)
		w.equal("adopted container", w.running(w.restart(m).Task("old"), 1).ID, id)
	})
}

var errDiskDown = errors.New("the disk is down")

func (w *world) diskHook(_ context.Context, _ storetest.Op, do func() error) error {
	if w.diskDown.Load() {
		return errDiskDown
	}
	if w.diskSlow.Load() {
		time.Sleep(time.Second)
	}
	return do()
}

func TestHowRunEnds(t *testing.T) {
	boom := errors.New("boom")
	for name, tt := range map[string]struct {
		end    func(cancel context.CancelFunc) error
		err    error
		status records.FinalStatus
	}{
		"nil":     {func(context.CancelFunc) error { return nil }, nil, records.FinalSucceeded},
		"error":   {func(context.CancelFunc) error { return boom }, boom, records.FinalFailed},
		"restart": {func(context.CancelFunc) error { return master.ErrRestart }, master.ErrRestart, records.FinalUndefined},
		"cancel":  {func(cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled, records.FinalUndefined},
		"panic":   {func(context.CancelFunc) error { panic(boom) }, boom, records.FinalUndefined},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world, m *master.Master) {
				w.running(w.start(m, spec("t", "hang")), 1)
				w.must(m.Close())

				ctx, cancel := context.WithCancel(w.ctx)
				defer cancel()
				err := recovered(func() error {
					return master.Run(ctx, w.nextAttempt(), func(context.Context, *master.Master) error { return tt.end(cancel) })
				})
				if !errors.Is(err, tt.err) {
					w.t.Errorf("Run = %v, want %v", err, tt.err)
				}
				w.equal("status", w.app().Status, tt.status)
				w.equal("diagnostics tell the error", strings.Contains(w.app().Diagnostics, "boom"), name == "error")
				kept, err := filepath.Glob(filepath.Join(w.staging, "application_*"))
				w.must(err)
				w.equal("files are kept", len(kept) > 0, tt.status == records.FinalUndefined)
				if tt.status == records.FinalUndefined {
					w.running(w.restart(m).Task("t"), 1)
				}
			})
		})
	}
}

func TestJobMayFinishByItself(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		w.must(m.Close())
		w.must(master.Run(w.ctx, w.nextAttempt(), func(ctx context.Context, m *master.Master) error {
			return m.Finish(ctx, records.FinalKilled, "on request")
		}))
		w.equal("status", w.app().Status, records.FinalKilled)
	})
}

func TestFinishBesideTheJob(t *testing.T) {
	for name, wait := range map[string]func(context.Context, *master.Task) error{
		"that waits for a task":      func(ctx context.Context, task *master.Task) error { return master.WaitAll(ctx, task) },
		"that waits for its context": func(ctx context.Context, _ *master.Task) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world, m *master.Master) {
				w.must(m.Close())
				w.cluster.Intercept(func(ctx context.Context, call yarntest.Call) error {
					if call.Method == "finishApplicationMaster" && !call.After {
						time.Sleep(time.Second)
					}
					return ctx.Err()
				})
				finished := make(chan error, 1)
				w.check(master.Run(w.ctx, w.nextAttempt(), func(ctx context.Context, m *master.Master) error {
					task := w.start(m, spec("t", "hang"))
					go func() { finished <- m.Finish(w.ctx, records.FinalKilled, "on request") }()
					return wait(ctx, task)
				}))
				w.check(<-finished)
				w.equal("status", w.app().Status, records.FinalKilled)
			})
		})
	}
}

// A retry that falls due as the attempt ends must not be logged as refused.
func TestEndOfTheAttemptRefusesNoTask(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("t", "1", "0")
		s.Retry = master.Retry{Failures: 1, Backoff: 30 * time.Second}
		task := w.start(m, s)
		w.await("the failure", func() bool { return task.Status().Failures == 1 })
		w.logSlow.Store(true)
		mend := w.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method != "allocate" {
				return nil
			}
			return &rpc.RemoteError{Class: "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException"}
		})
		<-m.Done()
		w.fails(m.Err(), amrm.ErrShutdown, "attempt 1 ended")
		mend()
		w.succeeds(w.start(w.restart(m), s))
	})
}

func recovered(f func() error) (err error) {
	defer func() {
		if p, ok := recover().(error); ok {
			err = p
		}
	}()
	return f()
}

func TestFencedMasterLaunchesNothing(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		w.must(m.Close())
		err := master.Run(w.ctx, w.nextAttempt(), func(ctx context.Context, m *master.Master) error {
			successor, err := changelog.Open(ctx, m.FS(), m.StagingDir()+"/changelog", changelog.Options{Attempt: 3})
			w.must(err)
			w.must(successor.Close())
			w.start(m, spec("t", "0"))
			<-ctx.Done()
			return nil
		})
		w.fails(err, changelog.ErrFenced, "attempt 2 ended")
		w.equal("status", w.app().Status, records.FinalUndefined)
		w.ran(nil)
	})
}

func TestRefusalKeepsItsKindAcrossAttempts(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("t", "0")
		s.Request.Label = "ssd"
		for range 2 {
			_, err := w.start(m, s).Wait(w.ctx)
			w.fails(err, master.ErrRefused, "task t refused")
			w.fails(err, errors.ErrUnsupported, "yarn.node-labels.enabled")
			m = w.restart(m)
		}
	})
}
