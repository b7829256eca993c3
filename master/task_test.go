package master_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

func TestBadSpecsAreRefused(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		for want, spoil := range map[string]func(*master.Spec){
			"Name is empty":         func(s *master.Spec) { s.Name = "" },
			"limit is 1024":         func(s *master.Spec) { s.Version = strings.Repeat("v", 1025) },
			"UTF-8":                 func(s *master.Spec) { s.Name = "\xff" },
			"exactly one of Launch": func(s *master.Spec) { s.Launch = launch.Command{} },
			"HOME":                  func(s *master.Spec) { s.Launch = s.Launch.WithEnv("HOME", "/") },
			"Failures is negative":  func(s *master.Spec) { s.Retry.Failures = -1 },
			"8192":                  func(s *master.Spec) { s.Request.Resource.MemoryMB = 1 << 20 },
		} {
			s := spec("bad", "0")
			spoil(&s)
			if task, err := m.Start(w.ctx, s); task != nil || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Start = %v, %v; want an error with %q", task, err, want)
			}
		}
		w.equal("tasks", len(m.Tasks()), 0)
		w.succeeds(w.start(m, spec("bad", "0")))
	})
}

func TestFailuresAreRetriedUnderThePolicy(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		mended, hopeless := spec("mended", "3", "3", "0"), spec("hopeless", "7")
		mended.Retry.Failures, hopeless.Retry.Failures = 5, 2
		began := time.Now()
		tasks := []*master.Task{w.start(m, mended), w.start(m, hopeless), w.start(m, spec("once", "9", "0"))}

		err := master.WaitAll(w.ctx, tasks...)
		for _, want := range []string{"task hopeless failed: try 3: failed (code 7)", "task once failed: try 1", "logs: http://"} {
			w.fails(err, master.ErrFailed, want)
		}
		w.ran(map[string][]int{"mended": {1, 2, 3}, "hopeless": {1, 2, 3}, "once": {1}})
		w.equal("failures of the mended task", tasks[0].Status().Failures, 2)
		if took := time.Since(began); took < 2250*time.Millisecond {
			t.Errorf("three tries took %v on the virtual clock, so they did not back off", took)
		}
	})
}

func TestInterruptionsAreRepeatedButBounded(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("victim", "hang")
		s.Retry.Interruptions = 2
		task := w.start(m, s)
		for try := 1; try <= 3; try++ {
			w.must(w.cluster.Preempt(w.running(task, try).ID))
		}
		exit, err := task.Wait(w.ctx)
		w.fails(err, master.ErrFailed, "interrupted 3 times")
		w.equal("reason", exit.Reason, records.ExitPreempted)
		w.equal("failures", task.Status().Failures, 0)
	})
}

func TestAtMostOnce(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := w.away("once", "hang")
		s.AtMostOnce, s.Launch = true, launch.Command{}
		s.LaunchFunc = func(ctx context.Context, try master.Try) (launch.Command, error) {
			if try.Number == 1 { // the grant is lost before anything runs
				w.check(w.cluster.ExpireGrant(try.Container.ID))
				<-ctx.Done()
			}
			return script("hang"), nil
		}
		task := w.start(m, s)
		w.must(w.cluster.LoseNode(w.running(task, 2).Node))
		exit, err := task.Wait(w.ctx)
		w.fails(err, master.ErrFailed, "at most once")
		w.equal("reason", exit.Reason, records.ExitLost)
		w.ran(map[string][]int{"once": {2}})
	})
}

func TestLaunchFuncErrorIsTheTasksFailure(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		exit, err := w.start(m, master.Spec{Name: "t", Request: small, LaunchFunc: func(context.Context, master.Try) (launch.Command, error) {
			return launch.Command{}, errors.New("no such model")
		}}).Wait(w.ctx)
		w.fails(err, master.ErrFailed, "no such model")
		w.equal("reason", exit.Reason, records.ExitBadLaunch)
		w.idle()
	})
}

func TestRequestTimesOut(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := absent("t")
		s.Request.Timeout = time.Minute
		task := w.start(m, s)
		time.Sleep(30 * time.Second)
		if status := task.Status(); status.Waiting != 30*time.Second || status.WaitReason != amrm.HostAbsent {
			t.Errorf("waiting for %v because %v", status.Waiting, status.WaitReason)
		}
		_, err := task.Wait(w.ctx)
		w.fails(err, master.ErrTimedOut, "task t timed out")
		w.idle()
	})
}

func TestStopAtEveryStage(t *testing.T) {
	stop := func(w *world, task *master.Task, ran map[string][]int) records.Exit {
		w.must(task.Stop(w.ctx))
		w.must(task.Stop(w.ctx))
		exit, err := task.Wait(w.ctx)
		w.fails(err, master.ErrStopped, "task t stopped")
		w.idle()
		w.ran(ran)
		return exit
	}
	for name, body := range map[string]func(*world, *master.Master){
		"pending": func(w *world, m *master.Master) {
			stop(w, w.start(m, absent("t")), nil)
		},
		"building": func(w *world, m *master.Master) {
			task := w.start(m, master.Spec{Name: "t", Request: small, LaunchFunc: func(ctx context.Context, _ master.Try) (launch.Command, error) {
				<-ctx.Done()
				return script("0"), nil
			}})
			w.await("the launch", func() bool { return task.Status().State == master.Launching })
			stop(w, task, nil)
		},
		"starting": func(w *world, m *master.Master) {
			w.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
				if call.Method == "startContainers" && !call.After {
					time.Sleep(5 * time.Second)
				}
				return nil
			})
			task := w.start(m, spec("t", "hang"))
			time.Sleep(2 * time.Second)
			w.equal("state", task.Status().State, master.Launching)
			w.must(task.Stop(w.ctx))
			w.equal("code", task.Status().Exit.Code, -105)
			w.idle()
		},
		"running": func(w *world, m *master.Master) {
			task := w.start(m, spec("t", "hang"))
			w.running(task, 1)
			w.equal("reason", stop(w, task, map[string][]int{"t": {1}}).Reason, records.ExitStopped)
		},
		"gracefully": func(w *world, m *master.Master) {
			s := spec("t", "tidy")
			s.Grace = time.Minute
			task := w.start(m, s)
			w.running(task, 1)
			w.equal("code", stop(w, task, map[string][]int{"t": {1}}).Code, tidyCode)
		},
		"on a silent node": func(w *world, m *master.Master) {
			task := w.start(m, w.away("t", "hang"))
			w.must(w.cluster.Node(w.running(task, 1).Node).Close())
			w.equal("reason", stop(w, task, map[string][]int{"t": {1}}).Reason, records.ExitStopped)
		},
		"backing off": func(w *world, m *master.Master) {
			s := spec("t", "1")
			s.Retry = master.Retry{Failures: 1, Backoff: 10 * time.Second}
			task := w.start(m, s)
			w.await("the failure", func() bool { return task.Status().Failures == 1 })
			stop(w, task, map[string][]int{"t": {1}})
			time.Sleep(time.Minute)
			w.ran(map[string][]int{"t": {1}})
		},
	} {
		t.Run(name, func(t *testing.T) { inWorld(t, body) })
	}
}

func TestNamesAndForget(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		task := w.start(m, spec("t", "hang"))
		w.running(task, 1)
		w.equal("the task of a known name", w.start(m, spec("t", "0")) == task, true)

		next := spec("t", "0")
		next.Version = "2"
		old, err := m.Start(w.ctx, next)
		w.fails(err, master.ErrSpecChanged, `not "2"`)
		w.fails(old.Forget(w.ctx), master.ErrNotEnded, "forget task t")
		w.must(old.Stop(w.ctx))
		w.must(old.Forget(w.ctx))
		w.succeeds(w.start(m, next))
		w.must(old.Forget(w.ctx)) // must not touch its namesake

		w.equal("version in the next attempt", w.restart(m).Task("t").Version(), "2")
		w.ran(map[string][]int{"t": {1, 1}})
	})
}

func TestWaitAny(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		slow, quick := w.start(m, spec("slow", "hang")), w.start(m, spec("quick", "4"))
		for range 2 { // before its end, and after
			first, err := master.WaitAny(w.ctx, slow, quick)
			w.fails(err, master.ErrFailed, "code 4")
			w.equal("first", first.Name(), "quick")
		}
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		_, err := master.WaitAny(ctx, slow)
		w.fails(err, context.DeadlineExceeded, "")

		w.must(m.Close())
		_, err = slow.Wait(w.ctx)
		w.fails(err, rpc.ErrClosed, "")
	})
}

func TestEventsTellATasksLife(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		task := w.start(m, spec("t", "hang", "slow"))
		story := make(chan []string)
		go func() {
			var seen []string
			for ev := range m.Events(w.ctx) {
				switch ev := ev.(type) {
				case master.TaskChanged:
					seen = append(seen, fmt.Sprint(ev.Status.State, " ", ev.Status.Try))
				case master.PreemptionNotice:
					seen = append(seen, fmt.Sprint("notice ", ev.Try))
				}
				time.Sleep(5 * time.Minute) // a slow reader delays nothing, and loses nothing
			}
			story <- seen
		}()
		synctest.Wait()
		id := w.running(task, 1).ID
		for range 2 {
			w.must(w.cluster.WarnPreemption(id))
			time.Sleep(5 * time.Second)
		}
		w.must(w.cluster.Preempt(id))
		w.succeeds(task)
		w.must(m.Close())
		w.equal("events", <-story, []string{
			"pending 0", "launching 1", "running 1", "notice 1", "pending 1", "launching 2", "running 2", "ended 2",
		})
	})
}

func TestControlOfARunningTry(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		task := w.start(m, spec("t", "hang"))
		w.fails(task.Resize(w.ctx, small.Resource), master.ErrNotRunning, "resize task t")
		node := w.cluster.Node(w.running(task, 1).Node)
		before := node.Usage().Used.MemoryMB

		w.must(task.Resize(w.ctx, records.Resource{MemoryMB: 3072, VCores: 1}))
		w.equal("size", task.Status().Container.Resource.MemoryMB, int64(3072))
		w.equal("growth on the node", node.Usage().Used.MemoryMB-before, int64(2048))
		if err := task.Resize(w.ctx, records.Resource{MemoryMB: 1 << 20, VCores: 1}); err == nil {
			t.Error("a container grew past the cluster's maximum")
		}

		w.must(task.Reinitialize(w.ctx, script("0"), true))
		w.succeeds(task)
		w.ran(map[string][]int{"t": {1, 1}})
	})
}
