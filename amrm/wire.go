package amrm

import (
	"cmp"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

const (
	// partitionKey is the attribute by which a constraint names a node label.
	partitionKey = "yarn_node_partition/"
	// placeholderTag marks constrained containers that have no tag of their
	// own. The placement processor drops a request without any, silently.
	placeholderTag = "untagged"
)

func callToPB(call asks.Call) *pb.AllocateRequest {
	m := &pb.AllocateRequest{
		ResponseId:     &call.ResponseID,
		Release:        convert.All(call.Release, convert.ContainerIDToPB),
		UpdateRequests: convert.All(call.Updates, updateToPB),
	}
	for _, row := range call.Rows {
		if row.Request.Constrained() {
			m.SchedulingRequests = append(m.SchedulingRequests, schedulingRequestToPB(row))
		} else {
			m.Ask = append(m.Ask, rowToPB(row))
		}
	}
	if len(call.Exclude)+len(call.Readmit) > 0 {
		m.BlacklistRequest = &pb.ResourceBlacklistRequest{BlacklistAdditions: call.Exclude, BlacklistRemovals: call.Readmit}
	}
	return m
}

func rowToPB(row asks.Row) *pb.ResourceRequest {
	r := row.Request
	m := &pb.ResourceRequest{
		AllocationRequestId: &row.ID, Priority: convert.PriorityToPB(r.Priority),
		ResourceName: &row.Place, NumContainers: new(int32(row.Count)), RelaxLocality: &row.Relax,
		Capability: convert.ResourceToPB(r.Resource), ExecutionTypeRequest: executionToPB(r.Execution),
	}
	if row.Place == asks.Anywhere {
		m.NodeLabelExpression = convert.LabelToPB(r.Label)
	}
	return m
}

func executionToPB(e records.ExecutionType) *pb.ExecutionTypeRequest {
	return &pb.ExecutionTypeRequest{ExecutionType: convert.ExecutionTypeToPB(e), EnforceExecutionType: new(true)}
}

func schedulingRequestToPB(row asks.Row) *pb.SchedulingRequest {
	r := row.Request
	m := &pb.SchedulingRequest{
		AllocationRequestId: &row.ID, Priority: convert.PriorityToPB(r.Priority), ExecutionType: executionToPB(r.Execution),
		ResourceSizing:      &pb.ResourceSizing{NumAllocations: new(int32(row.Count)), Resources: convert.ResourceToPB(r.Resource)},
		AllocationTags:      r.Tags,
		PlacementConstraint: constraintToPB(r.Constraint),
	}
	if len(r.Tags) == 0 {
		m.AllocationTags = []string{placeholderTag}
	}
	if label := convert.LabelToPB(r.Label); label != nil { // the scheduler looks for it only among the targets of a simple constraint
		if m.PlacementConstraint == nil {
			m.PlacementConstraint = simpleConstraint(records.NodeScope, 1, records.Unlimited)
		}
		simple := m.GetPlacementConstraint().GetSimpleConstraint()
		simple.TargetExpressions = append(simple.TargetExpressions,
			target(pb.PlacementConstraintTarget_NODE_ATTRIBUTE, partitionKey, *label))
	}
	return m
}

func constraintToPB(c records.Constraint) *pb.PlacementConstraint {
	switch c.Kind {
	case records.TagCount:
		return simpleConstraint(c.Scope, c.Min, c.Max,
			target(pb.PlacementConstraintTarget_ALLOCATION_TAG, cmp.Or(c.Namespace, "self"), c.Tags...))
	case records.AttributeEqual:
		return attributeConstraint(c, pb.NodeAttributeOpCode_EQ)
	case records.AttributeNotEqual:
		return attributeConstraint(c, pb.NodeAttributeOpCode_NE)
	case records.AllOf:
		return compositeConstraint(c, pb.CompositePlacementConstraint_AND)
	case records.AnyOf:
		return compositeConstraint(c, pb.CompositePlacementConstraint_OR)
	default:
		return nil
	}
}

func simpleConstraint(scope records.Scope, least, most int, targets ...*pb.PlacementConstraintTarget) *pb.PlacementConstraint {
	return &pb.PlacementConstraint{SimpleConstraint: &pb.SimplePlacementConstraint{
		Scope: new(scope.String()), MinCardinality: new(int32(least)), MaxCardinality: new(int32(most)), TargetExpressions: targets,
	}}
}

func attributeConstraint(c records.Constraint, op pb.NodeAttributeOpCode) *pb.PlacementConstraint {
	m := simpleConstraint(records.NodeScope, -1, -1, target(pb.PlacementConstraintTarget_NODE_ATTRIBUTE, c.Attribute, c.Value))
	m.SimpleConstraint.AttributeOpCode = &op
	return m
}

func compositeConstraint(c records.Constraint, kind pb.CompositePlacementConstraint_CompositeType) *pb.PlacementConstraint {
	return &pb.PlacementConstraint{CompositeConstraint: &pb.CompositePlacementConstraint{
		CompositeType: &kind, ChildConstraints: convert.All(c.Terms, constraintToPB),
	}}
}

func target(kind pb.PlacementConstraintTarget_TargetType, key string, values ...string) *pb.PlacementConstraintTarget {
	return &pb.PlacementConstraintTarget{TargetType: &kind, TargetKey: &key, TargetValues: values}
}

func updateToPB(u asks.Update) *pb.UpdateContainerRequest {
	m := &pb.UpdateContainerRequest{
		ContainerId: convert.ContainerIDToPB(u.ID), ContainerVersion: new(int32(u.Version)), UpdateType: new(pb.ContainerUpdateType(u.Kind)),
	}
	switch u.Kind {
	case asks.Grow, asks.Shrink:
		m.Capability = convert.ResourceToPB(u.Resource)
	case asks.Promote:
		m.ExecutionType = convert.ExecutionTypeToPB(records.Guaranteed)
	case asks.Demote:
		m.ExecutionType = convert.ExecutionTypeToPB(records.Opportunistic)
	}
	return m
}

func replyFromPB(m *convert.AllocateReply) asks.Reply {
	return asks.Reply{
		ResponseID:  m.GetResponseId(),
		Granted:     m.Granted,
		Completed:   m.Completed,
		Survivors:   convert.All(m.GetContainersFromPreviousAttempts(), convert.ContainerFromPB),
		Updated:     convert.All(m.GetUpdatedContainers(), updateResultFromPB),
		NotUpdated:  convert.All(m.GetUpdateErrors(), updateErrorFromPB),
		Rejected:    convert.All(m.GetRejectedSchedulingRequests(), rejectionFromPB),
		Nodes:       convert.All(m.GetUpdatedNodes(), convert.NodeReportFromPB),
		Preemptions: preemptionsFromPB(m.GetPreempt()),
		NodeCount:   int(m.GetNumClusterNodes()),
		Headroom:    convert.ResourceFromPB(m.GetLimit()),
	}
}

func updateResultFromPB(m *pb.UpdatedContainer) asks.UpdateResult {
	return asks.UpdateResult{Kind: asks.UpdateKind(m.GetUpdateType()), Container: convert.ContainerFromPB(m.GetContainer())}
}

func updateErrorFromPB(m *pb.UpdateContainerError) asks.UpdateError {
	request := m.GetUpdateRequest()
	return asks.UpdateError{
		Update: asks.Update{
			ID:      convert.ContainerIDFromPB(request.GetContainerId()),
			Version: int(request.GetContainerVersion()), Kind: asks.UpdateKind(request.GetUpdateType()),
		},
		Reason: m.GetReason(), Version: int(m.GetCurrentContainerVersion()),
	}
}

func rejectionFromPB(m *pb.RejectedSchedulingRequest) asks.Rejection {
	reason := "no node with room meets the constraint"
	if m.GetReason() == pb.RejectionReason_RRP_COULD_NOT_SCHEDULE_ON_NODE {
		reason = "the scheduler has no room on the nodes that meet the constraint"
	}
	request := m.GetRequest()
	return asks.Rejection{ID: request.GetAllocationRequestId(), Count: int(request.GetResourceSizing().GetNumAllocations()), Reason: reason}
}

func preemptionsFromPB(m *pb.PreemptionMessage) []asks.Preemption {
	if m == nil {
		return nil
	}
	id := func(c *pb.PreemptionContainer) records.ContainerID { return convert.ContainerIDFromPB(c.GetId()) }
	negotiable := asks.Preemption{Containers: convert.All(m.GetContract().GetContainer(), id)}
	for _, wanted := range m.GetContract().GetResource() {
		each, n := convert.ResourceFromPB(wanted.GetResource().GetCapability()), wanted.GetResource().GetNumContainers()
		each.MemoryMB, each.VCores = each.MemoryMB*int64(n), each.VCores*int(n)
		for name := range each.Custom {
			each.Custom[name] *= int64(n)
		}
		negotiable.Resource = negotiable.Resource.Add(each)
	}
	return []asks.Preemption{{Containers: convert.All(m.GetStrictContract().GetContainer(), id), Strict: true}, negotiable}
}
