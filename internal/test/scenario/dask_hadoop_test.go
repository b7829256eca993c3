//go:build hadoop

package scenario_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
)

// startDaskClient returns a function that gives testdata/dask_client.py a line, and checks the answer unless want is empty.
func startDaskClient(t *testing.T, python string) (ask func(line, want string) string) {
	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, python, "testdata/dask_client.py")
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	scenario.Must(t, err)
	out, err := cmd.StdoutPipe()
	scenario.Must(t, err)
	scenario.Must(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // it is killed
	})
	answers := bufio.NewScanner(out)
	return func(line, want string) string {
		t.Helper()
		defer time.AfterFunc(scenario.Patience, cancel).Stop()
		fmt.Fprintln(in, line)
		if !answers.Scan() || want != "" && answers.Text() != want {
			t.Fatalf("the Python client answers %q with %q, want %q", line, answers.Text(), want)
		}
		return answers.Text()
	}
}

func (HadoopOnly) DaskScalesAndOutlastsCrashes(t *testing.T, env *scenario.Env) {
	t.Parallel()
	python, archive := hadoop.Dask(t)
	run := startExample(t, env, "dask", "start", "-env", archive, "-workers", "2")
	run.expect(0)
	dask := func(verb string, args ...string) string {
		t.Helper()
		return strings.TrimSpace(shellExpect(t, exampleCommand(t, env, "dask", append([]string{verb, run.app.String()}, args...)...), 0))
	}
	am := call.NewClient(run.app)
	defer am.Close()
	var status service.Status
	defer func() { t.Logf("the last status: %+v", status) }()
	ready := func(name string, replicas int) service.Status {
		t.Helper()
		scenario.Eventually(t, fmt.Sprint(replicas, " of ", name), func() bool {
			var err error
			status, err = service.NewClient(am).Status(scenario.Context(t), name)
			scenario.Must(t, err)
			return status.State == service.StateReady && status.Ready == replicas || status.State == service.StateCrashLoop
		})
		if status.Problem != "" {
			t.Fatal(status.Problem)
		}
		return status
	}

	ask := startDaskClient(t, python)
	scheduler, address := ready("scheduler", 1).Replicas[0], dask("address")
	if at, err := net.ResolveTCPAddr("tcp4", strings.TrimPrefix(address, "tcp://")); err != nil || !at.IP.IsLoopback() {
		t.Fatalf("the scheduler is at %s (%v), and must be on loopback", address, err)
	}
	ready("worker", 2)
	ask("connect "+address, "connected")
	ask("workers 2", "2")
	ask("compute", "328350")

	dask("scale", "4")
	ready("worker", 4)
	ask("workers 4", "4")
	ask("scatter", "4")
	dask("scale", "2")
	workers := ready("worker", 2)
	ask("gather", "40780")

	pids := ask("pids 2", "")
	gatedService{exampleRun: run, env: env}.crashMaster()
	dask("scale", "3") // which shows that the next master is at work
	after := ready("worker", 3)
	dask("scale", "2")
	ready("worker", 2)
	ask("pids 2", pids)
	ask("gather", "40780")
	if !slices.EqualFunc(workers.Replicas, after.Replicas[:2], func(a, b service.ReplicaStatus) bool { return a.Container == b.Container }) {
		t.Errorf("the workers were %v before the crash, and are %v", workers.Replicas, after.Replicas)
	}

	ask("close", "closed")
	env.KillContainer(t, scheduler.Container)
	scenario.Eventually(t, "another scheduler", func() bool { return ready("scheduler", 1).Replicas[0].Container != scheduler.Container })
	ask("connect "+dask("address"), "connected")
	ask("workers 2", "2")
	ask("compute", "328350")
	ask("close", "closed")

	dask("stop")
	report, err := run.app.Wait(scenario.Context(t))
	scenario.Must(t, err)
	scenario.Must(t, report.Err())
}
