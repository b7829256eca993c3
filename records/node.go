package records

// A NodeReport is what the ResourceManager knows of a node.
type NodeReport struct {
	ID          NodeID
	HTTPAddress string // host:port of the NodeManager's web service
	Rack        string
	State       NodeState
	Health      string // why the node is unhealthy, if it is
	Capacity    Resource
	Used        Resource
	Containers  int
	Labels      []string
	Attributes  map[string]string // by prefix/name
}

// A NodeState is a node's standing with the ResourceManager.
type NodeState int

// The states of a node. Only a running node is given new containers.
const (
	NodeUnknown NodeState = iota
	NodeNew
	NodeRunning
	NodeUnhealthy
	NodeDecommissioned
	NodeLost
	NodeRebooted
	NodeDraining // YARN's DECOMMISSIONING: its containers may run to their end
	NodeShutDown
)

func (s NodeState) String() string {
	return enumName(s, "NodeState", []string{
		"unknown", "new", "running", "unhealthy", "decommissioned", "lost", "rebooted", "draining", "shut down",
	})
}
