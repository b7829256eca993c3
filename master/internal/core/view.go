package core

import (
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// A Task is a named piece of work. Its methods may be called from any goroutine.
type Task struct {
	// Facade is the driver's own value for the task. The core never looks at it.
	Facade any

	name   string
	unit   *Unit
	order  int
	kind   *kind   // nil while it is unclaimed, and once it has ended
	try    *try    // nil unless it holds a container
	ending *Ending // of its latest try to have one, committed or not
	view   *View
	ask    askState
}

// String returns the task's name.
func (t *Task) String() string { return t.name }

// Unit returns the unit that the task is part of.
func (t *Task) Unit() *Unit { return t.unit }

// A State is a task's stage of life. Package master documents them.
type State uint8

// The states.
const (
	Pending State = iota
	Launching
	Running
	Ended
)

// A View is what the caller may know of a task. Neither it nor what it points to ever changes.
type View struct {
	Try    *TryInfo // the latest, or nil
	Ending *Ending  // of the latest try to have ended, or nil
	End    *End     // nil until the task has ended

	Failures, Interruptions int

	State     State
	Unclaimed bool
	// Stalled says that the task is unclaimed, and has needed a spec for its next try for some time.
	Stalled bool
}

// A TryInfo describes a try.
type TryInfo struct {
	Task    *Task
	Number  int
	Started time.Time // when it was logged
	Began   time.Time // when its process was first seen to run, if it has been

	container container
	result    *string // nil for none, which most have
}

// ID returns the id of the try's container.
func (i *TryInfo) ID() records.ContainerID {
	return records.ContainerID{Attempt: i.container.like.ID.Attempt, ID: i.container.number}
}

// Node returns the node of the try's container.
func (i *TryInfo) Node() records.NodeID { return i.container.like.Node }

// Container returns the try's container, without its token.
func (i *TryInfo) Container() records.Container {
	c := *i.container.like
	c.ID, c.RequestID = i.ID(), i.container.requestID
	return c
}

// An Ending is how and when a try ended.
type Ending struct {
	Try  *TryInfo
	Exit records.Exit
	Time time.Time
}

// An End is how a unit ended.
type End struct {
	Outcome changelog.Outcome
	Cause   string
	Blamed  *Task // the one whose ending explains the outcome best
}

// Stats counts what has been shown.
type Stats struct {
	// Now is how many tasks are in each state, without the forgotten ones.
	Now [Ended + 1]int
	// Known and Over count tasks as they become known and end, recovered ones included.
	Known, Over int
	// The rest count what has happened in this attempt.
	Succeeded, Stopped, Failed, Tries, Failures, Interruptions int
}

// show makes v the view of t.
func (c *Core) show(t *Task, v View, announce bool) {
	if t.view != nil {
		c.stats.Now[t.view.State]--
	}
	c.stats.Now[v.State]++
	v.Unclaimed = t.unit.policy == nil && v.State != Ended
	v.Stalled = v.Stalled && v.Unclaimed
	t.view = &v
	c.emit(Show{Task: t, View: t.view, Announce: announce})
}

// showTry shows a try as it is now, and its task in the given state.
func (c *Core) showTry(tr *try, state State, announce bool) {
	v := *tr.Task.view
	v.State, v.Try = state, tr.TryInfo
	c.show(tr.Task, v, announce)
}

// showUnit shows all of a unit's tasks as pending or, given an end, as ended.
type showUnit struct {
	unit                    *Unit
	failures, interruptions int
	end                     *End
}

func (s showUnit) run(c *Core) {
	for _, t := range s.unit.tasks {
		v := *t.view
		v.State, v.Failures, v.Interruptions, v.End = Pending, s.failures, s.interruptions, s.end
		if s.end != nil {
			v.State, t.kind = Ended, nil
		}
		c.show(t, v, true)
	}
	if s.end != nil {
		c.stats.countEnds(s.end.Outcome, len(s.unit.tasks))
		c.emit(Settled{s.unit})
	}
}

func (s *Stats) countEnds(outcome changelog.Outcome, tasks int) {
	s.Over += tasks
	switch outcome {
	case changelog.Succeeded:
		s.Succeeded += tasks
	case changelog.Stopped:
		s.Stopped += tasks
	default:
		s.Failed += tasks
	}
}

// countCharge counts a generation that did not succeed, as its unit's retry counts do.
type countCharge struct{ failure bool }

func (a countCharge) run(c *Core) {
	if a.failure {
		c.stats.Failures++
	} else {
		c.stats.Interruptions++
	}
}
