package scenario_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// exampleCommand returns a run of a program in examples/, as a client of the cluster.
func exampleCommand(t *testing.T, env *scenario.Env, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "examples/"+name), args...)
	cmd.Env = append(env.Vars(), "PATH="+t.TempDir(), "HOME="+t.TempDir())
	return cmd
}

// An exampleRun is a client that runs beside the test.
type exampleRun struct {
	t      *testing.T
	app    *rm.Application
	cmd    *exec.Cmd
	file   string        // of its output
	exited chan struct{} // closed once it has
}

// startClient starts cmd, which is interrupted if it outlasts the test.
func startClient(t *testing.T, cmd *exec.Cmd) *exampleRun {
	t.Helper()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = scenario.Patience
	r := &exampleRun{t: t, cmd: cmd, file: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	out, err := os.Create(r.file)
	scenario.Must(t, err)
	defer out.Close()
	r.cmd.Stdout, r.cmd.Stderr = out, out
	scenario.Must(t, r.cmd.Start())
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait() // expect checks the exit code
	}()
	t.Cleanup(func() {
		<-r.exited
		if t.Failed() {
			t.Logf("the client's output:\n%s", r.output())
		}
	})
	return r
}

// startExample waits for a client to submit its application, which is killed when the test ends.
func startExample(t *testing.T, env *scenario.Env, name string, args ...string) *exampleRun {
	t.Helper()
	return startSubmitter(t, env, exampleCommand(t, env, name, args...))
}

// submitted matches the line with which a client names its application. Those on long uploads may come before it.
var submitted = regexp.MustCompile(`application_\d+_\d+\n`)

func (r *exampleRun) hasExited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// startSubmitter is startExample for any client that prints the id of its application.
func startSubmitter(t *testing.T, env *scenario.Env, cmd *exec.Cmd) *exampleRun {
	t.Helper()
	r := startClient(t, cmd)
	scenario.Eventually(t, "the submission", func() bool { return submitted.MatchString(r.output()) || r.hasExited() })

	client, err := rm.New(env.Dialer(t))
	scenario.Must(t, err)
	r.app = client.Attach(scenario.ApplicationIn(t, r.output()))
	t.Cleanup(func() {
		defer client.Close()
		ctx, cancel := context.WithTimeout(context.Background(), scenario.Patience)
		defer cancel()
		scenario.Must(t, r.app.Kill(ctx))
	})
	return r
}

func (r *exampleRun) output() string {
	text, err := os.ReadFile(r.file)
	scenario.Must(r.t, err)
	return string(text)
}

// expect waits for the client to exit, and checks its code and output.
func (r *exampleRun) expect(code int, wants ...string) {
	r.t.Helper()
	select {
	case <-r.exited:
	case <-scenario.Context(r.t).Done():
		r.t.Fatal("the client did not exit")
	}
	if got := r.cmd.ProcessState.ExitCode(); got != code {
		r.t.Fatalf("exit code %d, want %d", got, code)
	}
	wantAll(r.t, r.output(), wants...)
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// stdoutOf returns what a launched container has printed so far.
func stdoutOf(t *testing.T, env *scenario.Env, id records.ContainerID) string {
	t.Helper()
	return containerLog(t, env, id, "stdout")
}

func containerLog(t *testing.T, env *scenario.Env, id records.ContainerID, file string) string {
	t.Helper()
	if env.Hadoop != nil {
		return env.Hadoop.ContainerLog(t, id.String(), file)
	}
	for _, node := range env.Embedded.Nodes() {
		if text, err := os.ReadFile(filepath.Join(env.Embedded.Node(node.ID).LogDir(id), file)); err == nil {
			return string(text)
		}
	}
	return ""
}

// containersOutput returns what the containers that were granted to a finished
// application's only attempt have printed.
func containersOutput(t *testing.T, env *scenario.Env, id records.ApplicationID) string {
	t.Helper()
	view := env.AwaitIdle(t, id)
	var all strings.Builder
	for c, n := view.Master, 0; n < view.Granted; n++ {
		c.ID++
		all.WriteString(stdoutOf(t, env, c))
	}
	return all.String()
}

// With -embedded, each example brings its own.
func TestExamplesWithoutHadoop(t *testing.T) {
	t.Parallel()
	alone := func(t *testing.T, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "examples/"+name), args...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}
		return cmd
	}
	t.Run("training", func(t *testing.T) {
		t.Parallel()
		shellExpect(t, alone(t, "training", "-embedded", "-workers", "1"), 0, "[worker-1] worker-1 has found", "by 2 members in generation 1\n")
		shellExpect(t, alone(t, "training", "-embedded", "-crash", "worker-3"), 2, "-crash must name a member")
	})
	t.Run("lowlevel", func(t *testing.T) {
		t.Parallel()
		gates := t.TempDir()
		scenario.Must(t, os.WriteFile(filepath.Join(gates, "shard-0"), []byte("0"), 0o600))
		shellExpect(t, alone(t, "lowlevel", append(javaStandIn(t), "-embedded", "Gate", gates)...), 0,
			"in rack /rack1", "in rack /rack2", "SUCCEEDED: 1 done, 0 killed, 0 failed\n")
		shellExpect(t, alone(t, "lowlevel", "-embedded", "Gate"), 2, "-classpath are required")
	})
	t.Run("service", func(t *testing.T) {
		t.Parallel()
		run := startClient(t, alone(t, "service", "start", "-embedded", "-n", "3"))
		scenario.Eventually(t, "three replicas", func() bool { return strings.Count(run.output(), "serving v1") == 3 })
		stop := alone(t, "service", "stop", scenario.ApplicationIn(t, run.output()).String())
		stop.Env = append(stop.Env, regexp.MustCompile(`HADOOP_CONF_DIR=.*`).FindString(run.output()))
		shellExpect(t, stop, 0, "stopping")
		run.expect(0)
		shellExpect(t, alone(t, "service", "start", "-embedded", "-n", "-1"), 2, "from 0 to 1000")
	})
}
