//go:build hadoop

package scenario_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// TestStock uses a cluster as a site would have it: Hadoop's own pace, a tree of
// queues, access control and log aggregation.
func TestStock(t *testing.T) {
	const root = "yarn.scheduler.capacity.root."
	env := scenario.OnHadoop(t, hadoop.Options{NodeManagers: 2, DataNodes: 1, Stock: true, Site: map[string]string{
		root + "queues": "default,batch", root + "default.capacity": "50", root + "batch.capacity": "50",
		root + "batch.queues": "day,night", root + "batch.day.capacity": "75", root + "batch.night.capacity": "25",
		root + "batch.maximum-capacity": "50", root + "batch.night.state": "STOPPED",
		"yarn.cluster.max-application-priority": "10",
		"yarn.log-aggregation-enable":           "true",
	}})
	for name, test := range map[string]func(*testing.T, *scenario.Env){
		"GoRun": stockGoRun, "Queues": stockQueues, "ACLs": stockACLs, "LogAggregation": stockLogAggregation,
		"FailAndResume": stockFailAndResume,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, env)
		})
	}
}

// stockAggregatedLogs waits until the nodes have copied all logs of an
// application, and returns them as "yarn logs" prints them.
func stockAggregatedLogs(t *testing.T, env *scenario.Env, app records.ApplicationID) string {
	t.Helper()
	scenario.AwaitAggregation(t, env.Hadoop, app)
	return hadoop.Output(t, env.Hadoop.Java(t, "", "org.apache.hadoop.yarn.client.cli.LogsCLI", "-applicationId", app.String()))
}

// stockGoRun runs the README's command, with Go alone on the PATH.
func stockGoRun(t *testing.T, env *scenario.Env) {
	goTool, err := exec.LookPath("go")
	scenario.Must(t, err)
	path := t.TempDir()
	scenario.Must(t, os.Symlink(goTool, filepath.Join(path, "go")))
	cmd := exec.CommandContext(t.Context(), goTool, "run", "./examples/shell", "-n", "4", "--", "sh", "-c", "echo hello from $SHARD")
	cmd.Dir = filepath.Join("..", "..", "..")
	cmd.Env = slices.Concat(os.Environ(), env.Hadoop.Env(), []string{"PATH=" + path, "JAVA_HOME="})
	id := scenario.ApplicationIn(t, shellExpect(t, cmd, 0, "4 of 4 tasks succeeded"))

	if view := env.View(t, id); view.Granted != 4 || view.Status != records.FinalSucceeded {
		t.Errorf("the ResourceManager's view is %+v, want 4 grants and success", view)
	}
	var said []string
	for line := range strings.Lines(stockAggregatedLogs(t, env, id)) {
		if shard, ok := strings.CutPrefix(line, "hello from "); ok {
			said = append(said, strings.TrimSpace(shard))
		}
	}
	if slices.Sort(said); !slices.Equal(said, []string{"0", "1", "2", "3"}) {
		t.Errorf("the shards that said hello are %v", said)
	}
}

func stockQueues(t *testing.T, env *scenario.Env) {
	ctx, client := scenario.Context(t), rmClient(t, env.Dialer(t))
	queues, err := client.Queues(ctx)
	scenario.Must(t, err)
	want := []rm.Queue{
		{Path: "root.batch.day", Open: true, Capacity: 0.375, MaxCapacity: 0.5},
		{Path: "root.batch.night", Capacity: 0.125, MaxCapacity: 0.5},
		{Path: "root.default", Open: true, Capacity: 0.5, MaxCapacity: 1},
	}
	if diff := cmp.Diff(want, queues, cmpopts.IgnoreFields(rm.Queue{}, "Used", "Labels", "Running", "Pending")); diff != "" {
		t.Errorf("queues (-want +got):\n%s", diff)
	}
	shellExpect(t, shellClient(t, env, "-queue", "absent", "--", "true"), 1, "unknown queue", "absent", "open queues: root.batch.day, root.default")
	if _, err := client.Submit(ctx, rm.Spec{Unmanaged: true, Queue: "night"}); !errors.Is(err, rm.ErrRejected) || !strings.Contains(err.Error(), "STOPPED") {
		t.Errorf("submitting to a stopped queue: %v", err)
	}

	app := rmSubmit(t, env.Dialer(t), rm.Spec{Unmanaged: true, Queue: "day", Priority: 7})
	if got := env.Hadoop.App(t, app.String()); !strings.HasSuffix(got.Queue, "day") || got.Priority != 7 {
		t.Errorf("the ResourceManager has %+v, want queue day and priority 7", got)
	}
	scenario.Must(t, app.Kill(ctx))
	both := []string{"night", "day"} // the ResourceManager remembers the application that it rejected
	for queue, want := range map[string][]string{"day": {"day"}, "root.batch.day": {"day"}, "batch": both, "root.batch": both} {
		found, err := client.Applications(ctx, rm.Filter{Queues: []string{queue}})
		inLeaf := func(r rm.Report, leaf string) bool { return strings.HasSuffix(r.Queue, leaf) }
		if !slices.EqualFunc(found, want, inLeaf) || found[len(found)-1].ID != app.ID() {
			t.Errorf("the queue %s has had %+v, %v; want one application each of %v", queue, found, err, want)
		}
	}
}

func stockACLs(t *testing.T, env *scenario.Env) {
	ctx := scenario.Context(t)
	id := rmSubmit(t, env.Dialer(t), rm.Spec{Unmanaged: true, ACLs: records.ACLs{View: "viewer", Modify: "operator"}}).ID()
	as := func(user string) *rm.Application {
		return rmClient(t, env.Dialer(t).WithCredentials(rpc.NewCredentials(user))).Attach(id)
	}
	scenario.Eventually(t, "the viewer to see the attempt", func() bool {
		r, err := as("viewer").Report(ctx)
		scenario.Must(t, err)
		return r.Attempt == 1
	})
	if r, err := as("stranger").Report(ctx); err != nil || r.Attempt != 0 {
		t.Errorf("a stranger sees %+v, %v", r, err)
	}
	if err := as("viewer").Kill(ctx); err == nil || !strings.Contains(err.Error(), "MODIFY_APP") {
		t.Errorf("the viewer's Kill: %v, want it refused", err)
	}
	scenario.Must(t, as("operator").Kill(ctx))
}

func stockLogAggregation(t *testing.T, env *scenario.Env) {
	app := rmSubmit(t, env.Dialer(t), rm.Spec{
		Program:        rmFile(t, "am.sh", "#!/bin/sh\nfor f in kept.log skipped.log other.txt; do echo \"text of $f\" >$LOG_DIRS/$f; done"),
		MaxAttempts:    1,
		LogAggregation: rm.LogAggregation{Include: `\.log$`, Exclude: "skipped"},
	})
	logs := stockAggregatedLogs(t, env, app.ID())
	if !strings.Contains(logs, "text of kept.log") || strings.Count(logs, "text of ") != 1 {
		t.Errorf("want only kept.log in:\n%s", logs)
	}
}

// stockFailAndResume also compares each try's log with what "yarn logs" prints.
func stockFailAndResume(t *testing.T, env *scenario.Env) {
	operator := scenario.Operator{Env: env.Vars()}
	id, logs := operator.FailAndResume(t, func(id records.ApplicationID) { scenario.AwaitAggregation(t, env.Hadoop, id) })
	printed := stockAggregatedLogs(t, env, id)
	for _, log := range logs {
		header := fmt.Sprintf(`Container: %s on \S+\n.*\n=+\nLogType:%s\n.*\nLogLength:%d\nLogContents:\n`, log.Container, log.File, len(log.Text))
		if at := regexp.MustCompile(header).FindStringIndex(printed); at == nil || !strings.HasPrefix(printed[at[1]:], log.Text+"\nEnd of LogType:") {
			t.Errorf("Hadoop does not print %+v", log)
		}
	}
}
