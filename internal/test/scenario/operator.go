package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
)

// An Operator runs the examples with nothing on the PATH, and so no Java.
type Operator struct {
	// Env makes a process a client of the cluster, as NAME=value.
	Env []string
}

// Command returns a run of an example.
func (o Operator) Command(t *testing.T, example string, args ...string) *exec.Cmd {
	t.Helper()
	binary, empty := hadoop.Build(t, "examples/"+example), t.TempDir()
	cmd := exec.CommandContext(Context(t), binary, args...)
	cmd.Env, cmd.Dir = append(slices.Clone(o.Env), "PATH="+empty, "HOME="+empty), empty
	return cmd
}

// Run runs an example, and checks its exit code.
func (o Operator) Run(t *testing.T, code int, example string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	cmd := o.Command(t, example, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s %q: %v, want exit code %d; output:\n%s%s", example, args, err, code, &out, &log)
	}
	return out.String(), log.String()
}

// A Listed is an application as "apps list -json" prints it.
type Listed struct{ ID, Name, State, FinalStatus string }

// List returns what "apps list" says of an application, or nothing.
func (o Operator) List(t *testing.T, id records.ApplicationID, flags ...string) Listed {
	t.Helper()
	var all []Listed
	out, _ := o.Run(t, 0, "apps", append([]string{"list", "-json"}, flags...)...)
	Must(t, json.Unmarshal([]byte(out), &all))
	if i := slices.IndexFunc(all, func(l Listed) bool { return l.ID == id.String() }); i >= 0 {
		return all[i]
	}
	return Listed{}
}

// A ListedTask is a task as "apps tasks -json" prints it.
type ListedTask struct {
	Name, State string
	Tries       []struct {
		Try, ExitCode    int
		State, Container string
	}
}

// Tasks returns what "apps tasks" says, and that in short, as in "a failed: 1 failed 3".
func (o Operator) Tasks(t *testing.T, id records.ApplicationID) (tasks []ListedTask, short string) {
	t.Helper()
	out, _ := o.Run(t, 0, "apps", "tasks", "-json", id.String())
	Must(t, json.Unmarshal([]byte(out), &tasks))
	var lines []string
	for _, task := range tasks {
		line := fmt.Appendf(nil, "%s %s:", task.Name, task.State)
		for _, try := range task.Tries {
			line = fmt.Appendf(line, " %d %s %d", try.Try, try.State, try.ExitCode)
		}
		lines = append(lines, string(line))
	}
	return tasks, strings.Join(lines, "; ")
}

// A Log is a file that "apps logs" has printed.
type Log struct{ Container, File, Text string }

// FailAndResume runs a job of which one task fails twice. After settle has returned it lists the job, reads each
// try's logs, and resumes it. It returns the first application, and its logs.
func (o Operator) FailAndResume(t *testing.T, settle func(records.ApplicationID)) (first records.ApplicationID, logs []Log) {
	dir := t.TempDir()
	const script = `echo $SHARD >>$0/ran; printf 'out %s\n\0\377no newline' $SHARD.$YARNAM_TRY; echo err $SHARD.$YARNAM_TRY >&2
		[ $SHARD != 1 ] || [ -e $0/mended ] || exit 3`
	job := []string{"-n", "3", "-retries", "1", "--", "sh", "-c", script, dir}
	stdout, stderr := o.Run(t, 1, "shell", job...)
	if first = ApplicationIn(t, stdout); !strings.Contains(stderr, "-resume "+first.String()) {
		t.Errorf("no hint on resuming in:\n%s", stderr)
	}
	settle(first)

	if ended, running := o.List(t, first, "-all"), o.List(t, first); ended != (Listed{first.String(), "shell", "FINISHED", "FAILED"}) || running.ID != "" {
		t.Errorf("it is listed as %+v, and among the running as %+v", ended, running)
	}
	tasks, short := o.Tasks(t, first)
	if short != "shard-0 succeeded: 1 succeeded 0; shard-1 failed: 1 failed 3 2 failed 3; shard-2 succeeded: 1 succeeded 0" {
		t.Errorf("its tasks are %s", short)
	}
	wantLogs := func(shardAndTry string, args ...string) (stdout, stderr string) {
		stdout, stderr = o.Run(t, 0, "apps", append([]string{"logs"}, args...)...)
		if stdout != "out "+shardAndTry+"\n\x00\xffno newline" || stderr != "err "+shardAndTry+"\n" {
			t.Errorf("apps logs %v prints %q and %q", args, stdout, stderr)
		}
		return stdout, stderr
	}
	for shard, task := range tasks {
		for _, try := range task.Tries {
			stdout, stderr := wantLogs(fmt.Sprint(shard, ".", try.Try), "-try", strconv.Itoa(try.Try), first.String(), task.Name)
			logs = append(logs, Log{try.Container, "stdout", stdout}, Log{try.Container, "stderr", stderr})
		}
	}
	wantLogs("1.2", first.String(), "shard-1")

	Must(t, os.WriteFile(filepath.Join(dir, "mended"), nil, 0o600))
	Must(t, os.Remove(filepath.Join(dir, "ran")))
	stdout, _ = o.Run(t, 0, "shell", append([]string{"-resume", first.String()}, job...)...)
	if ran, err := os.ReadFile(filepath.Join(dir, "ran")); string(ran) != "1\n" || !strings.Contains(stdout, "3 of 3 tasks succeeded") {
		t.Errorf("the resumed job ran the shards %q, %v, and says:\n%s", ran, err, stdout)
	}
	wantLogs("0.1", ApplicationIn(t, stdout).String(), "shard-0") // those are the first application's
	return first, logs
}

// ApplicationIn returns the first application that a text names, outside warnings, which may be about others.
func ApplicationIn(t testing.TB, text string) records.ApplicationID {
	t.Helper()
	text = regexp.MustCompile(`(?m)^warn: .*`).ReplaceAllString(text, "")
	id, err := records.ParseApplicationID(regexp.MustCompile(`application_\w+`).FindString(text))
	Must(t, err)
	return id
}

// AwaitAggregation waits until the nodes have uploaded an application's logs, and deleted their own.
func AwaitAggregation(t testing.TB, c *hadoop.Cluster, id records.ApplicationID) {
	t.Helper()
	Eventually(t, "the logs to be aggregated", func() bool {
		var reply struct {
			App struct{ LogAggregationStatus string }
		}
		c.REST(t, "apps/"+id.String(), &reply)
		left, err := filepath.Glob(filepath.Join(c.ConfDir(), "..", "nm*", "logs", id.String()))
		Must(t, err)
		return reply.App.LogAggregationStatus == "SUCCEEDED" && len(left) == 0
	})
}
