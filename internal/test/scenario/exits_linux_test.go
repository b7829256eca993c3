package scenario_test

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/memlimit"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

func (SharedOnce) ExitOfAProcessThatNeverRanIsNoSuccess(t *testing.T, env *scenario.Env) {
	l, j := newLauncher(t, env), newJournal(t)
	grant := l.grant()
	what := l.build(j.shell("note ran; exit 3"), grant)
	what.Env["LARGE"] = strings.Repeat("x", 200<<10) // more than Linux takes in one variable, whatever the stack's limit
	h, err := l.nodes.Start(l.ctx, grant, what)
	scenario.Must(t, err)
	// The node may drop its status between two polls.
	if exit, err := h.Wait(l.ctx); err != nil || exit.Reason != records.ExitBadLaunch && exit.Reason != records.ExitUnknown {
		t.Errorf("the node gave %v, %v", exit, err)
	}
	wantText(t, l.wantExit(h, records.ExitBadLaunch, 0), "Exception from container-launch", "Cannot run program")
	if j.read() != "" {
		t.Error("it ran")
	}
}

func (SharedOnce) ExitAfterARelaunchIsTheLastRuns(t *testing.T, env *scenario.Env) {
	const others = "[2020-01-01 00:00:00.000]Container killed by the ApplicationMaster.\n" +
		"[2020-01-01 00:00:00.000]Exception from container-launch.\nContainer id: container_1_0001_01_000002\nExit code: 0\n"
	l := newLauncher(t, env)
	h := l.start(launch.Shell(`[ -e tried ] && exit; touch tried; echo "$1" >&2; exit 1`).WithArgs(others).WithRelaunch(records.Relaunch{Max: 1}))
	wantText(t, l.wantExit(h, records.ExitSucceeded, 0), others, "Diagnostic message from attempt")
}

func (SharedOnce) ExitOfATaskIsItsOwnEvenIf154(t *testing.T, env *scenario.Env) {
	m := openMaster(t, env, rm.Spec{})
	exit, err := startTask(t, m, master.Spec{Name: "154", Request: smallTask, Launch: launch.Shell("exit 154")}).Wait(scenario.Context(t))
	if failed, ok := errors.AsType[*master.TaskError](err); !ok || failed.Tries != 1 || exit.Reason != records.ExitFailed || exit.Code != 154 {
		t.Errorf("got %v: %v", exit, err)
	}
}

// A node waits a quarter of a second after SIGTERM, so a busy one may report its own code after all.
func (SharedOnce) ExitOfAKilledProcessIsNoSuccess(t *testing.T, env *scenario.Env) {
	l, j := newLauncher(t, env), newJournal(t)
	const obliging = `trap 'exit 0' TERM; note ready; `
	stopped := l.start(j.shell(obliging + "idle"))
	// Each holds its memory until it is killed. The second is within the limit on virtual memory, 2.1 times its size.
	virtual := l.startIn(l.grants(smallTask, 1)[0], newJournal(t).shell(obliging+"sleep 600 | dd bs=600M & wait"))
	physical := l.startIn(l.grants(smallTask, 1)[0], newJournal(t).shell(obliging+"dd if=/dev/zero bs=160M | sleep 600 & wait"))
	j.await("ready")
	wantStopped(t)(stopped.Stop(l.ctx))

	for id, want := range map[records.ContainerID]struct {
		reason records.ExitReason
		code   int
		text   string
	}{
		stopped.ID():  {records.ExitStopped, -105, "killed by the applicationmaster"},
		virtual.ID():  {records.ExitOverMemory, -103, "of 268.8 mb virtual memory used"},
		physical.ID(): {records.ExitOverMemory, -104, "of 128 mb physical memory used"},
	} {
		exit := l.awaitExit(id)
		if exit.Reason != want.reason || exit.Code != 0 && exit.Code != want.code || !strings.Contains(strings.ToLower(exit.Diagnostics), want.text) {
			t.Errorf("got %v, want %+v: %s", exit, want, exit.Diagnostics)
		}
		t.Log(exit.Reason, "with code", exit.Code)
	}
}

// The old process ends the container if it exits within the node's quarter of a second, and is replaced otherwise.
func (SharedOnce) ExitOfAReplacedProcessIsNoSuccess(t *testing.T, env *scenario.Env) {
	m, j, ctx := openMaster(t, env, rm.Spec{}), newJournal(t), scenario.Context(t)
	task := startTask(t, m, master.Spec{
		Name: "old", Request: smallTask, AtMostOnce: true, Launch: j.shell(`trap 'exit 0' TERM; note old; idle`),
	})
	j.await("old")
	awaitTry(t, task)
	scenario.Must(t, task.Reinitialize(ctx, j.shell("note new"), true))
	exit, err := task.Wait(ctx)
	if ran := j.read() == "old\nnew\n"; exit.Success() != ran || !ran && exit.Reason != records.ExitStopped {
		t.Errorf("got %v, %v, with the journal %q", exit, err, j.read())
	}
	t.Log(exit)
}

func (SharedOnce) ExitDuringARestartIsASuccessOnlyOfTheNewProcess(t *testing.T, env *scenario.Env) {
	l := newLauncher(t, env)
	for _, trap := range []string{`trap 'exit 0' TERM`, ":"} {
		j := newJournal(t)
		h := l.start(j.shell(`if [ -e ran ]; then note new; exit 0; fi; touch ran; ` + trap + `; note old; idle`))
		j.await("old")
		awaitLaunch(t, h)
		scenario.Must(t, h.Restart(l.ctx))
		exit, err := h.Wait(l.ctx)
		if ran := j.read() == "old\nnew\n"; err != nil || exit.Success() != ran || !ran && exit.Reason != records.ExitStopped {
			t.Errorf("after %q got %v, %v, with the journal %q", trap, exit, err, j.read())
		}
		if completed := h.Interpret(l.awaitExit(h.ID())); completed.Reason != exit.Reason {
			t.Errorf("after %q the node gave %v, and the ResourceManager %v", trap, exit, completed)
		}
	}
}

func (SharedOnce) GraceIsForEveryProcess(t *testing.T, env *scenario.Env) {
	// Saving takes longer than the node's own 250 ms.
	const trainer = "#!/bin/bash\ntrap 'trap \"\" TERM; sleep 1; echo saved >>\"$JOURNAL\"; exit' TERM\necho ready >>\"$JOURNAL\"; sleep 600 & wait"
	m, l, s, ctx := openMaster(t, env, rm.Spec{}), newLauncher(t, env), newStage(t, env), scenario.Context(t)
	trainerFile, wrapperFile := s.text(trainer), s.text("#!/bin/sh\n./trainer\necho done >>\"$JOURNAL\"")
	prepare := func(c launch.Command) (launch.Command, journal) {
		j := newJournal(t)
		return c.WithFile("trainer", trainerFile).WithFile("wrapper", wrapperFile).WithEnv("JOURNAL", j.path), j
	}
	// A stop that used up its grace would outlast the context.
	const grace = 2 * scenario.Patience
	journals := map[*master.Task]journal{}
	for name, c := range map[string]launch.Command{
		"redirected": launch.Shell("./trainer >log"),
		"list":       launch.Shell(`./trainer; echo done >>"$JOURNAL"`),
		"wrapper":    launch.Exec("./wrapper"),
		"own group":  launch.Exec("timeout", "600", "./wrapper"),
	} {
		c, j := prepare(c)
		journals[startTask(t, m, master.Spec{Name: name, Request: smallTask, Grace: grace, Launch: c})] = j
	}
	c, handled := prepare(launch.Exec("./wrapper"))
	h := l.start(c)

	handled.await("ready")
	awaitLaunch(t, h)
	_, err := h.StopGracefully(ctx, grace)
	scenario.Must(t, err)
	if got := handled.read(); got != "ready\nsaved\n" {
		t.Errorf("after StopGracefully the journal is %q", got)
	}
	l.wantExit(h, records.ExitSignaled, 143)
	for task, j := range journals {
		j.await("ready")
		awaitTry(t, task)
		scenario.Must(t, task.Stop(ctx))
		if exit, err := task.Wait(ctx); !errors.Is(err, master.ErrStopped) || exit.Success() || j.read() != "ready\nsaved\n" {
			t.Errorf("%s ended with %v, %v and the journal %q", task.Name(), exit, err, j.read())
		}
	}
}

func (SharedOnce) GraceEndsForEveryProcess(t *testing.T, env *scenario.Env) {
	l, j := newLauncher(t, env), newJournal(t)
	h := l.start(j.shell(`timeout 600 bash -c 'trap "" TERM; echo $$ >>"$JOURNAL"; exec sleep 600'; exit`))
	scenario.Eventually(t, "the process", func() bool { return strings.HasSuffix(j.read(), "\n") })
	awaitLaunch(t, h)
	wantStopped(t)(h.StopGracefully(l.ctx, 300*time.Millisecond))
	scenario.Eventually(t, "the process to be killed", func() bool {
		_, err := filepath.EvalSymlinks("/proc/" + strings.TrimSpace(j.read()) + "/exe")
		return err != nil
	})
}

func (SharedOnce) LaunchSetsTheArenasAsTheyAre(t *testing.T, env *scenario.Env) {
	l, j := newLauncher(t, env), newJournal(t)
	l.start(j.shell(`note "$MALLOC_ARENA_MAX"`).WithEnv("MALLOC_ARENA_MAX", "3"))
	j.await("3")
}

func (SharedOnce) MemoryByDefaultFitsAPlainGoBuild(t *testing.T, env *scenario.Env) {
	program := filepath.Join(t.TempDir(), "threadjob")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./threadjob").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	build, err := buildinfo.ReadFile(program)
	scenario.Must(t, err)
	leastMB := int64(640)
	if memlimit.BuiltWithCgo(build) {
		leastMB = 896
	}
	_, err = rmClient(t, env.Dialer(t)).Submit(t.Context(), rm.Spec{Program: program, Resource: records.Resource{MemoryMB: leastMB - 128}})
	wantText(t, fmt.Sprint(err), fmt.Sprint("at least ", leastMB, " MB"))

	byDefault := rmSubmit(t, env.Dialer(t), rm.Spec{Program: program, MaxAttempts: 1})
	asAdvised := rmSubmit(t, env.Dialer(t), rm.Spec{Program: program, MaxAttempts: 1, Resource: records.Resource{MemoryMB: leastMB}})
	for _, app := range []*rm.Application{byDefault, asAdvised} {
		report, err := app.Wait(scenario.Context(t))
		scenario.Must(t, errors.Join(err, report.Err()))
	}
}

func (SharedOnce) MemoryAdviceFollowsAKill(t *testing.T, env *scenario.Env) {
	program := rmFile(t, "am.sh", "#!/bin/sh\nsleep 600 | dd bs=590M")
	app := rmSubmit(t, env.Dialer(t), rm.Spec{Program: program, MaxAttempts: 1, Resource: records.Resource{MemoryMB: 128}})
	report, err := app.Wait(scenario.Context(t))
	scenario.Must(t, err)
	wantText(t, fmt.Sprint(report.Err()), "at least 384 MB", "address space")
}

// Where the site does not say, only Hadoop 2 checks memory.
func (SharedOnce) MemoryCheckFollowsTheRelease(t *testing.T, env *scenario.Env) {
	silent := env.Dialer(t).Config().With(map[string]string{"yarn.nodemanager.resource.memory.enforced": ""})
	d, err := rpc.NewDialer(rpc.Options{Config: silent, Getenv: env.Getenv})
	scenario.Must(t, err)
	spec := rm.Spec{Program: hadoop.Build(t, "internal/test/scenario/findjob"), MaxAttempts: 1, Resource: records.Resource{MemoryMB: 512}}
	const memoryLeftToCgroups hadoop.Feature = "3.3"
	if env.Has(memoryLeftToCgroups) {
		rmSubmit(t, d, spec)
	} else {
		_, err := rmClient(t, d).Submit(t.Context(), spec)
		wantText(t, fmt.Sprint(err), "at least 640 MB")
	}
}
