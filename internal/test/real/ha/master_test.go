//go:build hadoop

package ha_test

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// An am is an unmanaged master that runs in the test, where its traffic can be
// watched and cut. Its tasks are named by number, and each leaves a mark.
type am struct {
	*master.Master

	t     *testing.T
	ctx   context.Context
	env   *scenario.Env
	app   *scenario.App
	marks string
}

// openAM takes the Dial function and the hooks from o.
func openAM(t *testing.T, env *scenario.Env, o rpc.Options) *am {
	t.Helper()
	app, d := env.Unmanaged(t)
	o.Config, o.Credentials, o.Getenv = d.Config(), d.Credentials(), d.Getenv
	o.Logger = zaptest.NewLogger(t, zaptest.Level(zap.InfoLevel))
	d, err := rpc.NewDialer(o)
	scenario.Must(t, err)
	a := &am{t: t, ctx: scenario.Context(t), env: env, app: app, marks: filepath.Join(t.TempDir(), "marks")}
	a.Master, err = master.Open(a.ctx, master.Options{Dialer: d, NoChangeLog: true})
	scenario.Must(t, err)
	t.Cleanup(func() { _ = a.Close() })
	return a
}

// start runs a script on a node. granted, if any, is called before the launch.
func (a *am) start(node hadoop.Daemon, script string, granted func(context.Context)) *master.Task {
	a.t.Helper()
	task, err := a.Start(a.ctx, master.Spec{
		Name: strconv.Itoa(len(a.Tasks())),
		Request: records.Request{
			Resource:  records.Resource{MemoryMB: 128, VCores: 1},
			Placement: records.Placement{Hosts: []string{a.env.Hadoop.Address(node)}, Required: true},
		},
		LaunchFunc: func(ctx context.Context, _ master.Try) (launch.Command, error) {
			if granted != nil {
				granted(ctx)
			}
			return launch.Shell(`echo "$YARNAM_TASK" >> "$MARKS"; `+script).WithEnv("MARKS", a.marks), nil
		},
	})
	scenario.Must(a.t, err)
	return task
}

// startService starts a task that runs until it is stopped, and waits for it to run.
func (a *am) startService(node hadoop.Daemon) *master.Task {
	a.t.Helper()
	task := a.start(node, "exec sleep 3600", nil)
	scenario.Eventually(a.t, "its beginning to be seen", func() bool { return !task.Status().Began.IsZero() })
	a.env.AwaitRunning(a.t, task.Status().Container.ID)
	scenario.Eventually(a.t, "its mark", func() bool {
		found, _ := filepath.Glob(a.marks)
		return found != nil
	})
	return task
}

// finish checks that the service was stopped, that each task ran once, and that nothing is left.
func (a *am) finish(service *master.Task) {
	a.t.Helper()
	if status := service.Status(); !errors.Is(status.Err, master.ErrStopped) || status.Exit.Code != -105 {
		a.t.Errorf("the service was not stopped through its node: %+v", status)
	}
	wantMarks(a.t, readMarks(a.t, a.marks), len(a.Tasks()))
	a.env.AwaitIdle(a.t, a.app.ID)
	scenario.Must(a.t, a.Finish(a.ctx, records.FinalSucceeded, ""))
}

func TestPausedNodeDelaysNothingElse(t *testing.T) {
	const tasksPerNode = 10
	env, stuck, healthy := scenario.OnHadoop(t, plainCluster()), hadoop.NM(1), hadoop.NM(2)
	var heartbeats, callsToStuck atomic.Int32
	a := openAM(t, env, rpc.Options{Hooks: rpc.Hooks{RPC: func(try rpc.RPCInfo) {
		if try.Address == env.Hadoop.Address(stuck) {
			callsToStuck.Add(1)
		} else if try.Method == "allocate" && try.Err == nil {
			heartbeats.Add(1)
		}
	}}})
	service := a.startService(stuck)

	// A paused node is granted nothing, so it is paused between the grants and the launches.
	var grants atomic.Int32
	var held, others []*master.Task
	paused := make(chan struct{})
	for range tasksPerNode {
		held = append(held, a.start(stuck, "true", func(ctx context.Context) {
			grants.Add(1)
			select {
			case <-paused:
			case <-ctx.Done():
			}
		}))
	}
	scenario.Eventually(t, "the grants", func() bool { return grants.Load() == tasksPerNode })
	env.Hadoop.Pause(t, stuck)
	callsBefore := callsToStuck.Load()
	close(paused)
	stopped := make(chan error, 1)
	go func() { stopped <- service.Stop(a.ctx) }()

	for range tasksPerNode {
		others = append(others, a.start(healthy, "true", nil))
	}
	scenario.Must(t, master.WaitAll(a.ctx, others...))
	want := heartbeats.Load() + 2
	scenario.Eventually(t, "idle heartbeats", func() bool { return heartbeats.Load() >= want })
	if ended, marks := callsToStuck.Load()-callsBefore, len(readMarks(t, a.marks)); ended != 0 || marks != 1+len(others) {
		t.Errorf("the node was not stuck throughout: %d calls to it ended, and %d tasks ran", ended, marks)
	}

	env.Hadoop.Resume(t, stuck)
	scenario.Must(t, master.WaitAll(a.ctx, held...))
	scenario.Must(t, <-stopped)
	a.finish(service)
}

// hastyCluster has short timers. A new key takes over after 1.5 expiry intervals,
// and must last for twice that.
func hastyCluster() hadoop.Options {
	return hadoop.Options{NodeManagers: 2, Site: map[string]string{
		"yarn.am.liveness-monitor.expiry-interval-ms":                            "4000",
		"yarn.nm.liveness-monitor.expiry-interval-ms":                            "4000",
		"yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs":     "13",
		"yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs":        "13",
		"yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs": "13",
	}}
}
