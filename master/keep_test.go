package master_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/kept"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// A site is a cluster on virtual time, with one staging directory for several unmanaged applications.
type site struct {
	*testing.T
	cluster *yarntest.Cluster
	client  *rm.Client
	dir     string
}

func onSite(t *testing.T, body func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, dir: t.TempDir()}
		s.cluster = yarntest.New(t, yarntest.Options{InMemory: true, Run: func(_ context.Context, c *yarntest.Container) int {
			time.Sleep(time.Second)
			return strings.Count(c.Args()[0], "bad")
		}})
		var err error
		s.client, err = rm.New(s.cluster.Dialer())
		scenario.Must(t, err)
		defer s.client.Close()
		body(t, s)
	})
}

func (s *site) trySubmit(spec rm.Spec) (*rm.Application, error) {
	spec.Unmanaged, spec.StagingDir = true, "file://"+s.dir
	return s.client.Submit(s.Context(), spec)
}

func (s *site) open(spec rm.Spec) (*rm.Application, *master.Master) {
	s.Helper()
	app, err := s.trySubmit(spec)
	scenario.Must(s, err)
	d, err := app.Dialer(s.Context())
	scenario.Must(s, err)
	m, err := master.Open(s.Context(), master.Options{Dialer: d})
	scenario.Must(s, err)
	s.Cleanup(func() { _ = m.Close() })
	return app, m
}

// run has a task run a program, which fails if it is "bad", and returns how that ended.
func (s *site) run(m *master.Master, name, program string) master.Status {
	s.Helper()
	task, err := m.Start(s.Context(), master.Spec{
		Name: name, Request: scenario.Small(), Retry: master.Retry{Failures: 1},
		LaunchFunc: func(ctx context.Context, try master.Try) (launch.Command, error) {
			return launch.Exec(program), m.Task(name).SetResult(ctx, try.Number, []byte("of "+program))
		},
	})
	scenario.Must(s, err)
	<-task.Done()
	return task.Status()
}

func (s *site) wantLeft(app *rm.Application, want ...string) {
	s.Helper()
	var got []string
	entries, _ := os.ReadDir(filepath.Join(s.dir, app.String()))
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s has left %q, want %q", app, got, want)
	}
}

func (s *site) wantTries(app *rm.Application, want map[string]int) {
	s.Helper()
	h, err := s.client.AttachIn(app.ID(), "file://"+s.dir).History(s.Context())
	scenario.Must(s, err)
	got := map[string]int{}
	for _, task := range h.Tasks {
		got[task.Name] = len(task.Tries)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("tries of %s (-want +got):\n%s", app, diff)
	}
}

func (s *site) clean() []rm.Cleaned {
	s.Helper()
	cleaned, err := s.client.Clean(s.Context(), "file://"+s.dir)
	scenario.Must(s, err)
	return cleaned
}

func TestWhatIsKeptGoesOnceItHasExpired(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		ended := map[records.FinalStatus]*rm.Application{}
		for _, status := range []records.FinalStatus{records.FinalSucceeded, records.FinalFailed, records.FinalKilled} {
			app, m := s.open(rm.Spec{Keep: 6 * time.Minute})
			s.run(m, "a", "bad")
			if ended[status] = app; status == records.FinalKilled {
				scenario.Must(t, app.Kill(t.Context()))
			} else {
				scenario.Must(t, m.Finish(t.Context(), status, ""))
			}
		}
		live, m := s.open(rm.Spec{Keep: time.Second}) // whose submission cleans up after the one that was killed
		s.run(m, "a", "good")
		s.wantLeft(ended[records.FinalSucceeded], "kept")
		s.wantLeft(ended[records.FinalFailed], "changelog", "kept")
		s.wantLeft(ended[records.FinalKilled], "changelog", "kept")

		time.Sleep(5 * time.Minute)
		if cleaned := s.clean(); len(cleaned) > 0 {
			t.Errorf("before their time: %v", cleaned)
		}
		for _, app := range ended {
			s.wantTries(app, map[string]int{"a": 2})
		}
		time.Sleep(time.Minute)
		if cleaned := s.clean(); len(cleaned) != len(ended) {
			t.Errorf("after their time: %v", cleaned)
		}
		for _, app := range ended {
			s.wantLeft(app)
			if _, err := app.History(t.Context()); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the history of one that has expired: %v", err)
			}
		}
		s.wantTries(live, map[string]int{"a": 1})
		s.run(m, "b", "good")
	})
}

func TestCleaningAndResumingSpareWhatMayYetRun(t *testing.T) {
	gone := exec.Command("true")
	scenario.Must(t, gone.Run())
	onSite(t, func(t *testing.T, s *site) {
		files, err := dfs.New(s.cluster.Dialer())
		scenario.Must(t, err)
		defer files.Close()
		model, _ := s.open(rm.Spec{Keep: time.Hour})
		own, _, err := kept.Read(t.Context(), files, "file://"+filepath.Join(s.dir, model.String()))
		scenario.Must(t, err)

		killed, elsewhere, old := own, own, own
		killed.PID, elsewhere.PID, elsewhere.Host, old.Submitted = gone.Process.Pid, gone.Process.Pid, "far", time.Now().Add(-25*time.Hour)
		otherCluster := old
		otherCluster.Cluster, otherCluster.PID = "far:8032", gone.Process.Pid
		id := func(n int) records.ApplicationID { return records.ApplicationID{ClusterTimestamp: 1, ID: int32(n)} }
		for n, r := range []kept.Record{killed, old, own, elsewhere, otherCluster} {
			scenario.Must(t, r.Write(t.Context(), files, "file://"+filepath.Join(s.dir, id(n).String())))
		}
		scenario.Must(t, os.MkdirAll(filepath.Join(s.dir, id(9).String(), "without a record"), 0o700))

		if diff := cmp.Diff([]rm.Cleaned{{ID: id(0)}, {ID: id(1)}}, s.clean()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		for _, n := range []int{2, 3, 4, 9} {
			scenario.Must(t, changelog.Create(t.Context(), files, "file://"+filepath.Join(s.dir, id(n).String(), "changelog")))
			if _, err := s.trySubmit(rm.Spec{Resume: id(n)}); !errors.Is(err, rm.ErrNotEnded) {
				t.Errorf("resuming number %d: %v", n, err)
			}
		}
	})
}

func TestOneApplicationResumesWhatAnotherLeft(t *testing.T) {
	onSite(t, func(t *testing.T, s *site) {
		first, m := s.open(rm.Spec{Keep: time.Hour})
		done := s.run(m, "done", "good")
		s.run(m, "failed", "bad")
		scenario.Must(t, m.Put(t.Context(), "key", []byte("value")))
		scenario.Must(t, m.FS().WriteFile(t.Context(), m.StagingDir()+"/state/a%20b/file", []byte("large")))
		resume := rm.Spec{Keep: time.Hour, Resume: first.ID()}
		if _, err := s.trySubmit(resume); !errors.Is(err, rm.ErrNotEnded) {
			t.Errorf("while it lives: %v", err)
		}
		scenario.Must(t, m.Finish(t.Context(), records.FinalFailed, ""))
		_, err := first.Supervise(t.Context())
		scenario.Must(t, err)
		if _, err := s.trySubmit(rm.Spec{Resume: first.ID(), Queue: "absent"}); !errors.Is(err, rm.ErrRejected) {
			t.Errorf("in a queue that is not there: %v", err)
		}

		var racers sync.WaitGroup
		winners := make(chan *rm.Application, 4)
		for range cap(winners) {
			racers.Go(func() {
				if app, err := s.trySubmit(resume); err == nil {
					winners <- app
				} else if !errors.Is(err, rm.ErrResumed) {
					t.Errorf("one that came second: %v", err)
				}
			})
		}
		if racers.Wait(); len(winners) != 1 {
			t.Fatalf("%d applications have resumed it", len(winners))
		}
		second := <-winners
		d, err := second.Dialer(t.Context())
		scenario.Must(t, err)
		m, err = master.Open(t.Context(), master.Options{Dialer: d})
		scenario.Must(t, err)
		defer m.Close()

		if text, err := m.FS().ReadFile(t.Context(), m.StagingDir()+"/state/a%20b/file"); string(text) != "large" {
			t.Errorf("the file that goes with the log has %q: %v", text, err)
		}
		value, _ := m.Get("key")
		if again := s.run(m, "done", "other"); again.Container.ID != done.Container.ID || string(m.Task("done").Result()) != "of good" || string(value) != "value" {
			t.Errorf("the task that had succeeded is %+v with the result %q, and the value is %q", again, m.Task("done").Result(), value)
		}
		if again := s.run(m, "failed", "bad"); again.Try != 2 || again.Container.ID.Attempt.Application != second.ID() {
			t.Errorf("the task that had failed is %+v", again)
		}
		scenario.Must(t, m.Finish(t.Context(), records.FinalSucceeded, ""))
		s.wantLeft(second, "kept")
		s.wantTries(first, map[string]int{"done": 1, "failed": 2})
		if _, err := s.trySubmit(rm.Spec{Resume: second.ID()}); err == nil || !strings.Contains(err.Error(), "has succeeded") {
			t.Errorf("after a success: %v", err)
		}
	})
}
