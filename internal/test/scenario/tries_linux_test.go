package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// The task's file is a named pipe, so its node fetches it for as long as the test likes.
func (SharedOnce) RunLimitCountsFromTheProcessAndNotFromTheFetch(t *testing.T, env *scenario.Env) {
	m, j := openMaster(t, env, rm.Spec{}), newJournal(t)
	pipe := filepath.Join(t.TempDir(), "slow")
	scenario.Must(t, syscall.Mkfifo(pipe, 0o600))
	info, err := os.Stat(pipe)
	scenario.Must(t, err)
	const limit = 6 * time.Second // a busy node says that a process runs seconds before it does
	task := startTask(t, m, master.Spec{
		Name: "slow", Request: smallTask, RunLimit: limit, Grace: time.Minute,
		Launch: j.shell(`trap 'exit 0' TERM; note ran; idle`).WithFile("slow", records.LocalResource{URL: "file://" + pipe, ModTime: info.ModTime()}),
	})
	var feed *os.File
	scenario.Eventually(t, "the node to open the file", func() bool {
		feed, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // The test has made it.
		return err == nil
	})
	scenario.Eventually(t, "the task to be fetching", func() bool { return task.Status().Fetching })
	time.Sleep(limit + 2*time.Second)
	if s := task.Status(); !s.Fetching || !s.Began.IsZero() || j.read() != "" {
		t.Errorf("while its file is fetched the task is %+v", s)
	}

	fetched := time.Now()
	scenario.Must(t, feed.Close())
	exit, err := task.Wait(scenario.Context(t))
	if s := task.Status(); err == nil || exit.Reason != records.ExitOverTime || s.Failures != 1 || s.Began.Before(fetched) || s.Exited.Sub(s.Began) < limit {
		t.Errorf("fetched at %v, it ended with %v as %+v", fetched, err, s)
	}
	j.await("ran")
}

func (SharedOnce) FailedTryIsAFailureWhateverItExitsWith(t *testing.T, env *scenario.Env) {
	m, j, ctx := openMaster(t, env, rm.Spec{}), newJournal(t), scenario.Context(t)
	task := startTask(t, m, master.Spec{
		Name: "deaf", Request: smallTask, Grace: time.Minute, Launch: j.shell(`trap 'note saved; exit 0' TERM; note ready; idle`),
	})
	j.await("ready")
	scenario.Eventually(t, "its beginning to be seen", func() bool { return !task.Status().Began.IsZero() })
	scenario.Must(t, task.Fail(ctx, 1, "it does not answer"))
	exit, err := task.Wait(ctx)
	if err == nil || exit.Reason != records.ExitFailedByMaster || !strings.Contains(err.Error(), "it does not answer") || task.Status().Failures != 1 {
		t.Errorf("got %v, %v", exit, err)
	}
	j.await("ready", "saved")
}

// The old process ends the container if it exits within the node's quarter of a second, and is replaced otherwise.
func (SharedOnce) ExitOfATaskRestartedByItsHandleIsNoSuccess(t *testing.T, env *scenario.Env) {
	m, j, ctx := openMaster(t, env, rm.Spec{}), newJournal(t), scenario.Context(t)
	task := startTask(t, m, master.Spec{
		Name: "old", Request: smallTask, AtMostOnce: true,
		Launch: j.shell(`if [ -e ran ]; then note new; exit 0; fi; touch ran; trap 'exit 0' TERM; note old; idle`),
	})
	j.await("old")
	awaitTry(t, task)
	h, err := task.Handle()
	scenario.Must(t, err)
	scenario.Must(t, h.Restart(ctx))
	exit, err := task.Wait(ctx)
	if ran := j.read() == "old\nnew\n"; exit.Success() != ran || !ran && exit.Reason != records.ExitStopped {
		t.Errorf("got %v, %v, with the journal %q", exit, err, j.read())
	}
}
