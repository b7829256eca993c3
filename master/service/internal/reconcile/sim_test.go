package reconcile_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

var (
	seeds = flag.Uint64("seeds", 0, "how many seeds to play, in place of each test's own number")
	first = flag.Uint64("first", 1, "the first seed")
)

// play runs the model until it is at rest, and again once its services are stopped.
func (m *model) play() *model {
	for _, m.stopping = range []bool{false, true} {
		for limit := m.now.Add(time.Hour); len(m.faults) == 0 && (m.now.Sub(m.start) < busyTime || !m.atRest()); m.advance() {
			if m.now.After(limit) {
				m.fail("there is no rest; stopping: %v", m.stopping)
			}
		}
	}
	return m
}

// check plays a model, and if that fails plays it again for the trace.
func check(t *testing.T, seed uint64, prepare func(*model)) *model {
	t.Helper()
	m := newModel(seed)
	if prepare(m); len(m.play().faults) > 0 {
		m = newModel(seed)
		m.trace = []string{}
		prepare(m)
		m.play()
		t.Fatalf("seed %d: %s\npolicies %+v, tight: %v\n%s", seed, m.faults[0], m.policies, m.tight, strings.Join(m.trace[max(len(m.trace)-60, 0):], "\n"))
	}
	return m
}

func eachSeed(count uint64, f func(seed uint64)) {
	if *seeds > 0 {
		count = *seeds
	}
	for n := range count {
		f(*first + n)
	}
}

// A step is the moment before a commit, or that after a commit, an action, or the forgetting of a task.
func TestCrashAtEveryStep(t *testing.T) {
	t.Parallel()
	crashes := 0
	eachSeed(2, func(seed uint64) {
		for at := range check(t, seed, func(*model) {}).steps {
			crashes += check(t, seed, func(m *model) { m.crashAt = func(step int) bool { return step == at+1 } }).seen["crash"]
		}
	})
	if t.Log(crashes, "crashes"); crashes < 100 {
		t.Error("too few steps were reached")
	}
}

// crashAtRandom has the master die at one step in twenty, for five minutes.
func crashAtRandom(seed uint64) func(*model) {
	return func(m *model) {
		r := rand.New(rand.NewPCG(seed, 1))
		m.crashAt = func(int) bool { return r.IntN(20) == 0 && m.now.Sub(m.start) < 5*time.Minute }
	}
}

func TestManyCrashes(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	eachSeed(150, func(seed uint64) {
		for event, n := range check(t, seed, crashAtRandom(seed)).seen {
			seen[event] += n
		}
	})
	t.Log(seen)
	for _, event := range []string{
		"crash", "killed", "preempted", "node lost", "lost a race", "found dead", "upgrade done", "rolled back from unready", "rolled back from crashing",
		"scaled down", "upgraded", "node draining", "dependency moved", "service stopped",
	} {
		if seen[event] == 0 && *seeds == 0 {
			t.Errorf("no seed had %q", event)
		}
	}
}

// The log is full for a while amid the orders and faults, and again from when the services are stopped.
func TestFullLog(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	eachSeed(100, func(seed uint64) {
		m := check(t, seed, func(m *model) {
			crashAtRandom(seed)(m)
			from := time.Duration(1+seed%60) * time.Second
			m.full = func() bool {
				at := m.now.Sub(m.start)
				return len(m.plans) > 0 && at > from && at < from+30*time.Second || m.stopping
			}
		})
		for event, n := range m.seen {
			seen[event] += n
		}
	})
	if t.Log(seen); *seeds == 0 && (seen["refusal 1"] == 0 || seen["refusal 2"] == 0) {
		t.Error("too few steps were refused")
	}
}

// The checks must notice a core that goes by other bounds than they do.
func TestChecksCanFail(t *testing.T) {
	t.Parallel()
	for want, tamper := range map[string]func(*reconcile.Policy){
		"and the bound is":   func(p *reconcile.Policy) { p.MaxUnavailable, p.WithoutRoom = p.MaxUnavailable+1, p.WithoutRoom+1 },
		"extra":              func(p *reconcile.Policy) { p.MaxExtra++ },
		"before watchers":    func(p *reconcile.Policy) { p.Linger = 0 },
		"no db is ready":     func(p *reconcile.Policy) { p.Needs = nil },
		"there is no rest":   func(p *reconcile.Policy) { p.UpgradeTimeout = 100 * time.Hour },
		"healthy and wanted": func(p *reconcile.Policy) { p.RestartOnMove = p.Needs != nil },
	} {
		caught := false
		for seed := uint64(1); seed < 100 && !caught; seed++ {
			m := newModel(seed)
			m.tamper = tamper
			caught = slices.ContainsFunc(m.play().faults, func(fault string) bool { return strings.Contains(fault, want) })
		}
		if !caught {
			t.Errorf("no seed failed with %q", want)
		}
	}
}
