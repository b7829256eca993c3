package records

import "time"

// DefaultPartition, as a [Request.Label], asks for nodes without a label even
// where the queue's default is a labelled partition.
const DefaultPartition = "<DEFAULT_PARTITION>"

// A Request describes a container to ask for. Only Resource or Profile is needed.
type Request struct {
	// Resource is the least that the container must have. The ResourceManager
	// rounds it up, and by default counts memory alone and grants one vcore.
	Resource Resource
	// Profile names one of the cluster's resource profiles. Amounts that are
	// set in Resource override the profile's.
	Profile string
	// Priority orders an application's own requests. Lower numbers go first.
	Priority int
	// Placement says where the container should or must run.
	Placement Placement
	// Label names the node partition. The default is the application's, then
	// the queue's.
	Label string
	// Execution is Guaranteed by default.
	Execution ExecutionType
	// Tags mark the container for placement constraints to refer to.
	Tags []string
	// Timeout fails the request if it is not granted in time. Zero waits for ever.
	Timeout time.Duration
}

// A Placement says where a container should run. The zero value is anywhere.
type Placement struct {
	// Hosts and Racks are preferred, any one of them.
	Hosts, Racks []string
	// Required makes them the only places that will do.
	Required bool
	// FallBackAfter lifts Required once the request has waited this long.
	// Zero never does.
	FallBackAfter time.Duration
	// Spread names a set of containers of which no two share a node. It needs
	// no support from the cluster.
	Spread string
}

// An ExecutionType says how firmly a container holds its resources.
type ExecutionType int

const (
	// Guaranteed containers have their resources set aside.
	Guaranteed ExecutionType = iota
	// Opportunistic containers queue at a node, run in spare room, and give
	// way to guaranteed ones.
	Opportunistic
)

func (e ExecutionType) String() string {
	return enumName(e, "ExecutionType", []string{"guaranteed", "opportunistic"})
}
