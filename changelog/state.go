package changelog

import (
	"fmt"
	"time"

	"github.com/yarnam/yarnam/records"
)

// State is the sum of a log's records. Its slices and the maps inside its
// values are shared with the log: do not change them.
type State struct {
	Live   map[records.ContainerID]Container
	Tasks  map[string]Task  // by name, until forgotten
	Groups map[string]Group // by name, until forgotten
	Values map[string][]byte
}

// A Container is a container that the application has put to use. Only ID and
// Node are needed.
type Container struct {
	ID          records.ContainerID
	Node        records.NodeID
	HTTPAddress string
	Resource    records.Resource
	Time        time.Time // when it was added

	Task    string        // the task that it runs, if any
	Version string        // of the task's spec
	Try     int           // from 1; in a group, the generation
	Spread  string        // its request's [records.Placement.Spread]
	Grace   time.Duration // how long it may take to stop

	RunLimit time.Duration // how long its process may run; zero for no limit
	Began    time.Time     // when its process was first seen to run, if that has been noted
	// Failure, unless nil, says that the container is to be stopped and has failed, whatever its exit.
	Failure *records.Exit
	// Result is what its process has returned so far, which may be any bytes.
	Result string
}

// A Task is what the log knows of a named piece of work.
type Task struct {
	Name    string
	Version string
	Retries Retries

	Last   Container    // its latest try, live or not; zero if it has had none
	Exit   records.Exit // how Last ended, once it is not live
	Exited time.Time    // and when

	StopRequested bool
	Outcome       Outcome
	Cause         string
}

// A Group is a set of tasks that start and retry together.
type Group struct {
	Name    string
	Version string
	Members []string
	Retries Retries
}

// Retries counts the tries of a task or group that did not succeed.
type Retries struct {
	Failures      int // through its own fault
	Interruptions int // through the cluster's

	// BackoffFrom is what to subtract from their sum to get how many have come since the back-off
	// last began anew. It is negative if that was before the present window.
	BackoffFrom int
	// Since is when the first of them ended, if they are counted in a window.
	Since time.Time
}

// An Outcome says whether and how a task has ended.
type Outcome int

// The outcomes. Logs store these numbers, so new ones go at the end.
const (
	Unfinished Outcome = iota
	Succeeded
	Failed      // its last try did not succeed, and no retry was left
	Stopped     // at the application's request
	Refused     // the cluster cannot grant its request
	TimedOut    // its request was not granted in time
	Unsupported // Refused, for want of a feature
)

func (o Outcome) String() string {
	names := []string{"unfinished", "succeeded", "failed", "stopped", "refused", "timed out", "unsupported"}
	if o < 0 || int(o) >= len(names) {
		return fmt.Sprintf("Outcome(%d)", int(o))
	}
	return names[o]
}
