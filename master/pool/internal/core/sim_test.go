package core

import (
	"flag"
	"maps"
	"runtime/debug"
	"testing"
)

var simSeeds = flag.Int("sim.seeds", 100, "how many seeds the simulation with random faults runs; a hundredth of them get a crash at every step")

// The simulation's heap is so small that by default it would be collected all the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

func simulate(t *testing.T, plan plan) *world {
	t.Helper()
	w := newWorld(plan)
	defer func() {
		if broken := recover(); broken != nil {
			t.Fatalf("%+v, at step %d: %v", plan, w.step, broken)
		}
	}()
	w.run()
	return w
}

// A coverage counts the events of many runs.
type coverage map[string]int

func (c coverage) add(w *world) {
	for event, n := range w.seen {
		c[event] += n
	}
}

func (c coverage) want(t *testing.T, events ...string) {
	t.Helper()
	t.Log(c)
	for _, event := range events {
		if c[event] == 0 {
			t.Errorf("no run had %q, so the simulation proves too little", event)
		}
	}
}

// crashAtEveryStep runs a plan once for each of its steps, and wants the events in some of those runs.
func crashAtEveryStep(t *testing.T, p plan, events ...string) {
	t.Helper()
	seen := coverage{}
	for seed := range uint64(max(1, *simSeeds/100)) {
		p.seed, p.crashAt = seed, 0
		for step := range simulate(t, p).step {
			p.crashAt = step + 1
			w := simulate(t, p)
			if w.attempts < 2 && p.crashAt < w.step {
				t.Fatalf("%+v has no crash", p)
			}
			seen.add(w)
		}
	}
	seen.want(t, events...)
}

// Only the master fails here, so no try may run twice and no item be lost.
func TestSimulatedCrashAtEveryStep(t *testing.T) {
	t.Run("ordered", func(t *testing.T) { crashAtEveryStep(t, plan{items: 10}, "replayed") })
	t.Run("unordered with full buffers", func(t *testing.T) {
		crashAtEveryStep(t, plan{items: neededNext + 4, oneSet: true, unordered: true, tight: true},
			"out of order", "replayed past a gap", "result before its argument", "crash with a full buffer", "worker held back")
	})
}

func TestSimulatedCrashAtEveryStepAmongFaults(t *testing.T) {
	t.Run("ordered", func(t *testing.T) { crashAtEveryStep(t, plan{items: 8, faults: true}, "replayed", "crashed") })
	t.Run("unordered", func(t *testing.T) {
		crashAtEveryStep(t, plan{items: 8, faults: true, oneSet: true, unordered: true}, "out of order", "replayed past a gap", "crashed")
	})
}

// randomPlan has every combination of faults, order and buffers in any twelve seeds in a row.
func randomPlan(seed uint64) plan {
	p := plan{seed: seed, items: 40, crashes: true, faults: seed%3 > 0, unordered: seed%2 == 1, tight: seed%4 >= 2}
	if p.tight {
		p.items = neededNext + 16
	}
	return p
}

func TestSimulatedRandomFaults(t *testing.T) {
	all, unordered := coverage{}, coverage{}
	tight := map[bool]coverage{false: {}, true: {}} // by whether they are unordered
	for seed := range uint64(*simSeeds) {
		w := simulate(t, randomPlan(seed))
		if all.add(w); w.unordered {
			unordered.add(w)
		}
		if w.tight {
			tight[w.unordered].add(w)
		}
	}
	all.want(t,
		"crash", "old master answers", "worker taken", "worker killed", "worker frozen", "worker failed for silence", "retired",
		"replayed", "read a file", "second copy", "returned", "canceled try", "lost", "crashed", "forgot", "held back for a spill",
	)
	unordered.want(t, "out of order", "replayed past a gap", "result before its argument", "read a file")
	for _, seen := range tight {
		seen.want(t, "held back", "needed while full", "crash with a full buffer", "worker held back")
	}
}

func TestSimulationReplays(t *testing.T) {
	for seed := range uint64(12) {
		a, b := simulate(t, randomPlan(seed)), simulate(t, randomPlan(seed))
		if a.step != b.step || a.rand.Uint64() != b.rand.Uint64() || !maps.Equal(a.seen, b.seen) {
			t.Errorf("seed %d has taken two courses", seed)
		}
	}
}
