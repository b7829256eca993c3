package scenario_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// shellClient returns a run of examples/shell that has nothing on its PATH, and so no Java.
func shellClient(t *testing.T, env *scenario.Env, args ...string) *exec.Cmd {
	t.Helper()
	binary := hadoop.Build(t, "examples/shell")
	cmd := exec.CommandContext(scenario.Context(t), binary, args...)
	cmd.Env = append(env.Vars(), "PATH="+t.TempDir(), "HOME="+t.TempDir())
	return cmd
}

// shellExpect runs cmd, checks its exit code and output, and returns the output.
func shellExpect(t *testing.T, cmd *exec.Cmd, code int, wants ...string) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v, want exit code %d; output:\n%s", err, code, out)
	}
	for _, want := range wants {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %q in the output:\n%s", want, out)
		}
	}
	return string(out)
}

func (Shared) ShellRunsEachCopyOnce(t *testing.T, env *scenario.Env) {
	marks := filepath.Join(t.TempDir(), "marks")
	output := shellExpect(t, shellClient(t, env, "-n", "4", "-env", "MARKS="+marks, "--", "sh", "-c", `echo $SHARD >>"$MARKS"`), 0,
		"task shard-0 succeeded", "task shard-3 succeeded", "4 of 4 tasks succeeded", " SUCCEEDED\n")

	text, err := os.ReadFile(marks)
	scenario.Must(t, err)
	if ran := slices.Sorted(strings.FieldsSeq(string(text))); !slices.Equal(ran, []string{"0", "1", "2", "3"}) {
		t.Errorf("the shards that ran are %v", ran)
	}
	id := scenario.ApplicationIn(t, output)
	if view := env.View(t, id); view.Granted != 4 || view.Status != records.FinalSucceeded || view.Attempt.Number != 1 {
		t.Errorf("the ResourceManager's view is %+v, want 4 grants and success in attempt 1", view)
	}
}

func (Shared) ShellReportsEachFailure(t *testing.T, env *scenario.Env) {
	const script = `case $SHARD in 1) echo "out of $((6 * 7)) gallons" >&2; exit 3;; 2) exec no-such-command;; esac`
	output := shellExpect(t, shellClient(t, env, "-n", "3", "--", "sh", "-c", script), 1,
		"task shard-0 succeeded", "task shard-1 failed", "code 3", "out of 42 gallons", "/node/containerlogs/container_",
		"task shard-2 failed", "1 of 3 tasks succeeded", " FAILED\n")
	if view := env.View(t, scenario.ApplicationIn(t, output)); view.Status != records.FinalFailed || view.Attempt.Number != 1 {
		t.Errorf("the ResourceManager's view is %+v, want failure in attempt 1", view)
	}
}

func (Shared) ShellExplainsAMissingCommand(t *testing.T, env *scenario.Env) {
	shellExpect(t, shellClient(t, env, "--", "no-such-command"), 1, "code 127", "no-such-command: not found")
}

func (Shared) ShellExplainsAnImpossibleSize(t *testing.T, env *scenario.Env) {
	shellExpect(t, shellClient(t, env, "-memory", "1000000", "--", "true"), 1, "shard-0", "maximum", "1000000 MB", "8192 MB")
}

func (Shared) ShellExplainsAMissingQueue(t *testing.T, env *scenario.Env) {
	// The fair scheduler makes a queue on demand, but none below one that takes applications.
	shellExpect(t, shellClient(t, env, "-queue", "root.default.nowhere", "--", "true"), 1, "rejected", "nowhere")
}

func (Shared) ShellKillsTheApplicationOnInterrupt(t *testing.T, env *scenario.Env) {
	cmd := shellClient(t, env, "-n", "2", "--", "sleep", "600")
	pipe, err := cmd.StdoutPipe()
	scenario.Must(t, err)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	scenario.Must(t, cmd.Start())
	first, err := bufio.NewReader(pipe).ReadString('\n')
	if err != nil {
		t.Fatalf("%v before any output: %s", cmd.Wait(), &stderr)
	}
	id := scenario.ApplicationIn(t, first)
	env.Await(t, id, "both copies to run", func(v scenario.View) bool { return len(v.Running) == 2 })
	if !rmIsStaged(t, env, id) {
		t.Error("the running application has no staging directory")
	}

	scenario.Must(t, cmd.Process.Signal(os.Interrupt))
	_, err = io.Copy(io.Discard, pipe)
	scenario.Must(t, err)
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "KILLED") {
		t.Errorf("%v, want exit code 1 and KILLED in:\n%s", err, &stderr)
	}
	env.Await(t, id, "it to be killed and hold nothing", func(v scenario.View) bool {
		return v.Status == records.FinalKilled && len(v.Containers) == 0
	})
	if left := leftOf(t, env, id); !slices.Equal(left, []string{"changelog", "kept"}) {
		t.Errorf("the staging directory has %v", left)
	}
}

// stagingDir returns a client of the file system, and an application's directory there.
func stagingDir(t *testing.T, env *scenario.Env, id records.ApplicationID) (*dfs.FS, string) {
	files, err := dfs.New(env.Dialer(t))
	scenario.Must(t, err)
	t.Cleanup(func() { scenario.Must(t, files.Close()) })
	home, err := files.Home(scenario.Context(t))
	scenario.Must(t, err)
	return files, home + "/.yarnam/" + id.String()
}

func leftOf(t *testing.T, env *scenario.Env, id records.ApplicationID) (names []string) {
	files, dir := stagingDir(t, env, id)
	entries, err := files.List(scenario.Context(t), dir)
	scenario.Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

// The log is that of this example at the first release, copied while shard 2 ran. Shard 0 had succeeded, and shard 1 failed.
func (SharedOnce) ShellResumesALogOfTheFirstRelease(t *testing.T, env *scenario.Env) {
	const segment = "epoch-1-1-a11a7ef5f2ebb753/segment-1-1"
	log, err := os.ReadFile("../../../testdata/changelog/format-1-shell/" + segment)
	scenario.Must(t, err)
	standIn, _ := env.Unmanaged(t) // for the ResourceManager to know of an application that has ended
	standIn.Kill(t)
	standIn.AwaitState(t, pb.YarnApplicationState_KILLED)
	old := standIn.ID
	files, dir := stagingDir(t, env, old)
	scenario.Must(t, files.WriteFile(scenario.Context(t), dir+"/changelog/"+segment, log))

	marks := filepath.Join(t.TempDir(), "marks")
	resume := func(id records.ApplicationID, script string) *exec.Cmd {
		return shellClient(t, env, "-resume", id.String(), "-n", "3", "-env", "MARKS="+marks, "--", "sh", "-c", `echo $SHARD >>"$MARKS"; `+script)
	}
	second := scenario.ApplicationIn(t, shellExpect(t, resume(old, "[ $SHARD = 1 ]"), 1, "2 of 3 tasks succeeded", "run it again with -resume application_"))
	shellExpect(t, resume(old, "true"), 1, "resumed already, by "+second.String())
	third := scenario.ApplicationIn(t, shellExpect(t, resume(second, "true"), 0, "3 of 3 tasks succeeded"))

	text, err := os.ReadFile(marks)
	scenario.Must(t, err)
	if ran := slices.Sorted(strings.FieldsSeq(string(text))); !slices.Equal(ran, []string{"1", "2", "2"}) {
		t.Errorf("the shards that ran are %v", ran)
	}
	if left := leftOf(t, env, third); !slices.Equal(left, []string{"kept"}) {
		t.Errorf("after the success the staging directory has %v", left)
	}
}
