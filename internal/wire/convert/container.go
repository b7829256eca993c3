package convert

import (
	"strings"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// ContainerToPB converts a grant.
func ContainerToPB(c records.Container) *pb.Container {
	return &pb.Container{
		Id:                  ContainerIDToPB(c.ID),
		NodeId:              NodeIDToPB(c.Node),
		NodeHttpAddress:     new(c.HTTPAddress),
		Resource:            ResourceToPB(c.Resource),
		Priority:            PriorityToPB(c.Priority),
		ContainerToken:      TokenToPB(c.Token),
		ExecutionType:       ExecutionTypeToPB(c.Execution),
		AllocationRequestId: new(c.RequestID),
		Version:             int32Of(c.Version),
		AllocationTags:      c.Tags,
	}
}

// ContainerFromPB converts a grant.
func ContainerFromPB(m *pb.Container) records.Container {
	return records.Container{
		ID:          ContainerIDFromPB(m.GetId()),
		Node:        NodeIDFromPB(m.GetNodeId()),
		HTTPAddress: m.GetNodeHttpAddress(),
		Resource:    ResourceFromPB(m.GetResource()),
		Priority:    PriorityFromPB(m.GetPriority()),
		Execution:   ExecutionTypeFromPB(m.GetExecutionType()),
		Tags:        m.GetAllocationTags(),
		RequestID:   m.GetAllocationRequestId(),
		Version:     int(m.GetVersion()),
		Token:       TokenFromPB(m.GetContainerToken()),
	}
}

var containerStates = enum[records.ContainerState, pb.ContainerState]{
	records.ContainerNew:      pb.ContainerState_C_NEW,
	records.ContainerRunning:  pb.ContainerState_C_RUNNING,
	records.ContainerComplete: pb.ContainerState_C_COMPLETE,
}

// The attributes of a container's status.
const (
	hostAttribute = "HOST"
	ipsAttribute  = "IPS"
)

// StatusFromPB converts a container's status. Exit is zero unless the container is complete.
func StatusFromPB(m *pb.ContainerStatus) records.ContainerStatus {
	attributes := StringMapFromPB(m.GetContainerAttributes())
	s := records.ContainerStatus{
		ID:        ContainerIDFromPB(m.GetContainerId()),
		State:     containerStates.fromPB(m.GetState()),
		Resource:  ResourceFromPB(m.GetCapability()),
		Execution: ExecutionTypeFromPB(m.GetExecutionType()),
		Host:      attributes[hostAttribute],
	}
	if ips := attributes[ipsAttribute]; ips != "" {
		s.IPs = strings.Split(ips, ",")
	}
	if s.State == records.ContainerComplete {
		s.Exit = ExitFromPB(m)
	} else if m != nil && m.ContainerSubState != nil {
		sub, code := m.GetContainerSubState(), m.GetExitStatus()
		s.AwaitsLaunch = sub == pb.ContainerSubState_CSS_SCHEDULED
		s.Relaunching = s.AwaitsLaunch && code != pb.Default_ContainerStatus_ExitStatus
		s.Ending = sub == pb.ContainerSubState_CSS_COMPLETING || sub == pb.ContainerSubState_CSS_RUNNING && isKillCode(code)
	}
	return s
}

// isKillCode reports whether code is one that a node sets as it begins to kill a container, which it still
// calls running. Any other code on a running container is that of a launch before the present one.
func isKillCode(code int32) bool {
	const preempted, killedForLogs = -102, -109
	return killedForLogs <= code && code <= preempted
}

// ExitFromPB returns the exit in the status of a container that is known to be complete.
func ExitFromPB(m *pb.ContainerStatus) records.Exit {
	return newExit(int(m.GetExitStatus()), m.GetDiagnostics())
}

func newExit(code int, diagnostics string) records.Exit {
	if diagnostics == pb.Default_ContainerStatus_Diagnostics {
		diagnostics = ""
	}
	return records.NewExit(code, Diagnostics(diagnostics))
}
