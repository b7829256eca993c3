package reconcile

import (
	"strconv"
	"time"
)

// A Policy is the part of a service's spec that bears on decisions, with its defaults filled in.
// Package service documents the fields. It is not logged: each attempt supplies it anew.
type Policy struct {
	Ports               []string
	FirstPort, LastPort int
	Needs               []string
	RestartOnMove       bool

	// MaxUnavailable is how many replicas may be taken down ahead of their replacements.
	// WithoutRoom takes its place while the cluster has no room for those.
	MaxUnavailable, WithoutRoom int
	MaxExtra                    int
	UpgradeTimeout, Linger      time.Duration

	Backoff, MaxBackoff time.Duration
	CrashLoop           int
	FailApplication     bool
}

// A Plan is the logged state of a service as a whole.
type Plan struct {
	Replicas int    `json:"replicas"`
	Version  string `json:"version,omitzero"`
	// Previous is the version to roll back to while Upgrading.
	Previous  string `json:"previous,omitzero"`
	Upgrading bool   `json:"upgrading,omitzero"`
	// RolledBack says why the latest upgrade was given up, if it was.
	RolledBack string `json:"rolledBack,omitzero"`
	// Serial is that of the latest instance.
	Serial int `json:"serial,omitzero"`
	// Established says that all replicas have once been ready together.
	Established bool `json:"established,omitzero"`
	Stopped     bool `json:"stopped,omitzero"`
	// Failure says why the service fails the application, if it does.
	Failure string `json:"failure,omitzero"`
}

// A Replica is the state of one number of a service. Its exported fields are logged.
type Replica struct {
	// Instances holds the oldest first.
	Instances []*Instance `json:"instances,omitzero"`
	// Ends counts the instances that have ended unasked since one was last stable, and sets the back-off.
	// Failures counts those of them that were to blame, and Cause tells of the latest.
	Ends     int    `json:"ends,omitzero"`
	Failures int    `json:"failures,omitzero"`
	Cause    string `json:"cause,omitzero"`
	// Races counts the races for a port that were lost in a row.
	Races int `json:"races,omitzero"`

	service   *Service
	number    int
	notBefore time.Time // the end of the back-off
	changed   bool

	// The Cause as of the latest step that had the replica, and as it was before that.
	loggedCause, causeBefore string
}

// An Instance is one container's run of a replica. Its exported fields are logged.
type Instance struct {
	Serial  int    `json:"serial"`
	Version string `json:"version,omitzero"`
	Stage   Stage  `json:"stage,omitzero"`
	// Reason says why it must go, where neither its number nor its version does, or why it went.
	Reason Reason `json:"reason,omitzero"`

	// Host is set as it is launched. The maps are replaced, and never changed.
	Host      string            `json:"host,omitzero"`
	Ports     map[string]int    `json:"ports,omitzero"`
	Announced map[string]string `json:"announced,omitzero"`
	// Revision rises with each change of those three.
	Revision int `json:"revision,omitzero"`
	// Told is the digest of the endpoints that it was given of the services that it needs.
	Told uint64 `json:"told,omitzero"`

	// Ready says that discovery lists it, and Proven that it ever has.
	Ready  bool `json:"ready,omitzero"`
	Proven bool `json:"proven,omitzero"`

	replica *Replica
	task    string
	asked   bool      // a task may exist for it
	granted bool      // and has a container
	offered string    // the host on which its launch waits
	since   time.Time // when it was asked for, and then when its health last changed
	leaveBy time.Time // unless zero, when it leaves even without a replacement
	health  Health
	silent  time.Time // when the latest probe began that found it Lost
	problem string    // why it is not passing
	ending  *Ending
	done    [actionKinds]bool // the actions that this attempt has been given for it
}

// A Stage is how far an instance is on its way out. The log holds these numbers.
type Stage int

// The package overview describes the stages.
const (
	Active Stage = iota
	Leaving
	Stopping
	Ended
)

// A Reason says why an instance is stopped. The log holds these texts, and users see them.
type Reason string

// The reasons. Package service documents them. [Replica.Largest] counts on Moved being the longest.
const (
	ScaledDown     Reason = "scaled down"
	Upgraded       Reason = "upgraded"
	Preempted      Reason = "preempted"
	NodeDraining   Reason = "node draining"
	Moved          Reason = "dependency moved"
	Replaced       Reason = "replaced"
	ServiceStopped Reason = "service stopped"
)

// Health is what this attempt's probes say of an instance.
type Health int

const (
	// Unprobed instances have had no verdict.
	Unprobed Health = iota
	// Passing instances pass their readiness probe.
	Passing
	// Failing instances fail it, although their node answers.
	Failing
	// Unreachable instances fail it, and for all we know it is the master that is cut off.
	Unreachable
	// Lost instances have been unreachable for so long that a replacement is called for.
	Lost
)

// An Ending tells how an instance came to end without being asked to.
type Ending struct {
	Blame Blame
	Cause string
}

// Blame says how an [Ending] counts.
type Blame int

const (
	// Interrupted instances were cut short by the cluster.
	Interrupted Blame = iota
	// Failed instances exited, or were found dead.
	Failed
	// LostRace instances had a port taken by another process.
	LostRace
)

// Service returns the service of the replica.
func (r *Replica) Service() *Service { return r.service }

// Number returns the number of the replica, from 0.
func (r *Replica) Number() int { return r.number }

// Name returns the name of the replica, such as "web-0".
func (r *Replica) Name() string { return r.service.name + "-" + strconv.Itoa(r.number) }

// Replica returns the replica that the instance runs.
func (i *Instance) Replica() *Replica { return i.replica }

// Task returns the name of the instance's task, such as "web-0.7". No other instance ever has it.
func (i *Instance) Task() string { return i.task }

// available reports whether the instance is ready, and this attempt has seen so for itself.
func (i *Instance) available() bool { return i.Ready && i.health == Passing }

// mayServe reports whether, for all we know, taking the instance down would cost the service a ready replica.
func (i *Instance) mayServe() bool { return i.Proven && i.health != Failing }

// count returns how many of the replica's instances satisfy is.
func (r *Replica) count(is func(*Instance) bool) (n int) {
	for _, i := range r.Instances {
		if is(i) {
			n++
		}
	}
	return n
}

func (i *Instance) active() bool { return i.Stage == Active }
func (i *Instance) live() bool   { return i.Stage != Ended }
