package core

import (
	"flag"
	"testing"
)

var simSeeds = flag.Int("sim.seeds", 100, "how many seeds the simulation with random faults runs; a hundredth of them get a crash at every step")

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

// Only the master fails here, so no try may run twice and no item be lost.
func TestSimulatedCrashAtEveryStep(t *testing.T) {
	for seed := range uint64(max(1, *simSeeds/100)) {
		for step := range simulate(t, plan{seed: seed, items: 10}).step {
			if w := simulate(t, plan{seed: seed, items: 10, crashAt: step + 1}); w.attempts < 2 && step+1 < w.step {
				t.Fatalf("seed %d: no crash at step %d", seed, step+1)
			}
		}
	}
}

func TestSimulatedCrashAtEveryStepAmongFaults(t *testing.T) {
	for seed := range uint64(max(1, *simSeeds/100)) {
		for step := range simulate(t, plan{seed: seed, items: 8, faults: true}).step {
			simulate(t, plan{seed: seed, items: 8, faults: true, crashAt: step + 1})
		}
	}
}

func TestSimulatedRandomFaults(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*simSeeds) {
		for event, n := range simulate(t, plan{seed: seed, items: 40, crashes: true, faults: seed%3 > 0}).seen {
			seen[event] += n
		}
	}
	t.Log(seen)
	for _, event := range []string{
		"crash", "old master answers", "worker taken", "worker killed", "worker frozen", "worker failed for silence", "retired",
		"replayed", "read a file", "second copy", "returned", "canceled try", "lost", "crashed", "forgot",
	} {
		if seen[event] == 0 {
			t.Errorf("no run had %q, so the simulation proves too little", event)
		}
	}
}

func TestSimulationReplays(t *testing.T) {
	for seed := range uint64(10) {
		p := plan{seed: seed, items: 40, crashes: true, faults: true}
		if a, b := simulate(t, p), simulate(t, p); a.step != b.step || a.rand.Uint64() != b.rand.Uint64() {
			t.Errorf("seed %d has taken two courses", seed)
		}
	}
}
