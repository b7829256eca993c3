package scenario_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/hadooptest"
	"github.com/yarnam/yarnam/internal/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// exampleCommand returns a run of a program in examples/, as a client of the cluster.
func exampleCommand(t *testing.T, env *scenario.Env, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), hadooptest.Build(t, "examples/"+name), args...)
	cmd.Env = []string{"HADOOP_CONF_DIR=" + env.SiteDir(), "PATH=" + t.TempDir(), "HOME=" + t.TempDir()}
	return cmd
}

// An exampleRun is a client that has submitted its application.
type exampleRun struct {
	t      *testing.T
	app    *rm.Application
	cmd    *exec.Cmd
	file   string        // of its output
	exited chan struct{} // closed once it has
}

// startExample starts a client. Its application is killed when the test ends.
func startExample(t *testing.T, env *scenario.Env, name string, args ...string) *exampleRun {
	t.Helper()
	r := &exampleRun{t: t, cmd: exampleCommand(t, env, name, args...), file: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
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
	scenario.Eventually(t, "the submission", func() bool { return strings.Contains(r.output(), "\n") })

	client, err := rm.New(env.Dialer(t))
	scenario.Must(t, err)
	r.app = client.Attach(shellApplication(t, r.output()))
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
	if env.Hadoop != nil {
		return env.Hadoop.ContainerLog(t, id.String(), "stdout")
	}
	for _, node := range env.Embedded.Nodes() {
		if text, err := os.ReadFile(filepath.Join(env.Embedded.Node(node.ID).LogDir(id), "stdout")); err == nil {
			return string(text)
		}
	}
	return ""
}
