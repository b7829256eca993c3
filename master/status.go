package master

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// A State is a task's stage of life.
type State int

const (
	// Pending tasks wait for a container, for a back-off to pass, or to be claimed.
	Pending State = iota
	// Launching tasks have a container that is being started.
	Launching
	// Running tasks have been handed to a node, which may still be fetching
	// their files. A member whose try has ended stays so until all have.
	Running
	// Ended tasks will not be tried again.
	Ended
)

func (s State) String() string {
	if s < Pending || s > Ended {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"pending", "launching", "running", "ended"}[s]
}

// A Status is a snapshot of a task. It shows nothing that the log could forget.
type Status struct {
	State State
	// Try is the number of the latest try, or 0 before the first.
	Try int
	// Container is that of the latest try, without its token.
	Container records.Container
	// Started is when the latest try was logged, just before its launch.
	Started time.Time
	// LogURL is the node's page for the latest try's log files.
	LogURL string
	// Exit is that of the latest try to have ended, if any has, and Exited is
	// when a master heard of it. It is before Started while a later try runs.
	Exit   records.Exit
	Exited time.Time
	// Err is the [*TaskError] of a task that has ended without success.
	Err error
	// Failures and Interruptions are the counts that [Retry] bounds.
	Failures, Interruptions int
	// Unclaimed is set for a task of an earlier attempt whose spec
	// [Master.Start] has not supplied. It keeps running, but is not retried.
	Unclaimed bool
	// Waiting is how long the task's current ask has been pending, if it has
	// one, and WaitReason the likely reason.
	Waiting    time.Duration
	WaitReason amrm.WaitReason
}

// Status returns where the task stands now.
func (t *Task) Status() Status {
	t.unit.m.mu.Lock()
	defer t.unit.m.mu.Unlock()
	s := t.snapshot()
	if t.ask != nil {
		s.Waiting, s.WaitReason = t.ask.Age(), t.ask.Reason()
	}
	return s
}

// shown is what a task's [Status] is made from.
type shown struct {
	state     State
	try       int
	container *records.Container // nil before the first try
	started   time.Time
	ending    *ending // nil until a try has ended
	retries   changelog.Retries
	err       error
}

// The methods below change what the caller sees. Master.mu must be held, and
// what they show must be committed.

func (t *Task) snapshot() Status {
	shown := &t.shown
	s := Status{
		State: shown.state, Try: shown.try, Started: shown.started, Err: shown.err,
		Failures: shown.retries.Failures, Interruptions: shown.retries.Interruptions,
		Unclaimed: t.unit.policy == nil && shown.state != Ended,
	}
	if c := shown.container; c != nil {
		s.Container, s.LogURL = *c, t.unit.m.logURL(*c)
	}
	if end := shown.ending; end != nil {
		s.Exit, s.Exited = end.exit, end.time
	}
	return s
}

func (t *Task) announce() {
	m := t.unit.m
	if entry := m.log.Check(zap.DebugLevel, "task changed"); entry != nil {
		entry.Write(zap.String("task", t.name), zap.Stringer("state", t.shown.state), zap.Int("try", t.shown.try))
	}
	if len(m.listeners) > 0 {
		m.publish(TaskChanged{Task: t, Status: t.snapshot()})
	}
	m.reportProgress()
}

func (t *Task) enter(state State) {
	stats := &t.unit.m.stats
	*stats.tasksIn(t.shown.state)--
	*stats.tasksIn(state)++
	t.shown.state = state
}

func (t *Task) show(state State, retries changelog.Retries) {
	t.enter(state)
	t.shown.retries = retries
	t.announce()
}

func (t *Task) showTry(tr *try, state State) {
	t.enter(state)
	t.shown.try, t.shown.container = tr.number, tr.container
	t.announce()
}

// showExit makes no announcement: the change of state that follows it does.
func (t *Task) showExit(end *ending) {
	m := t.unit.m
	t.shown.ending = end
	m.stats.countExit(end.exit)
	if end.exit.Blame() != records.BlameNobody {
		m.log.Info("try did not succeed", zap.String("task", t.name), zap.Int("try", t.shown.try),
			zap.Stringer("container", t.shown.container.ID), zap.Stringer("exit", end.exit))
	}
}

func (t *Task) showEnd(outcome changelog.Outcome, cause string) {
	m := t.unit.m
	if outcome != changelog.Succeeded {
		s := t.snapshot()
		t.shown.err = &TaskError{Task: t.name, Tries: s.Try, Exit: s.Exit, LogURL: s.LogURL, outcome: outcome, cause: cause}
	}
	t.recipe = nil
	m.ended++
	t.show(Ended, t.unit.retries)
	m.wakeWaiters(t)
}
