// Package amcrash runs a job whose ApplicationMaster crashes, on a real cluster. It shows that a file system
// serves a whole job: the client stages, nodes fetch, the AM logs and stages, a second attempt takes the log
// over, and a task reads and writes. Package program tells what the job does.
package amcrash

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// Package is the job's main package. Pass it to [hadoop.Build] before [hadoop.Use], so that others do not wait
// for the compiler.
const Package = "internal/test/amcrash/am"

// Run submits the job as the user of d, kills its AM while tasks run, and fails the test unless the second
// attempt succeeds with each task run once. spec is as for [Start].
func Run(ctx context.Context, t *testing.T, c *hadoop.Cluster, d *rpc.Dialer, spec rm.Spec) {
	t.Helper()
	Start(ctx, t, c, d, spec).CrashAndFinish(ctx, t)
}

// A Job is a run of the program, for a test that takes the steps of [Run] itself.
type Job struct {
	App *rm.Application
	dir string
}

// Start submits the job, and waits until its early tasks run. spec may be empty. Its Program, if any, is a
// binary that calls program.Main, and its Args are at most the first attempt's outage limit.
func Start(ctx context.Context, t *testing.T, c *hadoop.Cluster, d *rpc.Dialer, spec rm.Spec) *Job {
	t.Helper()
	client, err := rm.New(d)
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	j := &Job{dir: t.TempDir()}
	if spec.Program == "" {
		spec.Program = hadoop.Build(t, Package)
	}
	spec.Args = append([]string{j.dir}, spec.Args...)
	j.App, err = client.Submit(ctx, spec)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("standard error of the containers: %q", c.AppLogs(t, j.App.String(), "stderr"))
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			defer cancel()
			_ = j.App.Kill(ctx)
		}
	})
	j.await(ctx, t, "the early tasks", func(rm.Report) bool {
		return j.Read("early-0.ran") != "" && j.Read("early-1.ran") != "" && j.Read("early-2.ran") != ""
	})
	// Before that, the RM would kill them with their AM. Only its log tells any user.
	running := regexp.MustCompile(strings.TrimPrefix(j.App.String(), "application") + `_01_\d+ Container Transitioned from ACQUIRED to RUNNING`)
	j.await(ctx, t, "the RM to know that the AM and the three tasks run", func(rm.Report) bool {
		return len(running.FindAllString(c.Log(t, c.ActiveRM(t)), -1)) >= 4
	})
	return j
}

// CrashAndFinish is the part of [Run] that follows [Start].
func (j *Job) CrashAndFinish(ctx context.Context, t *testing.T) {
	t.Helper()
	// The next attempt must find this exit in the log, and adopt the other two tasks.
	j.Touch(t, "go-early-0")
	j.await(ctx, t, "a task's exit to be logged", func(rm.Report) bool { return j.Read("early-0.ended") != "" })
	j.Touch(t, "crash-1")
	j.WantSurvivors(ctx, t, "early-1", "early-2")
	j.Proceed(t)
	j.WantSuccess(ctx, t, 2)
}

// await polls until a condition holds, and fails the test if the job ends first.
func (j *Job) await(ctx context.Context, t *testing.T, what string, done func(rm.Report) bool) {
	t.Helper()
	for {
		report, err := j.App.Report(ctx)
		switch {
		case err != nil:
			t.Fatalf("waiting for %s: %v", what, err)
		case report.State.Ended():
			t.Fatalf("waiting for %s, the job ended as %v: %s", what, report.State, report.Diagnostics)
		case done(report):
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Read returns what a file of the job holds so far.
func (j *Job) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.dir, name))
	return string(data)
}

// Touch creates a file of the job.
func (j *Job) Touch(t *testing.T, name string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(j.dir, name), nil, 0o600))
}

// Proceed lets the early tasks end. The AM then has exits to commit, files to write and tasks to launch.
func (j *Job) Proceed(t *testing.T) {
	t.Helper()
	j.Touch(t, "go")
}

// WantSuccess waits for the job to succeed in the given attempt, with each task run once.
func (j *Job) WantSuccess(ctx context.Context, t *testing.T, attempt int) {
	t.Helper()
	report, err := j.App.Wait(ctx)
	check(t, err)
	check(t, report.Err())
	if report.Attempt != attempt {
		t.Errorf("the job took %d attempts, want %d; the first ended with %q", report.Attempt, attempt, j.Read("error-1"))
	}
	for _, wave := range []string{"early", "late"} {
		for i := range 3 {
			if runs := strings.Count(j.Read(fmt.Sprint(wave, "-", i, ".ran")), "\n"); runs != 1 {
				t.Errorf("task %s-%d ran %d times", wave, i, runs)
			}
		}
	}
}

// WantSurvivors waits for the second attempt, and checks that the processes of some tasks still run.
func (j *Job) WantSurvivors(ctx context.Context, t *testing.T, tasks ...string) {
	t.Helper()
	j.await(ctx, t, "the next attempt", func(r rm.Report) bool { return r.Attempt == 2 && r.State == rm.Running })
	for _, name := range tasks {
		pid, err := strconv.Atoi(strings.TrimSpace(j.Read(name + ".ran")))
		check(t, err)
		process, err := os.FindProcess(pid)
		check(t, err)
		if err := process.Signal(syscall.Signal(0)); err != nil { // signal 0 only looks
			t.Errorf("task %s has not survived: %v", name, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
