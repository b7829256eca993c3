package master

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master/internal/core"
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
	// their files: see [Status.Fetching]. A member whose try has ended stays so until all have.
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

// A Status is a snapshot of a task. It shows no try, exit or end that the log could forget.
type Status struct {
	State State
	// Try is the number of the latest try, or 0 before the first.
	Try int
	// Container is that of the latest try, without its token.
	Container records.Container
	// Started is when the latest try was logged, just before its launch.
	Started time.Time
	// Began is when the process of the latest try was seen to run. Its node must be
	// asked for that, which takes about a second under a [Spec.RunLimit]. Without one it
	// takes a few, or more among thousands of launches, and a later attempt asks anew.
	// It stays zero for a try that ends first.
	Began time.Time
	// Fetching says that a node has the latest try, and its process has not been seen
	// to run: the node is fetching its files, or has queued it.
	Fetching bool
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
	// one, and WaitReason the likely reason. In a burst of thousands of tasks with
	// one request, the later ones ask as the earlier ones start, or after a second in which none does.
	Waiting    time.Duration
	WaitReason amrm.WaitReason
	// Delay is why a pending task has no ask, and NextTry when one that is [BackingOff]
	// will make it. Like the two above, they are not set in an event.
	Delay   Delay
	NextTry time.Time
}

// Status returns where the task stands now.
func (t *Task) Status() Status {
	s := t.status(t.view.Load())
	switch ask := t.ask.Load(); {
	case s.State != Pending || s.Unclaimed:
	case ask != nil:
		s.Waiting, s.WaitReason = ask.Age(), ask.Reason()
	default:
		s.Delay, s.NextTry = t.delayNow()
	}
	return s
}

func (t *Task) status(v *core.View) Status {
	s := Status{State: State(v.State), Failures: v.Failures, Interruptions: v.Interruptions, Unclaimed: v.Unclaimed}
	if try := v.Try; try != nil {
		s.Try, s.Container, s.Started, s.Began = try.Number, try.Container(), try.Started, try.Began
		s.LogURL = t.m.LogURL(s.Container)
		s.Fetching = s.State == Running && s.Began.IsZero() && (v.Ending == nil || v.Ending.Try.Number != try.Number)
	}
	if e := v.Ending; e != nil {
		s.Exit, s.Exited = e.Exit, e.Time
	}
	if s.State == Ended && t.err != nil {
		s.Err = t.err
	}
	return s
}

// failure returns the error of a task that has come to an end other than success.
func (t *Task) failure(v *core.View, end *core.End) *TaskError {
	s := t.status(v)
	return &TaskError{Task: t.Name(), Tries: s.Try, Exit: s.Exit, LogURL: s.LogURL, outcome: end.Outcome, cause: end.Cause}
}

// show makes a task's new view the caller's.
func (d *driver) show(e core.Show) {
	if facade(e.Task) == nil {
		d.introduce(e.Task.Unit())
	}
	t, v := facade(e.Task), e.View
	if v.End != nil {
		t.command = nil
		if v.End.Outcome != changelog.Succeeded && t.err == nil {
			t.err = t.failure(v, v.End)
		}
	}
	if v.State == core.Pending {
		d.noteDelay(t)
	}
	t.view.Store(v)
	if !e.Announce {
		return
	}
	if entry := d.log.Check(zap.DebugLevel, "task changed"); entry != nil {
		entry.Write(zap.Stringer("task", t), zap.Stringer("state", State(v.State)), zap.Int("try", t.status(v).Try))
	}
	if len(d.listeners) > 0 {
		d.publish(TaskChanged{Task: t, Status: t.status(v)})
	}
}

// introduce makes the tasks of a new unit, all at once: an event for one member gives access to the rest.
func (d *driver) introduce(u *core.Unit) {
	var g *Group
	if u.Group() != "" {
		g = &Group{&members{}}
	}
	for _, member := range u.Tasks() {
		t := &Task{m: d.Master, core: member, group: g}
		member.Facade = t
		if g != nil {
			t.view.Store(&core.View{})
			g.tasks = append(g.tasks, t)
		}
	}
}
