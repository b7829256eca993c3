package core

import (
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// An Effect is one of the types in this file.
type Effect interface{ effect() }

// Commit has records written to the log, atomically and after those of earlier commits.
type Commit struct{ Records []changelog.Record }

// For the ResourceManager.
type (
	// Ask asks for one container for a task, which has no other ask.
	Ask struct {
		Task    *Task
		Request *records.Request
	}
	// CancelAsk withdraws a task's ask. A grant that crosses it is for the driver to release.
	CancelAsk struct{ Task *Task }
	// Expect names a container that the log holds to be live.
	Expect struct {
		ID     records.ContainerID
		Node   records.NodeID
		Spread string
	}
	// Release gives a container back.
	Release struct{ ID records.ContainerID }
	// Ack says that a container's end need not be reported again.
	Ack struct{ ID records.ContainerID }
	// Blacklist keeps grants off a place or, with Lift, lets them back.
	Blacklist struct {
		Place string
		Lift  bool
	}
	// ListNodes asks for the cluster's nodes.
	ListNodes struct{}
	// EndAttempt gives up this attempt, as it has a token for no node that it needs.
	EndAttempt struct{}
)

// For the nodes.
type (
	// Prepare has the launch context of a try built.
	Prepare struct {
		Try   *TryInfo
		Peers []*TryInfo // of a group's members, in one slice for all
	}
	// StartContainer has a node run a launch context.
	StartContainer struct {
		Container records.Container
		Context   *records.LaunchContext
	}
	// WatchLaunch asks to hear when a container's process has begun.
	WatchLaunch struct {
		ID       records.ContainerID
		Promptly bool
	}
	// StopContainer has a node stop a container.
	StopContainer struct {
		ID       records.ContainerID
		Node     records.NodeID
		Grace    time.Duration
		Unlogged bool // it is no task's
	}
	// Cancel cuts short the Prepare, StartContainer or StopContainer that is under way. The last
	// two must still be answered.
	Cancel struct{ ID records.ContainerID }
)

// For the caller.
type (
	// Show gives a task's new view. The first one introduces the task.
	Show struct {
		Task     *Task
		View     *View
		Announce bool // it is new, or has a new state or container size
	}
	// Settled says that there is nothing more to wait for: the views of the unit's tasks are ended or stalled.
	Settled struct{ Unit *Unit }
	// Forgotten is the last word on a unit.
	Forgotten struct{ Unit *Unit }
	// TryBegan says that a try's process runs.
	TryBegan struct{ Try *TryInfo }
	// TryEnded says that a try's end is in the log.
	TryEnded struct{ Ending *Ending }
	// Warn passes on the first preemption notice for a try.
	Warn struct {
		Try    *TryInfo
		Strict bool
	}
	// Recovered says that no try of an earlier attempt is awaited any more.
	Recovered struct{}
	// NodeExcluded says that launches keep failing on a node.
	NodeExcluded struct {
		Node  records.NodeID
		Cause string
	}
	// NodeReadmitted ends what NodeExcluded began.
	NodeReadmitted struct{ Node records.NodeID }
)

func (Commit) effect()         {}
func (Ask) effect()            {}
func (CancelAsk) effect()      {}
func (Expect) effect()         {}
func (Release) effect()        {}
func (Ack) effect()            {}
func (Blacklist) effect()      {}
func (ListNodes) effect()      {}
func (EndAttempt) effect()     {}
func (Prepare) effect()        {}
func (StartContainer) effect() {}
func (WatchLaunch) effect()    {}
func (StopContainer) effect()  {}
func (Cancel) effect()         {}
func (Show) effect()           {}
func (Settled) effect()        {}
func (Forgotten) effect()      {}
func (TryBegan) effect()       {}
func (TryEnded) effect()       {}
func (Warn) effect()           {}
func (Recovered) effect()      {}
func (NodeExcluded) effect()   {}
func (NodeReadmitted) effect() {}
