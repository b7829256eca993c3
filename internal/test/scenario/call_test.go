package scenario_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// A callJob is a run of the program in calljob, from its own client.
type callJob struct {
	*exampleRun
	dir string
}

func startCallJob(t *testing.T, env *scenario.Env, mode string) callJob {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), hadoop.Build(t, "internal/test/scenario/calljob"), mode, dir)
	cmd.Env = env.Vars()
	return callJob{startSubmitter(t, env, cmd), dir}
}

func (j callJob) create(file string) {
	scenario.Must(j.t, os.WriteFile(filepath.Join(j.dir, file), nil, 0o600))
}

// await returns the rest of the note that begins with prefix.
func (j callJob) await(prefix string) (rest string) {
	j.t.Helper()
	scenario.Eventually(j.t, "the note "+prefix, func() (found bool) {
		notes, _ := os.ReadFile(filepath.Join(j.dir, "notes")) // absent until the first
		for line := range strings.Lines(string(notes)) {
			if rest, found = strings.CutPrefix(line, prefix); found {
				break
			}
		}
		return found
	})
	return strings.TrimSpace(rest)
}

func containerIn(t *testing.T, text string) records.ContainerID {
	t.Helper()
	id, err := records.ParseContainerID(regexp.MustCompile(`container_\w+`).FindString(text))
	scenario.Must(t, err)
	return id
}

// The first attempt gets SIGKILL and the second SIGTERM, each in the middle of the task's one call.
func (SharedOnce) CallOutlastsTheMaster(t *testing.T, env *scenario.Env) {
	j := startCallJob(t, env, "hold")
	worker := containerIn(t, j.await("attempt 1 holds"))
	env.AwaitRunning(t, worker)
	env.KillMaster(t, j.app.ID())
	if again := containerIn(t, j.await("attempt 2 holds")); again != worker {
		t.Errorf("attempt 2 is called by %v, want %v", again, worker)
	}

	ctx, client := scenario.Context(t), call.NewClient(j.app)
	defer client.Close()
	const terminate = call.Method[int, int]("terminate")
	if attempt, err := terminate.Call(ctx, client, 2); attempt != 3 || err != nil {
		t.Errorf("the client's call was answered by attempt %d, want 3: %v", attempt, err)
	}
	if got, want := j.await("attempt 3 knows"), fmt.Sprintf(`"worker" try 1 in %v <nil>`, worker); got != want {
		t.Errorf("the task's call returned %q, want %q", got, want)
	}
	j.create("finish")
	j.expect(0, " SUCCEEDED\n", `"the worker's result"`)
	if _, err := terminate.Call(ctx, client, 0); !errors.Is(err, rm.ErrEnded) {
		t.Errorf("a call after the end: %v", err)
	}
}

func (SharedOnce) CallOfAReplacedTryIsRefused(t *testing.T, env *scenario.Env) {
	j := startCallJob(t, env, "orphan")
	first := containerIn(t, j.await(`child: attempt 1 knows "worker" try 1 in`))
	second := containerIn(t, j.await(`successor: attempt 1 knows "worker" try 2 in`))
	j.create("gate")
	wantAll(t, j.await("orphan:"), "replaced is true", first.String())
	am := env.View(t, j.app.ID()).Master
	j.create("finish")
	j.expect(0, " SUCCEEDED\n")

	// The first try returned nil, but only because of SIGTERM.
	want := regexp.MustCompile(fmt.Sprintf(`task worker try 1 .*\(code 143\) .* in %v on .*\n.*task worker try 2 succeeded .* in %v on `, first, second))
	scenario.Eventually(t, "the master's log to match "+want.String(), func() bool { return want.MatchString(containerLog(t, env, am, "stderr")) })
}

func (SharedOnce) AppWorkerDoesNotSubmit(t *testing.T, env *scenario.Env) {
	j := startCallJob(t, env, "idle")
	j.expect(1, " FAILED\n", "Spec.Worker is nil")
	if output := containersOutput(t, env, j.app.ID()); strings.Contains(output, "submitted") {
		t.Errorf("a task has printed:\n%s", output)
	}
}
