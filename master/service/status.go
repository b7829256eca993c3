package service

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/records"
)

// A Replica is one of a service's replicas, in one container. While it is being replaced, two have its name.
type Replica struct {
	// Name, such as "web-0", and Number stay with a replica through all its containers.
	Name    string `json:"name"`
	Number  int    `json:"number"`
	Version string `json:"version"`
	// Task names the master.Task that runs it in this container, such as "web-0.7".
	Task string `json:"task"`
	// Addresses holds a host:port for each of its ports and announced addresses, by name. It must not be modified.
	Addresses map[string]string `json:"addresses"`
}

// A Status is a snapshot of a service. It shows nothing that the log could forget.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Problem tells of a crash loop, or of a change log that has no room for new replicas.
	Problem string `json:"problem,omitzero"`
	// Wanted and Version are what the service should have, and Ready is how many replicas discovery lists.
	Wanted  int    `json:"wanted"`
	Version string `json:"version"`
	Ready   int    `json:"ready"`
	// RolledBack says why the latest upgrade was rolled back, if it was.
	RolledBack string `json:"rolledBack,omitzero"`
	// Replicas are in the order of their numbers, and of their ages.
	Replicas []ReplicaStatus `json:"replicas"`
}

// A ReplicaStatus is a part of a [Status].
type ReplicaStatus struct {
	Replica
	Phase Phase `json:"phase"`
	// Detail says what it waits for, what its probe has found, or why it leaves.
	Detail string `json:"detail,omitzero"`
	// Failures counts those of the replica in a row: see [Restart].
	Failures int `json:"failures,omitzero"`
	// Container and Node are zero until it has a container.
	Container records.ContainerID `json:"container,omitzero"`
	Node      records.NodeID      `json:"node,omitzero"`
}

// A State sums a service up. More may be added.
type State string

// The states of a service.
const (
	StateStarting    State = "starting"     // its replicas have not yet all been ready
	StateReady       State = "ready"        // it has just the replicas that are wanted, and all are ready
	StateChanging    State = "changing"     // some are missing, unready or leaving
	StateUpgrading   State = "upgrading"    // some are of an earlier version
	StateRollingBack State = "rolling back" // some are of a version that was given up
	StateCrashLoop   State = "crash loop"   // one keeps failing
	StateStopping    State = "stopping"
	StateStopped     State = "stopped"
)

// A Phase is a replica's stage of life. More may be added.
type Phase string

// The phases of a replica.
const (
	PhaseWaiting  Phase = "waiting"  // for a back-off to pass, for a service that it needs, or for others to end
	PhasePending  Phase = "pending"  // for a container
	PhaseStarting Phase = "starting" // it is launched, and has not been ready yet
	PhaseReady    Phase = "ready"    // discovery lists it
	PhaseUnready  Phase = "unready"  // it has been ready, and fails its probe
	PhaseDraining Phase = "draining"
	PhaseStopping Phase = "stopping"
)

// String returns a form such as "web-0 v1 ready at http=node3:12345 in container_... on node3:8041".
func (r ReplicaStatus) String() string {
	text := strings.Join(slices.DeleteFunc([]string{r.Name, r.Version, string(r.Phase)}, func(word string) bool { return word == "" }), " ")
	if len(r.Addresses) > 0 {
		text += " at " + r.addresses()
	}
	if r.Container != (records.ContainerID{}) {
		text += fmt.Sprintf(" in %v on %v", r.Container, r.Node)
	}
	if r.Detail != "" {
		text += ": " + r.Detail
	}
	return text
}

func (r Replica) addresses() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(r.Addresses)) {
		pairs = append(pairs, name+"="+r.Addresses[name])
	}
	return strings.Join(pairs, ",")
}
