package core

import (
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// An Input is one of the types in this file.
type Input interface{ apply(*Core) error }

// From the log and the clock.
type (
	// Recover gives the log's state, and the containers that the ResourceManager listed at registration.
	Recover struct {
		State            changelog.State
		Survivors        []records.Container
		SurvivorsUnknown bool
	}
	// Committed says that the oldest [Commit] that was not yet answered is durable.
	Committed struct{}
	// Tick says that [Core.Deadline] has come.
	Tick struct{}
)

// From the caller.
type (
	// Start adds a task or a group, or claims the known one of that name.
	Start struct {
		Group   string // empty for a lone task
		Version string
		Members []Member
		Policy  Policy
	}
	// Stop ends a unit.
	Stop struct{ Unit *Unit }
	// Fail stops a try, and makes it a failure of its task.
	Fail struct {
		Task   *Task
		Try    int
		Reason string
	}
	// SetResult logs what a try returns.
	SetResult struct {
		Task   *Task
		Try    int
		Result string
	}
	// Forget frees the names of a unit that has ended.
	Forget struct{ Unit *Unit }
	// Exclude says that the caller has excluded hosts, racks or nodes.
	Exclude struct{ Places []string }
	// Readmit says that the caller has readmitted some.
	Readmit struct{ Places []string }
	// Prepared answers [Prepare].
	Prepared struct {
		ID      records.ContainerID
		Context *records.LaunchContext
		Err     error
	}
)

// A Member is one task of a [Start].
type Member struct {
	Name    string
	Request *records.Request // which the core copies
}

// From the ResourceManager.
type (
	// Granted answers a task's [Ask], unless that was canceled.
	Granted struct {
		Task      *Task
		Container records.Container
	}
	// AskFailed is the other answer.
	AskFailed struct {
		Task    *Task
		Outcome changelog.Outcome
		Cause   string
	}
	// Completed reports a container's end. It is answered by [Ack].
	Completed struct {
		ID   records.ContainerID
		Exit records.Exit
	}
	// Survived reports a running container of an earlier attempt that [Recover] did not list.
	Survived struct{ Container records.Container }
	// Threatened reports a preemption notice.
	Threatened struct {
		ID     records.ContainerID
		Strict bool
	}
	// Updated reports that a container has a new size or execution type.
	Updated struct{ Container records.Container }
	// NodesListed answers [ListNodes].
	NodesListed struct {
		Nodes  []records.NodeReport
		Failed bool
	}
	// NodeChanged reports a node's new state.
	NodeChanged struct{ Node records.NodeReport }
	// NodesCounted reports how many nodes are usable, which serves while they cannot be listed.
	NodesCounted struct{ Count int }
)

// From the nodes.
type (
	// StartReplied answers [StartContainer].
	StartReplied struct {
		ID     records.ContainerID
		Result StartResult
		Cause  string // unless it was accepted
		// NodeFault says that the node is to blame, and NoToken that this attempt has no token for it.
		NodeFault, NoToken bool
	}
	// Launched answers [WatchLaunch]: the container's process has begun.
	Launched struct{ ID records.ContainerID }
	// StopReplied answers [StopContainer]. The exit's reason is ExitUnknown if the node gave none.
	StopReplied struct {
		ID   records.ContainerID
		Exit records.Exit
	}
)

// A StartResult is what is known of a start once its call has ended.
type StartResult int

// The results of a start.
const (
	Accepted   StartResult = iota
	BadLaunch              // the launch context is at fault, and nothing ran
	NotStarted             // nothing ran
	Unanswered             // it may or may not run
)
