package changelog

import (
	"fmt"
	"maps"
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
}

// An Outcome says whether and how a task has ended.
type Outcome int

// The outcomes. Logs store these numbers, so new ones go at the end.
const (
	Unfinished Outcome = iota
	Succeeded
	Failed   // its last try did not succeed, and no retry was left
	Stopped  // at the application's request
	Refused  // the cluster cannot grant its request
	TimedOut // its request was not granted in time
)

func (o Outcome) String() string {
	names := []string{"unfinished", "succeeded", "failed", "stopped", "refused", "timed out"}
	if o < 0 || int(o) >= len(names) {
		return fmt.Sprintf("Outcome(%d)", int(o))
	}
	return names[o]
}

func newState() State {
	return State{
		Live:   map[records.ContainerID]Container{},
		Tasks:  map[string]Task{},
		Groups: map[string]Group{},
		Values: map[string][]byte{},
	}
}

func (s *State) clone() State {
	return State{Live: maps.Clone(s.Live), Tasks: maps.Clone(s.Tasks), Groups: maps.Clone(s.Groups), Values: maps.Clone(s.Values)}
}

// change edits the named task, which it adds if need be.
func (s *State) change(name string, edit func(*Task)) {
	t := s.Tasks[name]
	t.Name = name
	edit(&t)
	s.Tasks[name] = t
}

func (r ContainerAdded) apply(s *State) {
	c := r.Container
	s.Live[c.ID] = c
	if c.Task != "" {
		s.change(c.Task, func(t *Task) {
			t.Version, t.Last, t.Exit, t.Exited = c.Version, c, records.Exit{}, time.Time{}
		})
	}
}

func (r ContainerRemoved) apply(s *State) {
	c, live := s.Live[r.ID]
	delete(s.Live, r.ID)
	if t, known := s.Tasks[c.Task]; live && known && t.Last.ID == r.ID {
		t.Exit, t.Exited = r.Exit, r.Time
		s.Tasks[c.Task] = t
	}
}

func (r TaskRetried) apply(s *State) {
	s.change(r.Name, func(t *Task) { t.Retries = r.Retries })
}

func (r StopRequested) apply(s *State) {
	s.change(r.Name, func(t *Task) { t.StopRequested = true })
}

func (r TaskEnded) apply(s *State) {
	s.change(r.Name, func(t *Task) { t.Version, t.Outcome, t.Cause = r.Version, r.Outcome, r.Cause })
}

func (r GroupChanged) apply(s *State) {
	s.Groups[r.Group.Name] = r.Group
}

func (r TaskForgotten) apply(s *State)  { delete(s.Tasks, r.Name) }
func (r GroupForgotten) apply(s *State) { delete(s.Groups, r.Name) }
func (r Put) apply(s *State)            { s.Values[r.Key] = r.Value }
func (r Delete) apply(s *State)         { delete(s.Values, r.Key) }
