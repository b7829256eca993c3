package soak_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/soak"
)

// A story is evidence in the making. Its first attempt is in container "am1".
type story struct {
	entries []soak.Entry
	now     time.Time
	attempt int
}

func newStory() *story {
	s := &story{now: time.Unix(1e9, 0)}
	s.restart()
	return s
}

func (s *story) add(e soak.Entry) {
	s.now = s.now.Add(time.Second)
	e.Time, e.Attempt = s.now, s.attempt
	s.entries = append(s.entries, e)
}

func (s *story) am() string { return fmt.Sprint("am", s.attempt) }

func (s *story) restart() {
	s.attempt++
	s.add(soak.Entry{Event: soak.Opened, Container: s.am()})
}

// begin begins a try, in the container TASK/TRY.
func (s *story) begin(task string, try int) {
	s.add(soak.Entry{Event: soak.Wanted, Task: task})
	s.add(soak.Entry{Event: soak.Began, Task: task, Try: try, Container: fmt.Sprint(task, "/", try)})
}

func (s *story) try(task string, try, code int) {
	s.begin(task, try)
	s.add(soak.Entry{Event: soak.Exited, Task: task, Try: try, Code: code})
}

func (s *story) end(task string, try int, outcome soak.Outcome) {
	s.add(soak.Entry{Event: soak.Ended, Task: task, Try: try, Outcome: outcome})
}

func (s *story) succeed(task string, try int) {
	s.try(task, try, 0)
	s.end(task, try, soak.Succeeded)
}

func (s *story) moveIn(kind string, containers ...string) {
	for _, c := range containers {
		s.add(soak.Entry{Event: soak.MovedIn, Task: c, Container: c, Note: kind})
	}
}

// item runs an item in a container and yields a result, unless either is "".
func (s *story) item(n int, container, result string) {
	if container != "" {
		s.add(soak.Entry{Event: soak.Ran, Task: "map", Item: n, Container: container})
	}
	if result != "" {
		s.add(soak.Entry{Event: soak.Yielded, Task: "map", Item: n, Note: result})
	}
}

// hold has the RM hold the containers, beside the AM's, for a time, in which the pool and the service work.
func (s *story) hold(d time.Duration, containers ...string) {
	s.holdWhile(d, func() {
		n := len(s.entries)
		s.item(n, "w2", fmt.Sprint(n*n))
		if s.attempt > 1 {
			s.add(soak.Entry{Event: soak.Served, Note: "r1 r2"})
		}
	}, containers...)
}

func (s *story) holdWhile(d time.Duration, work func(), containers ...string) {
	e := soak.Entry{Event: soak.Sighted, Sighting: soak.Sighting{FinalStatus: "UNDEFINED", Containers: append(containers, s.am())}}
	s.add(e)
	s.now = s.now.Add(d)
	work()
	s.add(e)
}

func (s *story) measure(n int, usage func(i int) soak.Usage) {
	for i := range n {
		s.add(soak.Entry{Event: soak.Measured, Usage: usage(i)})
	}
}

func (s *story) settle(left soak.Sighting) {
	left.Containers = append(left.Containers, s.am())
	s.add(soak.Entry{Event: soak.Drained})
	s.add(soak.Entry{Event: soak.Settled, Sighting: left})
}

// sound has all that a run may have without breaking a promise.
func sound() *story {
	s := newStory()
	s.add(soak.Entry{Event: soak.Struck, Fault: "kill AM"})
	s.succeed("short-1", 1)
	s.try("flaky-1", 1, 3)
	s.succeed("flaky-1", 2)
	s.try("long-1", 1, 0) // YARN loses this exit
	s.succeed("long-1", 2)
	s.succeed("member-1", 2)
	s.begin("member-1", 1) // a paused node comes to its launch
	s.succeed("once-1", 2) // the first grant was lost
	s.begin("once-2", 1)
	s.end("once-2", 1, soak.Failed)
	s.begin("endless-1", 1)
	s.hold(4*time.Minute, "endless-1/1")
	s.end("endless-1", 1, soak.Stopped)
	s.hold(time.Minute, "endless-1/1", "unlaunched")
	s.try("long-9", 1, 0)
	s.moveIn(soak.Worker, "w1", "w2")
	s.moveIn(soak.Replica, "r1", "r2")
	s.item(3, "w1", "9")
	s.restart()
	s.item(3, "", "9")
	s.item(4, "w1", "16")
	s.add(soak.Entry{Event: soak.Served, Note: "r1 r2"})
	s.end("long-9", 1, soak.Succeeded)
	s.end("short-1", 1, soak.Succeeded)
	s.add(soak.Entry{Event: soak.Forgot, Task: "short-1"})
	s.measure(100, func(i int) soak.Usage { // warms up, and then has spikes
		return soak.Usage{HeapKB: 100*min(i, 20) + 5000*(i%7/6), ResidentKB: 20000, Goroutines: 30 + i%5, Files: 12}
	})
	return s
}

func TestSoundRunPasses(t *testing.T) {
	s := sound()
	s.settle(soak.Sighting{})
	s.add(soak.Entry{Event: soak.Sighted, Sighting: soak.Sighting{FinalStatus: "SUCCEEDED"}})
	r := soak.Check(s.entries)
	if gaps := r.Gaps([]string{"kill AM"}); len(r.Violations)+len(gaps) > 0 {
		t.Errorf("violations %q, gaps %q", r.Violations, gaps)
	}
	got := []int{r.Attempts, r.Tries, r.Retried, r.Replayed, r.Adopted, r.Unheard, r.Late, r.Sighted, r.Memory.Attempt, r.Memory.Within.Late.HeapKB}
	if want := []int{2, 11, 3, 1, 1, 1, 1, 1, 2, 2000}; !slices.Equal(got, want) {
		t.Errorf("the figures are %v, want %v:\n%v", got, want, r)
	}
}

func TestEachViolationIsFound(t *testing.T) {
	for want, tell := range map[string]func(*story){
		"run again: short-1 had succeeded in try 1, and began try 2": func(s *story) { s.begin("short-1", 2) },
		"run again: flaky-1 had succeeded in try 2, and began try 1": func(s *story) { s.begin("flaky-1", 1) },
		"run again: endless-1 had stopped in try 1, and began try 2": func(s *story) { s.begin("endless-1", 2) },
		"run again: try 1 of long-2 began a second time":             func(s *story) { s.begin("long-2", 1); s.begin("long-2", 1) },
		"run again: once-3 is AtMostOnce":                            func(s *story) { s.begin("once-3", 1); s.begin("once-3", 2) },
		"run again: long-2 succeeded in try 1, but began try 2": func(s *story) {
			s.try("long-2", 1, 0)
			s.begin("long-2", 2)
			s.end("long-2", 1, soak.Succeeded)
		},

		"lost: short-1 had succeeded in try 1, but attempt 2 says": func(s *story) { s.end("short-1", 1, soak.Failed) },
		"lost: short-2 is said to have succeeded":                  func(s *story) { s.end("short-2", 1, soak.Succeeded) },
		"lost: flaky-2 is said to have succeeded":                  func(s *story) { s.try("flaky-2", 1, 3); s.end("flaky-2", 1, soak.Succeeded) },
		"lost: flaky-2 failed in try 1":                            func(s *story) { s.try("flaky-2", 1, 3); s.end("flaky-2", 1, soak.Failed) },
		"lost: short-2 stopped":                                    func(s *story) { s.end("short-2", 0, soak.Stopped) },
		"lost: long-2 has not ended in 5m":                         func(s *story) { s.begin("long-2", 1); s.hold(6*time.Minute, "long-2/1") },
		"lost: long-2 never ended":                                 func(s *story) { s.begin("long-2", 1); s.settle(soak.Sighting{}) },
		"lost: the AM has not come to the end":                     func(s *story) { s.add(soak.Entry{Event: soak.Settled}) },
		"lost: the application has ended as FAILED": func(s *story) {
			s.add(soak.Entry{Event: soak.Sighted, Sighting: soak.Sighting{FinalStatus: "FAILED"}})
		},
		"lost: the application has ended as SUCCEEDED": func(s *story) {
			s.add(soak.Entry{Event: soak.Sighted, Sighting: soak.Sighting{FinalStatus: "SUCCEEDED"}})
		},
		"the AM broke: panic": func(s *story) { s.add(soak.Entry{Event: soak.Broke, Note: "panic"}) },

		"leaked: the RM has held unlaunched (no try began in it)":  func(s *story) { s.hold(6*time.Minute, "unlaunched") },
		"leaked: the RM has held endless-1/1 (try 1 of endless-1)": func(s *story) { s.hold(6*time.Minute, "endless-1/1") },
		"leaked: the RM has held am1":                              func(s *story) { s.hold(6*time.Minute, "am1") },
		"leaked: the RM has held long-2/1": func(s *story) {
			s.begin("long-2", 1)
			s.begin("long-2", 2)
			s.hold(3*time.Minute, "long-2/1", "long-2/2")
			s.add(soak.Entry{Event: soak.Exited, Task: "long-2", Try: 2})
			s.end("long-2", 2, soak.Succeeded)
			s.hold(3*time.Minute, "long-2/1")
		},
		"leaked: the RM still holds short-1/1":  func(s *story) { s.settle(soak.Sighting{Containers: []string{"short-1/1"}}) },
		"leaked: the process of endless-1/1":    func(s *story) { s.settle(soak.Sighting{Processes: []string{"endless-1/1"}}) },
		"leaked: the RM still has asks for 2 c": func(s *story) { s.settle(soak.Sighting{Pending: 2}) },

		"run again: map[3] had its result, and ran in w2": func(s *story) { s.item(3, "w2", "") },
		"lost: map[5] has yielded \"24\"":                 func(s *story) { s.item(5, "w2", "24") },
		"lost: map[5] has a result, and never ran":        func(s *story) { s.item(5, "", "25") },
		"lost: r3 is said to be ready":                    func(s *story) { s.add(soak.Entry{Event: soak.Served, Note: "r1 r3"}) },
		"lost: the service has not been whole":            func(s *story) { s.holdWhile(6*time.Minute, func() { s.item(5, "w1", "25") }) },
		"lost: the pool has yielded nothing new": func(s *story) {
			s.holdWhile(6*time.Minute, func() { s.add(soak.Entry{Event: soak.Served, Note: "r1 r2"}) })
		},
		"leaked: the RM has held 3 containers of the kind worker": func(s *story) {
			s.moveIn(soak.Worker, "w3")
			s.hold(6*time.Minute, "w1", "w2", "w3", "r1", "r2")
		},
		"leaked: the RM still holds w1": func(s *story) { s.settle(soak.Sighting{Containers: []string{"w1"}}) },

		"growth: short-1 was forgotten": func(s *story) { s.add(soak.Entry{Event: soak.Forgot, Task: "short-1"}) },
	} {
		t.Run(want, func(t *testing.T) {
			s := sound()
			tell(s)
			if got := soak.Check(s.entries).Violations; len(got) != 1 || !strings.HasPrefix(got[0], want) {
				t.Errorf("the violations are %q", got)
			}
		})
	}
}

func TestGrowthWithinAnAttempt(t *testing.T) {
	for want, usage := range map[string]func(int) soak.Usage{
		"live heap":       func(i int) soak.Usage { return soak.Usage{HeapKB: 1000 + 6*i} },
		"resident memory": func(i int) soak.Usage { return soak.Usage{ResidentKB: 20000 + 200*i} },
		"goroutines":      func(i int) soak.Usage { return soak.Usage{Goroutines: 30 + i/2} },
		"open files":      func(i int) soak.Usage { return soak.Usage{Files: 10 + i/5} },
	} {
		s := newStory()
		s.measure(100, usage)
		for range 30 { // short lives, which hide the growth from a view of the whole
			s.restart()
			s.measure(10, usage)
		}
		s.settle(soak.Sighting{})
		got := soak.Check(s.entries).Violations
		if len(got) != 1 || !strings.HasPrefix(got[0], "growth: "+want) || !strings.HasSuffix(got[0], "within attempt 1") {
			t.Errorf("with growth of %s the violations are %q", want, got)
		}
	}
}

func TestGrowthAcrossAttempts(t *testing.T) {
	s := newStory()
	for range 8 {
		s.measure(30, func(int) soak.Usage { return soak.Usage{HeapKB: 1000 + 100*s.attempt} })
		s.restart()
	}
	s.settle(soak.Sighting{})
	want := []string{"growth: live heap in KB went from 1400 to 1800 across attempts"}
	if got := soak.Check(s.entries).Violations; !slices.Equal(got, want) {
		t.Errorf("the violations are %q, want %q", got, want)
	}
}

func TestIdleRunProvesNothing(t *testing.T) {
	s := newStory()
	s.settle(soak.Sighting{})
	if gaps := soak.Check(s.entries).Gaps([]string{"kill AM", "pause RM"}); len(gaps) != 16 {
		t.Errorf("want gaps for two faults, six kinds of task and eight figures, but got %q", gaps)
	}
}
