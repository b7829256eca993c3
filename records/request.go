package records

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DefaultPartition is the [Request.Label] that asks for nodes without a label,
// even where the queue's default is a labelled partition.
const DefaultPartition = "<DEFAULT_PARTITION>"

// A Request describes a container to ask for. The zero value asks for the
// cluster's smallest container, anywhere.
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
	// Like Constraint, they need a cluster with placement constraints on.
	Tags []string
	// Constraint places the container by other containers' tags or by node
	// attributes. It cannot be combined with Placement.
	Constraint Constraint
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

// Constrained reports whether r needs the cluster's support for placement
// constraints, which it does if it has tags or a constraint.
func (r Request) Constrained() bool { return len(r.Tags) > 0 || r.Constraint.Kind != Unconstrained }

// Validate reports what would keep any cluster from granting r.
func (r Request) Validate() error {
	p := r.Placement
	switch {
	case !(Resource{}).Fits(r.Resource) || negative(r.Resource.Custom):
		return fmt.Errorf("the Resource has a negative amount: %v", r.Resource)
	case r.Priority < 0 || r.Priority != int(int32(r.Priority)):
		return fmt.Errorf("the Priority %d is negative or over 32 bits", r.Priority)
	case r.Timeout < 0:
		return fmt.Errorf("the Timeout %v is negative", r.Timeout)
	case r.Execution != Guaranteed && r.Execution != Opportunistic:
		return fmt.Errorf("%v is not an execution type", r.Execution)
	case strings.ContainsAny(r.Label, "&|, "):
		return fmt.Errorf("the Label %q is not the name of one partition", r.Label)
	case slices.Contains(r.Tags, ""):
		return errors.New("the Tags include an empty tag")
	case r.Execution == Opportunistic && (p.Required || p.Spread != "" || r.Constrained()):
		return errors.New("YARN puts opportunistic containers anywhere: drop Required, Spread, Tags and Constraint")
	case r.Constrained() && (len(p.Hosts)+len(p.Racks) > 0 || p.Spread != ""):
		return errors.New("YARN cannot combine Tags or Constraint with Placement: use node attributes and anti-affinity")
	case r.Label != "" && len(r.Constraint.Terms) > 0:
		return errors.New("YARN cannot combine Label with And or Or")
	}
	if err := p.validate(); err != nil {
		return err
	}
	return r.Constraint.validate()
}

func negative(amounts map[string]int64) bool {
	for _, n := range amounts {
		if n < 0 {
			return true
		}
	}
	return false
}

func (p Placement) validate() error {
	for _, host := range p.Hosts {
		if host == "" || strings.ContainsAny(host, "*/ \t\r\n") {
			return fmt.Errorf("Placement.Hosts: %q is not a host name", host)
		}
	}
	for _, rack := range p.Racks {
		if !strings.HasPrefix(rack, "/") {
			return fmt.Errorf("Placement.Racks: %q is not a rack name such as /rack1", rack)
		}
	}
	switch {
	case p.Required && len(p.Hosts)+len(p.Racks) == 0:
		return errors.New("Placement.Required needs Hosts or Racks")
	case p.FallBackAfter < 0 || p.FallBackAfter > 0 && !p.Required:
		return errors.New("Placement.FallBackAfter must be positive, and needs Required")
	}
	return nil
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
