package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

func rmClient(t *testing.T, d *rpc.Dialer) *rm.Client {
	t.Helper()
	client, err := rm.New(d)
	scenario.Must(t, err)
	t.Cleanup(func() { scenario.Must(t, client.Close()) })
	return client
}

// rmSubmit submits an application that is killed when the test ends.
func rmSubmit(t *testing.T, d *rpc.Dialer, spec rm.Spec) *rm.Application {
	t.Helper()
	app, err := rmClient(t, d).Submit(scenario.Context(t), spec)
	scenario.Must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), scenario.Patience)
		defer cancel()
		scenario.Must(t, errors.Join(app.Kill(ctx), app.Cleanup(ctx)))
	})
	return app
}

func rmFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	scenario.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// rmIsStaged reports whether an application has a directory in the default place.
func rmIsStaged(t *testing.T, env *scenario.Env, id records.ApplicationID) bool {
	t.Helper()
	files, dir := stagingDir(t, env, id)
	_, err := files.Stat(scenario.Context(t), dir)
	if !errors.Is(err, fs.ErrNotExist) {
		scenario.Must(t, err)
	}
	return err == nil
}

func (Shared) SubmitDeliversTheSpecToEachAttempt(t *testing.T, env *scenario.Env) {
	const awkward = "it's \"$HOME\" `x` \\ {{a}} <LOG_DIR>\n{\"k\":{\"é\":1}}"
	ctx, d := scenario.Context(t), env.Dialer(t)
	files, err := dfs.New(d)
	scenario.Must(t, err)
	defer files.Close()
	inPlace := env.ScratchURL(t) + "/in-place"
	scenario.Must(t, files.WriteFile(ctx, inPlace, []byte("three")))
	seen := filepath.Join(t.TempDir(), "seen")

	app := rmSubmit(t, d, rm.Spec{
		Program: rmFile(t, "am.sh", "#!/bin/sh\n"+
			`{ printf '%s|' "$@" "$VALUE" "$HADOOP_USER_NAME"; cat one lib/dir/two in-place; } >>"$SEEN"; echo last words >&2; exit 7`),
		Args: []string{awkward, ""},
		Env:  map[string]string{"VALUE": awkward, "SEEN": seen},
		Files: []rm.File{
			{Path: rmFile(t, "one", "one")},
			{Name: "lib/dir", Path: filepath.Dir(rmFile(t, "two", "two"))},
			{URL: inPlace},
		},
		MaxAttempts: 2,
	})
	report, err := app.Wait(ctx)
	scenario.Must(t, err)
	if err := report.Err(); report.State != rm.Failed || report.Attempt != 2 || report.Name != "am.sh" ||
		!errors.Is(err, rm.ErrFailed) || !strings.Contains(err.Error(), "last words") {
		t.Errorf("report is %+v, want failure after 2 attempts, with the AM's stderr", report)
	}
	got, err := os.ReadFile(seen)
	scenario.Must(t, err)
	want := strings.Repeat(fmt.Sprintf("%s||%[1]s|%s|onetwothree", awkward, d.Credentials().User()), 2)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("the attempts saw (-want +got):\n%s", diff)
	}
}

func (Shared) SubmitStagesLocallyWithoutHDFS(t *testing.T, env *scenario.Env) {
	home := t.TempDir()
	d, err := rpc.NewDialer(rpc.Options{
		Config: env.Dialer(t).Config().With(map[string]string{"fs.defaultFS": "file:///"}),
		Getenv: func(name string) string { return map[string]string{"HOME": home}[name] },
	})
	scenario.Must(t, err)
	program := rmFile(t, "am.sh", "#!/bin/sh\necho \"in $"+amenv.StagingDir+".\" >&2; exit 1")
	app := rmSubmit(t, d, rm.Spec{Program: program, MaxAttempts: 1})
	report, err := app.Wait(scenario.Context(t))
	scenario.Must(t, err)
	dir := url.URL{Scheme: "file", Path: filepath.Join(home, ".yarnam", app.String())}
	if !strings.Contains(report.Diagnostics, "in "+dir.String()+".") {
		t.Errorf("the AM did not run from %s: %s", &dir, report.Diagnostics)
	}
}

func (Shared) SubmitAttachKillAndCleanUp(t *testing.T, env *scenario.Env) {
	ctx := scenario.Context(t)
	id := rmSubmit(t, env.Dialer(t), rm.Spec{Name: "née", Type: "kind", Tags: []string{"blue"}, Unmanaged: true}).ID()
	other := rmClient(t, env.Dialer(t))
	app := other.Attach(id)

	r, err := app.Report(ctx)
	scenario.Must(t, err)
	if r.ID != id || r.Name != "née" || r.Type != "kind" || !slices.Equal(r.Tags, []string{"blue"}) || !r.Unmanaged ||
		r.State != rm.Accepted || !strings.HasSuffix(r.Queue, "default") || r.SubmitTime.IsZero() || !r.FinishTime.IsZero() {
		t.Errorf("report is %+v", r)
	}
	if err := app.Cleanup(ctx); !errors.Is(err, rm.ErrNotEnded) || !rmIsStaged(t, env, id) {
		t.Errorf("Cleanup of a live application: %v, want ErrNotEnded and the files kept", err)
	}
	for range 2 {
		scenario.Must(t, app.Kill(ctx))
		scenario.Must(t, app.Cleanup(ctx))
	}
	if r, err = app.Wait(ctx); err != nil || r.State != rm.Killed || r.FinalStatus != records.FinalKilled || rmIsStaged(t, env, id) {
		t.Errorf("after Kill and Cleanup: %+v, %v", r, err)
	}

	unknown := other.Attach(records.ApplicationID{ClusterTimestamp: 1, ID: 1})
	_, waitErr := unknown.Wait(ctx)
	if killErr := unknown.Kill(ctx); !errors.Is(waitErr, rpc.ErrApplicationNotFound) || !errors.Is(killErr, rpc.ErrApplicationNotFound) {
		t.Errorf("an unknown id gives %v and %v, want ErrApplicationNotFound", waitErr, killErr)
	}
}

func (Shared) SubmitUnmanagedAndFinish(t *testing.T, env *scenario.Env) {
	ctx := scenario.Context(t)
	app := rmSubmit(t, env.Dialer(t), rm.Spec{Unmanaged: true, Files: []rm.File{{Path: rmFile(t, "data", "12345")}}})
	d, err := app.Dialer(ctx)
	scenario.Must(t, err)
	if files, err := amenv.DecodeFiles(d.Getenv); err != nil || files["data"].Size != 5 || d.Getenv(amenv.ChangeLog) == "" {
		t.Errorf("the AM is told of files %v (%v) and log %q", files, err, d.Getenv(amenv.ChangeLog))
	}
	am := scenario.NewRaw(t, d)
	am.Register(t)
	if again, err := app.Dialer(ctx); again != d {
		t.Errorf("after registering, Dialer gives another dialer: %v", err)
	}
	var states []rm.State
	for r, err := range app.Watch(ctx) {
		scenario.Must(t, err)
		if r.State == rm.Running && !slices.Contains(states, rm.Running) {
			am.Finish(t, records.FinalSucceeded, "all done")
		}
		if states = append(states, r.State); r.State.Ended() && (r.Err() != nil || r.Diagnostics != "all done") {
			t.Errorf("last report is %+v", r)
		}
	}
	if states[len(states)-1] != rm.Finished {
		t.Errorf("Watch gave %v", states)
	}
}

func (Shared) SubmitRefusesAnOversizedMaster(t *testing.T, env *scenario.Env) {
	_, err := rmClient(t, env.Dialer(t)).Submit(scenario.Context(t), rm.Spec{Resource: records.Resource{MemoryMB: 9000}})
	if !errors.Is(err, rpc.ErrInvalidResource) || !strings.Contains(err.Error(), "8192 MB") {
		t.Errorf("got %v, want ErrInvalidResource with the maximum", err)
	}
}

func (Shared) SubmitRejectedLeavesNoFiles(t *testing.T, env *scenario.Env) {
	dir := t.TempDir()
	_, err := rmClient(t, env.Dialer(t)).Submit(scenario.Context(t),
		rm.Spec{Unmanaged: true, Queue: "root.default.nowhere", StagingDir: "file://" + dir})
	if !errors.Is(err, rm.ErrRejected) || !strings.Contains(err.Error(), "nowhere") {
		t.Errorf("got %v, want ErrRejected naming the queue", err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left in the staging directory: %v, %v", left, err)
	}
}

func (Shared) SubmitterListsNodesAndQueues(t *testing.T, env *scenario.Env) {
	ctx, client := scenario.Context(t), rmClient(t, env.Dialer(t))
	nodes, err := client.Nodes(ctx, records.NodeRunning)
	scenario.Must(t, err)
	if len(nodes) != 2 || nodes[0].Rack != "/default-rack" || nodes[0].Capacity.MemoryMB != 80<<10 || nodes[1].Capacity.MemoryMB != 48<<10 || nodes[0].ID == nodes[1].ID {
		t.Errorf("running nodes are %+v", nodes)
	}
	if all, err := client.Nodes(ctx); err != nil || len(all) < 2 {
		t.Errorf("all nodes are %+v, %v", all, err)
	}
	if none, err := client.Nodes(ctx, records.NodeDraining); err != nil || len(none) != 0 {
		t.Errorf("draining nodes are %+v, %v", none, err)
	}
	queues, err := client.Queues(ctx)
	scenario.Must(t, err)
	if !slices.ContainsFunc(queues, func(q rm.Queue) bool { return q.Path == "root.default" && q.Open && q.MaxCapacity == 1 }) {
		t.Errorf("queues are %+v", queues)
	}
}

func (HadoopOnly) SubmitWithALifetime(t *testing.T, env *scenario.Env) {
	t.Parallel()
	app := rmSubmit(t, env.Dialer(t), rm.Spec{Unmanaged: true, NoChangeLog: true, Lifetime: time.Millisecond})
	if r, err := app.Wait(scenario.Context(t)); err != nil || r.State != rm.Killed || !strings.Contains(r.Diagnostics, "lifetime") {
		t.Errorf("got %+v, %v; want it killed for its lifetime", r, err)
	}
}
