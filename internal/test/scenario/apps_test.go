package scenario_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

func (SharedOnce) AppsExplainsAFailedJob(t *testing.T, env *scenario.Env) {
	operator := scenario.Operator{Env: env.Vars()}
	first, _ := operator.FailAndResume(t, func(records.ApplicationID) {})
	operator.Run(t, 0, "apps", "logs", first.String())
	for line, want := range map[string]string{
		"logs -try 3 ID shard-1":     "no try 3: its history has those from 1 to 2",
		"logs ID shard-9":            `no task "shard-9"`,
		"logs -try 2 ID":             "no such ApplicationMaster",
		"logs -file gc.log ID":       "the container has",
		"tasks application_1_0001":   "doesn't exist in RM",
		"kill application_1_0001":    "absent application",
		"upgrade ID /no/such/binary": "/no/such/binary",
	} {
		if _, stderr := operator.Run(t, 1, "apps", strings.Fields(strings.Replace(line, "ID", first.String(), 1))...); !strings.Contains(stderr, want) {
			t.Errorf("apps %s: no %q in:\n%s", line, want, stderr)
		}
	}
}

// AppsOperatesARunningJob kills the job's client, so that nothing else cleans up.
func (SharedOnce) AppsOperatesARunningJob(t *testing.T, env *scenario.Env) {
	operator := scenario.Operator{Env: env.Vars()}
	apps := func(want string, args ...string) {
		t.Helper()
		if stdout, _ := operator.Run(t, 0, "apps", args...); !strings.Contains(stdout, want) {
			t.Errorf("apps %v: no %q in:\n%s", args, want, stdout)
		}
	}
	hadoop.Build(t, "examples/apps")
	client := operator.Command(t, "shell", "--", "sh", "-c", "echo begun; exec sleep 600")
	id := scenario.ApplicationIn(t, appsAwaitLine(t, client, "application_"))
	env.Await(t, id, "the task to run", func(v scenario.View) bool { return len(v.Running) == 1 })
	scenario.Must(t, client.Process.Kill())
	_ = client.Wait() // it was killed

	apps(id.String()+"  RUNNING", "list")
	if found, other := operator.List(t, id, "-name", "shell", "-user", "*", "-state", "running"), operator.List(t, id, "-user", "nobody"); found.ID == "" || other.ID != "" {
		t.Errorf("it is listed as %+v, and for another user as %+v", found, other)
	}
	apps("shard-0  running  1    running", "tasks", id.String())
	follower := operator.Command(t, "apps", "logs", "-follow", id.String(), "shard-0")
	appsAwaitLine(t, follower, "begun")

	apps(id.String()+" runs ", "upgrade", id.String(), hadoop.Build(t, "examples/shell"))
	if view := env.View(t, id); view.Granted != 1 || view.Attempt.Number != 1 {
		t.Errorf("after the upgrade the ResourceManager has %+v", view)
	}
	apps("ended as KILLED", "kill", id.String())
	scenario.Must(t, follower.Wait())
	if _, short := operator.Tasks(t, id); short != "shard-0 cut short: 1 cut short 0" {
		t.Errorf("the tasks are %s", short)
	}

	page := filepath.Join(t.TempDir(), "page.html")
	apps(page, "page", "-o", page, id.String())
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "shard-0") || !strings.Contains(string(html), id.String()) {
		t.Errorf("%v; the page is:\n%s", err, html)
	}
}

func (SharedOnce) AppsCleans(t *testing.T, env *scenario.Env) {
	staging := env.ScratchURL(t)
	live := env.SubmitSpec(t, rm.Spec{Unmanaged: true, StagingDir: staging})
	killed := env.SubmitSpec(t, rm.Spec{Unmanaged: true, StagingDir: staging, Keep: time.Nanosecond})
	scenario.Must(t, killed.Kill(scenario.Context(t)))
	for _, want := range []string{killed.String() + ": removed\n", "nothing to clean\n"} {
		if stdout, _ := (scenario.Operator{Env: env.Vars()}).Run(t, 0, "apps", "clean", "-staging", staging); stdout != want {
			t.Errorf("beside %v, it says %q; want %q", live, stdout, want)
		}
	}
}

// appsAwaitLine starts a command, and returns the first line of its output that has a text.
func appsAwaitLine(t *testing.T, cmd *exec.Cmd, text string) string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	scenario.Must(t, err)
	scenario.Must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return lines.Text()
		}
	}
	t.Fatalf("the output has ended without %q", text)
	return ""
}
