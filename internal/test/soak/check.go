package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Patience bounds the wait for a task to end, or an idle container to go. It
// outlasts a chain of outages on a busy machine, and is less than the ten minutes
// after which the RM takes back an unused grant by itself.
const Patience = 5 * time.Minute

// A Report is the judgement of a run, and its figures.
type Report struct {
	// Violations are the promises that were broken. Later entries cannot undo one.
	Violations []string

	Faults   map[string]int
	Attempts int
	Tasks    map[Kind]map[Outcome]int
	Tries    int // that began
	Retried  int // tasks that began more than once
	Replayed int // times that a later attempt was handed a logged success
	// Adopted counts the successes of tries that began under one attempt and were reported by a later one.
	Adopted int
	// Unheard counts the tries that exited with 0 and were not their task's last,
	// as YARN lost the exit or their group failed.
	Unheard int
	// Late counts the tries that a node began after the master had given them up
	// and their task had ended.
	Late int
	// Sighted counts the tries that the ResourceManager was seen to hold.
	Sighted int
	Layers  Layers
	Memory  Memory
}

// Check judges a run. It can be asked at any time: what only the end can show is
// judged once there is a [Settled] entry.
func Check(entries []Entry) Report {
	a := audit{
		Report:     Report{Faults: map[string]int{}, Tasks: map[Kind]map[Outcome]int{}},
		tasks:      map[string]*task{},
		containers: map[string]*container{},
		layerAudit: newLayerAudit(),
	}
	for _, e := range entries {
		a.add(e)
	}
	return a.Report
}

// An audit is what the entries so far have told.
type audit struct {
	Report
	layerAudit

	tasks      map[string]*task
	open       []*task // wanted and, when last looked at, not ended
	containers map[string]*container
	samples    []Entry
	master     string // the container of the latest attempt
	drained    bool
	settled    bool
}

type task struct {
	name    string
	wanted  time.Time
	began   []int // tries
	under   int   // how many attempts had opened when the last of them began
	did     []int // tries that exited with 0
	verdict Entry // the first Ended
	forgot  bool
}

func (t *task) kind() Kind {
	kind, _, _ := strings.Cut(t.name, "-")
	return Kind(kind)
}

func (t *task) ended() bool { return t.verdict.Event == Ended }

type container struct {
	task     *task // nil until a try begins in it
	try      int
	sighted  bool
	idle     time.Time // when it was first sighted with nothing to do
	reported bool
}

// busy reports whether the container has the latest try of a task that has not ended.
func (c *container) busy() bool {
	return c.task != nil && !c.task.ended() && c.try == slices.Max(c.task.began)
}

func (a *audit) violate(format string, args ...any) {
	a.Violations = append(a.Violations, fmt.Sprintf(format, args...))
}

func (a *audit) task(name string) *task {
	if a.tasks[name] == nil {
		a.tasks[name] = &task{name: name}
	}
	return a.tasks[name]
}

func (a *audit) container(id string) *container {
	if a.containers[id] == nil {
		a.containers[id] = &container{}
	}
	return a.containers[id]
}

func (a *audit) add(e Entry) {
	switch e.Event {
	case Opened:
		a.Attempts++
		a.master = e.Container
	case Wanted:
		if t := a.task(e.Task); t.wanted.IsZero() {
			t.wanted, a.open = e.Time, append(a.open, t)
		}
	case Began:
		a.began(a.task(e.Task), e)
	case Exited:
		if t := a.task(e.Task); e.Code == 0 {
			t.did = append(t.did, e.Try)
		}
	case Ended:
		a.ended(a.task(e.Task), e)
	case Forgot:
		a.forgot(a.task(e.Task))
	case Measured:
		a.samples = append(a.samples, e)
	case Drained:
		a.drained = true
	case Broke:
		a.violate("the AM broke: %s", e.Note)
	case Struck:
		a.Faults[e.Fault]++
	case Sighted:
		a.sighted(e)
	case Settled:
		a.settle(e.Sighting)
	default:
		a.addOfLayer(e)
	}
}

func (a *audit) began(t *task, e Entry) {
	switch {
	case t.ended() && e.Try > t.verdict.Try, t.ended() && slices.Contains(t.began, e.Try):
		a.violate("run again: %s had %s in try %d, and began try %d in %s", t.name, t.verdict.Outcome, t.verdict.Try, e.Try, e.Container)
	case slices.Contains(t.began, e.Try):
		a.violate("run again: try %d of %s began a second time, in %s", e.Try, t.name, e.Container)
	case t.kind() == Once && len(t.began) > 0:
		a.violate("run again: %s is AtMostOnce, and began tries %d and %d", t.name, t.began[0], e.Try)
	case t.ended():
		a.Late++
	}
	t.began, t.under = append(t.began, e.Try), a.Attempts
	c := a.container(e.Container)
	c.task, c.try, c.idle = t, e.Try, time.Time{}
	a.Tries++
	if len(t.began) == 2 {
		a.Retried++
	}
}

func (a *audit) ended(t *task, e Entry) {
	if first := t.verdict; t.ended() {
		if e.Outcome != first.Outcome || e.Try != first.Try {
			a.violate("lost: %s had %s in try %d, but attempt %d says that it %s in try %d",
				t.name, first.Outcome, first.Try, e.Attempt, e.Outcome, e.Try)
		} else if e.Outcome == Succeeded {
			a.Replayed++
		}
		return
	}
	t.verdict = e
	if a.Tasks[t.kind()] == nil {
		a.Tasks[t.kind()] = map[Outcome]int{}
	}
	a.Tasks[t.kind()][e.Outcome]++
	switch {
	case e.Outcome != t.kind().goal() && (t.kind() != Once || e.Outcome != Failed):
		a.violate("lost: %s %s in try %d: %s", t.name, e.Outcome, e.Try, e.Note)
	case e.Outcome == Succeeded && !slices.Contains(t.did, e.Try):
		a.violate("lost: %s is said to have succeeded in try %d, which has not exited with 0", t.name, e.Try)
	case len(t.began) > 0 && slices.Max(t.began) > e.Try:
		a.violate("run again: %s %s in try %d, but began try %d", t.name, e.Outcome, e.Try, slices.Max(t.began))
	case e.Outcome == Succeeded:
		a.Unheard += len(t.did) - 1
		if t.under < a.Attempts {
			a.Adopted++
		}
	}
}

// goal returns how a task of the kind is meant to end.
func (k Kind) goal() Outcome {
	if k == Endless {
		return Stopped
	}
	return Succeeded
}

func (a *audit) forgot(t *task) {
	if t.forgot {
		a.violate("growth: %s was forgotten, and came back", t.name)
	}
	t.forgot = true
}

func (a *audit) sighted(e Entry) {
	if status := e.Sighting.FinalStatus; status != "UNDEFINED" && (!a.settled || status != "SUCCEEDED") {
		a.violate("lost: the application has ended as %s: %s", status, e.Note)
	}
	for _, id := range e.Sighting.Containers {
		switch c := a.container(id); {
		case id == a.master || a.residents[id].Event == MovedIn:
		case c.busy():
			if !c.sighted {
				c.sighted = true
				a.Sighted++
			}
		case c.idle.IsZero():
			c.idle = e.Time
		case e.Time.Sub(c.idle) > Patience && !c.reported:
			c.reported = true
			a.violate("leaked: the RM has held %s for over %v with nothing to do", a.describe(id), Patience)
		}
	}
	a.sightLayers(e)
	a.open = slices.DeleteFunc(a.open, func(t *task) bool {
		overdue := !t.ended() && e.Time.Sub(t.wanted) > Patience
		if overdue {
			a.violate("lost: %s has not ended in %v; it began tries %v", t.name, Patience, t.began)
		}
		return t.ended() || overdue
	})
}

func (a *audit) describe(id string) string {
	if c := a.container(id); c.task != nil {
		return fmt.Sprintf("%s (try %d of %s)", id, c.try, c.task.name)
	}
	if e, ok := a.residents[id]; ok {
		return fmt.Sprintf("%s (%s)", id, e.Task)
	}
	return id + " (no try began in it)"
}

func (a *audit) settle(s Sighting) {
	a.settled = true
	if !a.drained {
		a.violate("lost: the AM has not come to the end of its tasks")
	}
	for _, name := range slices.Sorted(maps.Keys(a.tasks)) {
		if t := a.tasks[name]; !t.ended() {
			a.violate("lost: %s never ended; it began tries %v", name, t.began)
		}
	}
	for _, id := range s.Containers {
		if id != a.master {
			a.violate("leaked: the RM still holds %s", a.describe(id))
		}
	}
	for _, id := range s.Processes {
		a.violate("leaked: the process of %s still runs", a.describe(id))
	}
	if s.Pending > 0 {
		a.violate("leaked: the RM still has asks for %d containers", s.Pending)
	}
	var growth []string
	a.Memory, growth = judgeMemory(a.samples)
	a.Violations = append(a.Violations, growth...)
}

// Gaps tells what the run has not put to the test, given the faults that it
// should have had. A run with a gap proves too little.
func (r Report) Gaps(faults []string) []string {
	var gaps []string
	need := func(ok bool, gap string) {
		if !ok {
			gaps = append(gaps, gap)
		}
	}
	for _, fault := range faults {
		need(r.Faults[fault] > 0, "no fault of the kind: "+fault)
	}
	for _, kind := range []Kind{Short, Long, Flaky, Once, Endless, Member} {
		need(r.Tasks[kind][kind.goal()] > 0, fmt.Sprintf("no %s task %s", kind, kind.goal()))
	}
	need(r.Retried > 0, "no task was tried again")
	need(r.Replayed > 0, "no later attempt was handed a logged success")
	need(r.Adopted > 0, "no try outlived its attempt and succeeded")
	need(r.Sighted > 0, "the RM was never seen to hold a try")
	need(r.Layers.Replayed > 0, "no later attempt was handed an item's logged result")
	need(r.Layers.Adopted[Worker] > 0, "no worker ran an item for a later attempt")
	need(r.Layers.Adopted[Replica] > 0, "no replica served under a later attempt")
	need(r.Memory.Samples >= minSamples, "no attempt lived long enough for its memory to be judged")
	return gaps
}

func (r Report) String() string {
	return fmt.Sprintf("faults: %v\nattempts: %d\ntasks: %v\n"+
		"tries: %d began, %d sighted at the RM, %d succeeded under a later attempt, %d exited with 0 unheard, %d began late\n"+
		"tasks tried again: %d; logged successes handed to a later attempt: %d\n%v\n%v",
		r.Faults, r.Attempts, r.Tasks, r.Tries, r.Sighted, r.Adopted, r.Unheard, r.Late, r.Retried, r.Replayed, r.Layers, r.Memory)
}
