package crash_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/effort"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed of TestRandomSchedules")
	seedCount = flag.Uint64("seeds", uint64(effort.Pick(50, 200)), "how many seeds TestRandomSchedules plays")
	twice     = flag.Bool("twice", false, "TestRandomSchedules plays each seed twice, and compares the traces")
)

// keepsPromises plays a schedule, and prints the run if it fails.
func keepsPromises(t *testing.T, s schedule) *world {
	t.Helper()
	w := run(t, s)
	if len(w.check.breaches) > 0 {
		t.Errorf("%s\n\n%s", strings.Join(w.check.breaches, "\n"), strings.Join(w.check.trace, "\n"))
	}
	return w
}

// atEveryPoint plays one run for each point of an undisturbed one.
func atEveryPoint(t *testing.T, f fault) {
	t.Helper()
	points := keepsPromises(t, schedule{}).points
	for _, kind := range []string{"registerApplicationMaster", "allocate", "startContainers", "stopContainers", "finishApplicationMaster", "rename", "sync"} {
		if !slices.ContainsFunc(points, func(p point) bool { return p.kind == kind }) {
			t.Fatalf("the job has no %s to fail", kind)
		}
	}
	t.Logf("%d points", len(points))
	for _, target := range points {
		t.Run(target.String(), func(t *testing.T) {
			t.Parallel()
			// How many changes share a commit depends on the order of goroutines, so a
			// run may have fewer points of a kind. Then its last one is struck.
			for at := target; at.nth > 0; at.nth-- {
				if slices.Contains(keepsPromises(t, strike(at, f)).points, at) {
					return
				}
			}
			t.Errorf("no run came to %v, or to an earlier point of its kind", target)
		})
	}
}

// strike returns a schedule with one fault.
func strike(at point, f fault) schedule {
	return schedule{at: func(p point) fault {
		if p == at {
			return f
		}
		return none
	}}
}

func TestCrashAtEveryStep(t *testing.T) { atEveryPoint(t, crash) }

func TestEveryCallAndFileOperationFails(t *testing.T) { atEveryPoint(t, fail) }

func TestRandomSchedules(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			w := keepsPromises(t, random(seed))
			if *twice && !slices.Equal(w.check.trace, run(t, random(seed)).check.trace) {
				t.Error("the second run took another course")
			}
			if *seedCount == 1 && !t.Failed() {
				t.Log("\n" + strings.Join(w.check.trace, "\n"))
			}
		})
	}
}

// With a disk that acknowledges commits too early, launches overtake the log.
func TestCheckerCatchesALaunchBeforeItsRecord(t *testing.T) {
	s := strike(point{kind: "startContainers", after: true, nth: 2}, crash)
	s.lyingDisk = true
	w := run(t, s)
	breaches := strings.Join(w.check.breaches, "\n")
	for _, want := range []string{"is launched before it is logged", "starts twice"} {
		if !strings.Contains(breaches, want) {
			t.Errorf("no breach says %q:\n%s", want, breaches)
		}
	}
}

// random draws a schedule: a few crashes and failures at points, and up to five
// blows to the cluster, all within the first seconds so that the job can end.
func random(seed uint64) schedule {
	r := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // A schedule must replay.
	crashOdds, failOdds := 30+r.Uint64N(200), 5+r.Uint64N(60)
	var crashes, failures atomic.Int32
	dice := &world{schedule: schedule{seed: seed}}
	return schedule{
		seed: seed,
		at: func(p point) fault {
			switch {
			case dice.hash("crash", p)%crashOdds == 0 && crashes.Add(1) <= 5:
				return crash
			case dice.hash("fail", p)%failOdds == 0 && failures.Add(1) <= 20:
				return fail
			}
			return none
		},
		meanwhile: func(ctx context.Context, w *world) {
			for range r.IntN(6) {
				if !sleep(ctx, within(r, 3*time.Second)) {
					return
				}
				blows[r.IntN(len(blows))](ctx, w, r)
			}
		},
	}
}

func within(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// Blows ignore errors: their target may be gone already, or the job over.
var blows = []func(context.Context, *world, *rand.Rand){
	func(_ context.Context, w *world, _ *rand.Rand) { w.killCurrent() },
	func(_ context.Context, w *world, _ *rand.Rand) {
		w.check.note("the ResourceManager fails over")
		_ = w.cluster.FailOver()
	},
	func(ctx context.Context, w *world, r *rand.Rand) {
		w.check.note("the ResourceManager stops")
		w.cluster.StopRM()
		sleep(ctx, within(r, 2*time.Second))
		if r.IntN(2) == 0 {
			w.killCurrent()
		}
		sleep(ctx, within(r, 2*time.Second))
		w.check.note("the ResourceManager starts")
		w.cluster.StartRM()
	},
	func(ctx context.Context, w *world, r *rand.Rand) {
		nodes := slices.DeleteFunc(w.cluster.Nodes(), func(n records.NodeReport) bool { return n.State != records.NodeRunning })
		if len(nodes) > 0 {
			id := nodes[r.IntN(len(nodes))].ID
			w.check.note("%v is lost, and another node joins", id)
			_ = w.cluster.LoseNode(id)
			_, _ = w.cluster.AddNode(ctx, yarntest.NodeOptions{})
		}
	},
	func(_ context.Context, w *world, r *rand.Rand) {
		if app, _ := w.cluster.Application(w.appID()); len(app.Containers) > 0 {
			id := app.Containers[r.IntN(len(app.Containers))].ID
			w.check.note("%v is preempted", id)
			_ = w.cluster.Preempt(id)
		}
	},
	func(_ context.Context, w *world, _ *rand.Rand) {
		app, _ := w.cluster.Application(w.appID())
		for _, id := range app.Running {
			if w.cluster.DropExit(id) == nil {
				w.check.note("the exit of %v will be dropped", id)
			}
		}
	},
	func(ctx context.Context, w *world, r *rand.Rand) {
		w.check.note("the disk is down")
		w.diskDown.Store(true)
		sleep(ctx, within(r, 5*time.Second))
		w.check.note("the disk is back")
		w.diskDown.Store(false)
	},
}

func (w *world) killCurrent() {
	if app, err := w.cluster.Application(w.appID()); err == nil {
		w.kill(w.master(app.Attempt))
	}
}
