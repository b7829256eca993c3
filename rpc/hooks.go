package rpc

import (
	"time"

	"github.com/yarnam/yarnam/records"
)

// Hooks are functions that observe the clients of one [Dialer]. Any may be nil.
// They run concurrently, each in the goroutine that did the work, so they must be
// quick and must not call a client or a master.
type Hooks struct {
	// RPC is called after each try of each call, to whichever server.
	RPC func(RPCInfo)
	// Heartbeat is called after each heartbeat of package amrm, however many tries it took.
	Heartbeat func(HeartbeatInfo)
	// Launch is called once package nm has started a container, or failed to.
	Launch func(LaunchInfo)
	// Commit is called after each commit of package changelog.
	Commit func(CommitInfo)
}

// RPCInfo describes one try of a call.
type RPCInfo struct {
	Service  string // the [Service]'s name
	Method   string
	Address  string
	Try      int           // from 1
	Duration time.Duration // including any wait for a connection
	Err      error
}

// HeartbeatInfo describes one allocate call to the ResourceManager.
type HeartbeatInfo struct {
	Released           int // containers in the request
	Granted, Completed int // containers in the reply, surplus and repeats included
	Duration           time.Duration
	Err                error
}

// LaunchInfo describes the start of one container.
type LaunchInfo struct {
	Container records.ContainerID
	Node      records.NodeID
	Duration  time.Duration // until the node accepted it, including the wait for its turn
	Err       error
}

// CommitInfo describes one commit to a change log.
type CommitInfo struct {
	Records  int
	Bytes    int
	Duration time.Duration // until it was durable
	Err      error
}

// Hooks returns the functions through which a client reports its work. None is
// nil: each adds to [Dialer.Stats], and then calls its like in [Options.Hooks].
func (d *Dialer) Hooks() Hooks { return d.hooks }

// WithHooks returns a dialer that is like d, but has other [Options.Hooks].
func (d *Dialer) WithHooks(hooks Hooks) *Dialer {
	other := *d
	other.hooks = d.meter.before(hooks)
	return &other
}
