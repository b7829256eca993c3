package asks

import (
	"time"

	"github.com/yarnam/yarnam/amrm/internal/liveness"
	"github.com/yarnam/yarnam/records"
)

// Config is what a Table needs to know of its caller and of the site.
type Config struct {
	Attempt records.AttemptID
	// Interval is the time between calls when no answer is likely, up to MaxInterval.
	// IdleInterval, if longer, replaces it while no container is held.
	Interval, IdleInterval, MaxInterval time.Duration
	// Config is for the liveness of containers. Its RecoveryWait also bounds the wait for a large node.
	liveness.Config
	// RejoinWait is how long a running node may take to find an RM that has restarted.
	RejoinWait time.Duration
	// Sizes are those in the site files.
	Sizes Sizes
	// AckWait, if positive, holds calls back until each Completed has been
	// acknowledged, for at most this long.
	AckWait time.Duration
	// OwnRacks says that the caller knows racks, so that lookups need not wait
	// for the node list.
	OwnRacks bool
	// PortInNodeName says that the scheduler names nodes host:port.
	PortInNodeName bool
	// Scheduler is the name of the scheduler's class without its package, or empty for the default.
	Scheduler string
	// Opportunistic says that the RM makes opportunistic containers.
	Opportunistic bool
	// AdditiveConstraints says that the RM takes each scheduling request as
	// new work, so that a count can never be restated.
	AdditiveConstraints bool
}

// A Registration is the RM's answer to a register call.
type Registration struct {
	// Lost means that the reply went missing, so that only Types is filled in.
	Lost        bool
	Survivors   []records.Container
	Maximum     records.Resource
	Types       []string // the custom resource types
	Profiles    map[string]records.Resource
	CountsCores bool // whether the scheduler looks beyond memory
}

// A Table is the state of one attempt. It is not safe for concurrent use.
type Table struct {
	config Config
	limits Registration // without Survivors
	events []Event

	demand
	sizing
	containers
	cluster
	conversation
}

// New returns the table of an attempt that registered at now.
func New(now time.Time, config Config, reg Registration) *Table {
	t := &Table{
		config:       config,
		demand:       newDemand(firstRequestID(now, config.Attempt, reg.Survivors)),
		containers:   newContainers(liveness.New(now, config.Config), reg),
		cluster:      newCluster(),
		conversation: conversation{limit: maxChanges, unacked: map[records.ContainerID]struct{}{}},
	}
	t.setLimits(reg)
	t.registered(now, reg, true)
	for _, c := range reg.Survivors {
		t.hold(c)
	}
	return t
}

// firstRequestID returns an id above all that earlier masters have used. The
// attempt number orders attempts, and the clock orders the incarnations of an
// unmanaged master, which share one.
func firstRequestID(now time.Time, attempt records.AttemptID, survivors []records.Container) int64 {
	const clockBits = 44 // milliseconds until the year 2527
	id := int64(attempt.Number)<<clockBits + now.UnixMilli()
	for _, c := range survivors {
		if c.RequestID>>clockBits == int64(attempt.Number) {
			id = max(id, c.RequestID+1)
		}
	}
	return id
}

func (t *Table) setLimits(reg Registration) {
	reg.Survivors = nil
	t.limits, t.obstacles = reg, nil
}

// Accept takes in the reply to the call that [Table.Next] last returned.
func (t *Table) Accept(now time.Time, r Reply) {
	if !t.advance(now, r) {
		return
	}
	t.headroom = r.Headroom
	t.hearNodes(now, r.Nodes, r.NodeCount)
	t.hearProbes(now, r.NotUpdated, true) // the RM judges probes before it lists survivors
	t.adopt(now, r.Survivors)
	t.match(now, r.Granted)
	t.reject(r.Rejected)
	t.hearUpdates(r.Updated, r.NotUpdated)
	t.hearProbes(now, r.NotUpdated, false)
	t.warn(now, r.Preemptions)
	t.complete(now, r.Completed)
	t.acceptFlight(now)
	t.live.Replied(now, t.probes > 0)
	t.follow(now)
	t.queueSizeTest(now)
	t.reviewRoom(now)
}

// Resync starts over with an RM that has restarted and has just registered the
// attempt again. It has lost all asks and all grants that were never launched,
// and learns of running containers only as their nodes rejoin.
func (t *Table) Resync(now time.Time, reg Registration) {
	if !reg.Lost {
		t.setLimits(reg)
	}
	t.emit(Event{Kind: Resynced})
	t.restart(now)
	t.forgetNodes()
	t.unconfirmAll(now)
	t.adopt(now, reg.Survivors)
	t.repeatExclusions()
	t.repeatBatches()
	t.forgetOffers()
	t.registered(now, reg, false)
}
