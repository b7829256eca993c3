package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

var smallTask = records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}}

// openMaster submits an unmanaged application, and opens its master.
func openMaster(t *testing.T, env *scenario.Env, spec rm.Spec) *master.Master {
	t.Helper()
	return openMasterWith(t, env, spec, master.Options{})
}

func openMasterWith(t *testing.T, env *scenario.Env, spec rm.Spec, opts master.Options) *master.Master {
	t.Helper()
	spec.Unmanaged = true
	var err error
	opts.Dialer, err = env.SubmitSpec(t, spec).Dialer(scenario.Context(t))
	scenario.Must(t, err)
	m, err := master.Open(scenario.Context(t), opts)
	scenario.Must(t, err)
	t.Cleanup(func() { scenario.Must(t, m.Close()) })
	return m
}

func startTask(t *testing.T, m *master.Master, spec master.Spec) *master.Task {
	t.Helper()
	task, err := m.Start(t.Context(), spec)
	scenario.Must(t, err)
	return task
}

// awaitTry waits until a task runs, and its node has noted the launch.
func awaitTry(t *testing.T, task *master.Task) {
	t.Helper()
	scenario.Eventually(t, "the task to run", func() bool { return task.Status().State == master.Running })
	h, err := task.Handle()
	scenario.Must(t, err)
	awaitLaunch(t, h)
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	scenario.Eventually(t, "the file "+path, func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}

func (Shared) TasksRetryAndSayWhyTheyFail(t *testing.T, env *scenario.Env) {
	m, ctx := openMaster(t, env, rm.Spec{}), scenario.Context(t)
	retry := master.Retry{Failures: 1, Backoff: time.Millisecond}
	mended := startTask(t, m, master.Spec{Name: "it's mended", Request: smallTask, Retry: retry,
		Launch: launch.Shell(`[ "$YARNAM_TASK $YARNAM_TRY" = "it's mended 2" ]`)})
	broken := startTask(t, m, master.Spec{Name: "broken", Request: smallTask, Launch: launch.Shell(`echo no input >&2; exit 3`)})
	gone := records.LocalResource{URL: env.ScratchURL(t) + "/gone", Size: 1, ModTime: time.Now()}
	fileless := startTask(t, m, master.Spec{Name: "fileless", Request: smallTask, Launch: launch.Exec("true").WithFile("f", gone)})

	_, err := mended.Wait(ctx)
	scenario.Must(t, err)
	if exit, err := broken.Wait(ctx); exit.Code != 3 || !errors.Is(err, master.ErrFailed) || !strings.Contains(err.Error(), "no input") {
		t.Errorf("the broken task ended with %v: %v", exit, err)
	}
	if exit, err := fileless.Wait(ctx); exit.Reason != records.ExitNotLocalized || !strings.Contains(fmt.Sprint(err), "gone") {
		t.Errorf("the task without its file ended with %v: %v", exit, err)
	}
	if view := env.AwaitIdle(t, m.Attempt().Application); view.Granted != 4 {
		t.Errorf("four tries took %d grants", view.Granted)
	}
	scenario.Must(t, m.Finish(ctx, records.FinalFailed, "two failed"))
	env.Await(t, m.Attempt().Application, "the verdict", func(v scenario.View) bool {
		return v.Status == records.FinalFailed && v.Diagnostics == "two failed"
	})
}

func (Shared) TaskIsReinitializedAndStoppedGracefully(t *testing.T, env *scenario.Env) {
	m, ctx, dir := openMaster(t, env, rm.Spec{}), scenario.Context(t), t.TempDir()
	const serve = `touch "$1"; while :; do sleep 0.3; done`
	// The first ignores SIGTERM, as an exit before the node's SIGKILL would end the container.
	first, second := launch.Shell(`trap '' TERM; `+serve), launch.Shell(`trap 'sleep 1; exit 42' TERM; `+serve)
	task := startTask(t, m, master.Spec{Name: "server", Request: smallTask, Grace: time.Minute, Launch: first.WithArgs(filepath.Join(dir, "v1"))})
	awaitFile(t, filepath.Join(dir, "v1"))
	scenario.Eventually(t, "the task to run", func() bool { return task.Status().State == master.Running })

	scenario.Must(t, task.Reinitialize(ctx, second.WithArgs(filepath.Join(dir, "v2")), true))
	awaitFile(t, filepath.Join(dir, "v2"))
	awaitTry(t, task)

	scenario.Must(t, task.Stop(ctx))
	if exit, err := task.Wait(ctx); exit.Code != 42 || !errors.Is(err, master.ErrStopped) {
		t.Errorf("the task ended with %v: %v; want its own code 42, after its grace", exit, err)
	}
	env.AwaitIdle(t, m.Attempt().Application)
}

// The ResourceManager lists an unmanaged master's unused grants among the survivors.
func (Shared) UnmanagedMasterRepeatsATryThatWasNeverLaunched(t *testing.T, env *scenario.Env) {
	first, ctx := openMaster(t, env, rm.Spec{}), scenario.Context(t)
	spec := master.Spec{Name: "t", Request: smallTask, LaunchFunc: func(ctx context.Context, try master.Try) (launch.Command, error) {
		if try.Number == 1 {
			<-ctx.Done()
		}
		return launch.Exec("true"), nil
	}}
	task := startTask(t, first, spec)
	scenario.Eventually(t, "the try to be logged", func() bool { return task.Status().State == master.Launching })
	scenario.Must(t, first.Close())

	m, err := master.Open(ctx, master.Options{Dialer: first.Dialer()})
	scenario.Must(t, err)
	defer func() { scenario.Must(t, m.Close()) }()
	task = startTask(t, m, spec)
	scenario.Must(t, master.WaitAll(ctx, task))
	if try := task.Status().Try; try != 2 {
		t.Errorf("the task succeeded in try %d", try)
	}
	env.AwaitIdle(t, m.Attempt().Application)
}

func (Hurried) TaskIsResized(t *testing.T, env *scenario.Env) {
	m, ctx := openMaster(t, env, rm.Spec{}), scenario.Context(t)
	task := startTask(t, m, master.Spec{Name: "t", Request: smallTask, Launch: launch.Exec("sleep", "600")})
	scenario.Eventually(t, "the task to run", func() bool { return task.Status().State == master.Running })
	env.AwaitRunning(t, task.Status().Container.ID)
	h, err := task.Handle()
	scenario.Must(t, err)

	for _, memory := range []int64{512, 256} {
		scenario.Must(t, task.Resize(ctx, records.Resource{MemoryMB: memory, VCores: 1}))
		scenario.Eventually(t, fmt.Sprint("the node to count ", memory, " MB"), func() bool {
			status, err := h.Status(ctx)
			scenario.Must(t, err)
			return status.Resource.MemoryMB == memory
		})
	}
}

func (Shared) GroupRestartsAsAWhole(t *testing.T, env *scenario.Env) {
	m, ctx, dir := openMaster(t, env, rm.Spec{}), scenario.Context(t), t.TempDir()
	// In the first generation a fails once b runs, and b would run for ever.
	const script = `echo "$2" > "$1/$YARNAM_TASK$YARNAM_TRY"
		case $YARNAM_TASK$YARNAM_TRY in
		a1) until [ -e "$1/b1" ]; do sleep 0.1; done; exit 1;;
		b1) sleep 600;;
		esac`
	member := master.Member{Request: smallTask, LaunchFunc: func(_ context.Context, try master.Try) (launch.Command, error) {
		return launch.Shell(script).WithArgs(dir, fmt.Sprint(try.Peers[0].Container.Node, try.Peers[1].Container.Node)), nil
	}}
	member.Request.Placement.Spread = "pair"
	a, b := member, member
	a.Name, b.Name = "a", "b"
	g, err := m.StartGroup(ctx, master.GroupSpec{Name: "pair", Members: []master.Member{a, b}, Retry: master.Retry{Failures: 1, Backoff: time.Millisecond}})
	scenario.Must(t, err)
	scenario.Must(t, g.Wait(ctx))

	nodeA, nodeB := g.Tasks()[0].Status().Container.Node, g.Tasks()[1].Status().Container.Node
	if g.Generation() != 2 || nodeA == nodeB {
		t.Errorf("generation %d ran on %v and %v", g.Generation(), nodeA, nodeB)
	}
	for _, name := range []string{"a2", "b2"} {
		told, err := os.ReadFile(filepath.Join(dir, name))
		if want := fmt.Sprintln(nodeA, nodeB); err != nil || string(told) != want {
			t.Errorf("%s was told %q, %v; want %q", name, told, err, want)
		}
	}
	env.AwaitIdle(t, m.Attempt().Application)
}

// GroupsCompeteForRoom fills the cluster, which has 16 places of the largest
// size, with another application's grants.
func (Disruptive) GroupsCompeteForRoom(t *testing.T, env *scenario.Env) {
	const size = 8192
	ctx := scenario.Context(t)
	_, filler := env.RawMaster(t)
	row := scenario.Row(1, "*", 13)
	row.Capability.Memory = new(int64(size))
	filler.Ask(t, row)
	filled := filler.AwaitGrants(t, 13)

	startFour := func(m *master.Master, name string, retry master.Retry) *master.Group {
		spec := master.GroupSpec{Name: name, Timeout: 3 * time.Second, Retry: retry}
		for i := range 4 {
			request := records.Request{Resource: records.Resource{MemoryMB: size, VCores: 1}}
			spec.Members = append(spec.Members, master.Member{Name: fmt.Sprint(name, i), Request: request, Launch: launch.Exec("true")})
		}
		g, err := m.StartGroup(ctx, spec)
		scenario.Must(t, err)
		return g
	}
	// The capacity scheduler will give the two new places to the older application,
	// so that neither has four. The fair one reserves one for the newer instead.
	older, newer := openMaster(t, env, rm.Spec{}), openMaster(t, env, rm.Spec{})
	holds := func(m *master.Master, n int) {
		env.Await(t, m.Attempt().Application, fmt.Sprint(n, " containers"), func(v scenario.View) bool { return len(v.Containers) >= n })
	}

	err := startFour(newer, "alone", master.Retry{Interruptions: -1}).Wait(ctx)
	if !errors.Is(err, master.ErrTimedOut) || !strings.Contains(err.Error(), "of its 4 containers") {
		t.Fatalf("a group of 4 on room for 3 ended with %v", err)
	}
	env.AwaitIdle(t, newer.Attempt().Application)

	patient := master.Retry{Interruptions: 100, MaxBackoff: 2 * time.Second}
	groups := []*master.Group{startFour(newer, "rival", patient)}
	holds(newer, 3)
	groups = append(groups, startFour(older, "rival", patient))
	env.Await(t, older.Attempt().Application, "its asks", func(v scenario.View) bool { return v.Pending > 0 })
	filler.Release(t, filled[0].ID, filled[1].ID)

	gaveWay := 0
	for _, g := range groups {
		scenario.Must(t, g.Wait(ctx))
		gaveWay += g.Tasks()[0].Status().Interruptions
	}
	t.Logf("the two groups gave way %d times", gaveWay)
	if gaveWay == 0 && !env.Fair {
		t.Error("the groups never blocked each other, so this showed nothing")
	}
}
