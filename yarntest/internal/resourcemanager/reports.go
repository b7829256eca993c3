package resourcemanager

import (
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// This file serves the calls of ApplicationClientProtocol that only read.

const rootQueue = "root"

func (m *Manager) findApplication(message *pb.ApplicationId) (*application, error) {
	id := convert.ApplicationIDFromPB(message)
	if app := m.applications[id]; app != nil {
		return app, nil
	}
	return nil, applicationNotFound.errorf("Application with id '%v' doesn't exist in RM. Please check that the job submission was successful.", id)
}

func (m *Manager) findAttempt(message *pb.ApplicationAttemptId) (*application, *attempt, error) {
	app, err := m.findApplication(message.GetApplicationId())
	if err != nil {
		return nil, nil, err
	}
	if n := int(message.GetAttemptId()); n >= 1 && n <= len(app.attempts) {
		return app, app.attempts[n-1], nil
	}
	return nil, nil, attemptNotFound.errorf("ApplicationAttempt with id '%v' doesn't exist in RM.", convert.AttemptIDFromPB(message))
}

func (m *Manager) getApplicationReport(from caller, req *pb.GetApplicationReportRequest) (*pb.GetApplicationReportResponse, error) {
	app, err := m.findApplication(req.GetApplicationId())
	if err != nil {
		return nil, err
	}
	return &pb.GetApplicationReportResponse{ApplicationReport: m.applicationReport(from, app)}, nil
}

func (m *Manager) getApplications(from caller, req *pb.GetApplicationsRequest) (*pb.GetApplicationsResponse, error) {
	hide := m.opts.Dialer.Config().Bool("yarn.webapp.filter-entity-list-by-user", false)
	reply := &pb.GetApplicationsResponse{}
	for _, app := range m.submitted {
		if app.matches(req) && (!hide || m.checkView(from, app) == nil) {
			reply.Applications = append(reply.Applications, m.applicationReport(from, app))
		}
	}
	return reply, nil
}

// matches applies a listing's filters. Only a type is compared without regard to case.
func (app *application) matches(req *pb.GetApplicationsRequest) bool {
	hasTag := func(tag string) bool { return slices.Contains(req.GetApplicationTags(), tag) }
	return admits(req.GetApplicationStates(), app.state) &&
		admits(req.GetUsers(), app.user) &&
		admits(convert.All(req.GetApplicationTypes(), strings.ToLower), strings.ToLower(app.spec.GetApplicationType())) &&
		(len(req.GetQueues()) == 0 || slices.ContainsFunc(req.GetQueues(), app.isIn)) &&
		(len(req.GetApplicationTags()) == 0 || slices.ContainsFunc(app.spec.GetApplicationTags(), hasTag)) &&
		(req.Name == nil || req.GetName() == app.spec.GetApplicationName())
}

// isIn takes a queue's name or path. A parent queue has only those applications that the scheduler still has.
func (app *application) isIn(queue string) bool {
	return app.queue == queue || app.queue == rootQueue+"."+queue || queue == rootQueue && !app.decided()
}

// admits applies a filter, of which the empty one admits everything.
func admits[T comparable](filter []T, value T) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

func (m *Manager) applicationReport(from caller, app *application) *pb.ApplicationReport {
	at := app.current()
	var used records.Resource
	for _, c := range app.containers {
		used = used.Add(c.charge())
	}
	report := &pb.ApplicationReport{
		ApplicationId:               app.spec.GetApplicationId(),
		CurrentApplicationAttemptId: convert.AttemptIDToPB(at.id),
		User:                        &app.user,
		Queue:                       &app.queue,
		Name:                        new(app.spec.GetApplicationName()),
		ApplicationType:             new(app.spec.GetApplicationType()),
		ApplicationTags:             app.spec.GetApplicationTags(),
		UnmanagedApplication:        new(app.spec.GetUnmanagedAm()),
		Priority:                    &pb.Priority{Priority: new(int32(0))},
		YarnApplicationState:        new(app.state),
		FinalApplicationStatus:      new(app.final),
		Diagnostics:                 new(app.diagnostics),
		Host:                        new(at.host),
		RpcPort:                     new(at.port),
		TrackingUrl:                 new(at.trackingURL),
		OriginalTrackingUrl:         new(at.trackingURL),
		Progress:                    new(at.progress),
		SubmitTime:                  millis(app.submitted),
		StartTime:                   millis(app.submitted),
		LaunchTime:                  millis(app.launchAt),
		FinishTime:                  millis(app.finishAt),
		AppResource_Usage: &pb.ApplicationResourceUsageReport{
			NumUsedContainers: new(int32(len(app.containers))), //nolint:gosec // A small count.
			UsedResources:     convert.ResourceToPB(used),
		},
	}
	if app.rejected {
		report.CurrentApplicationAttemptId.AttemptId = new(int32(-1))
	}
	if app.spec.GetUnmanagedAm() && from.fullName == app.user && at.state == pb.YarnApplicationAttemptState_APP_ATTEMPT_LAUNCHED {
		report.AmRmToken = m.masterToken(at.id)
	}
	if m.checkView(from, app) != nil {
		redact(report)
	}
	return report
}

func millis(t time.Time) *int64 {
	if t.IsZero() {
		return new(int64(0))
	}
	return new(t.UnixMilli())
}

func (m *Manager) getApplicationAttemptReport(from caller, req *pb.GetApplicationAttemptReportRequest) (*pb.GetApplicationAttemptReportResponse, error) {
	app, at, err := m.findAttempt(req.GetApplicationAttemptId())
	if err == nil {
		err = m.checkView(from, app)
	}
	if err != nil {
		return nil, err
	}
	return &pb.GetApplicationAttemptReportResponse{ApplicationAttemptReport: at.report()}, nil
}

func (m *Manager) getApplicationAttempts(from caller, req *pb.GetApplicationAttemptsRequest) (*pb.GetApplicationAttemptsResponse, error) {
	app, err := m.findApplication(req.GetApplicationId())
	if err == nil {
		err = m.checkView(from, app)
	}
	if err != nil {
		return nil, err
	}
	return &pb.GetApplicationAttemptsResponse{ApplicationAttempts: convert.All(app.attempts, (*attempt).report)}, nil
}

func (at *attempt) report() *pb.ApplicationAttemptReport {
	report := &pb.ApplicationAttemptReport{
		ApplicationAttemptId:        convert.AttemptIDToPB(at.id),
		YarnApplicationAttemptState: new(at.state),
		Host:                        new(at.host),
		RpcPort:                     new(at.port),
		TrackingUrl:                 new(at.trackingURL),
		OriginalTrackingUrl:         new(at.trackingURL),
		Diagnostics:                 new(at.diagnostics),
		StartTime:                   millis(at.started),
		FinishTime:                  millis(at.ended),
	}
	if at.master != (records.ContainerID{}) {
		report.AmContainerId = convert.ContainerIDToPB(at.master)
	}
	return report
}

func (m *Manager) getContainers(from caller, req *pb.GetContainersRequest) (*pb.GetContainersResponse, error) {
	app, _, err := m.findAttempt(req.GetApplicationAttemptId())
	if err == nil {
		err = m.checkView(from, app)
	}
	if err != nil {
		return nil, err
	}
	return &pb.GetContainersResponse{Containers: convert.All(app.containers.sorted(), (*container).report)}, nil
}

func (m *Manager) getContainerReport(from caller, req *pb.GetContainerReportRequest) (*pb.GetContainerReportResponse, error) {
	id := convert.ContainerIDFromPB(req.GetContainerId())
	app, _, err := m.findAttempt(convert.AttemptIDToPB(id.Attempt))
	if err == nil {
		err = m.checkView(from, app)
	}
	if err != nil {
		return nil, err
	}
	if c := app.containers[id]; c != nil {
		return &pb.GetContainerReportResponse{ContainerReport: c.report()}, nil
	}
	return nil, containerNotFound.errorf("Container with id '%v' doesn't exist in RM.", id)
}

func (c *container) report() *pb.ContainerReport {
	message := c.message()
	return &pb.ContainerReport{
		ContainerId:     message.Id,
		Resource:        message.Resource,
		NodeId:          message.NodeId,
		Priority:        message.Priority,
		ExecutionType:   message.ExecutionType,
		NodeHttpAddress: new("http://" + c.node.httpAddress),
		CreationTime:    millis(c.created),
		ContainerState:  pb.ContainerState_C_RUNNING.Enum(),
	}
}

func (m *Manager) getClusterNodes(_ caller, req *pb.GetClusterNodesRequest) (*pb.GetClusterNodesResponse, error) {
	reply := &pb.GetClusterNodesResponse{}
	for _, n := range m.registered {
		if admits(req.GetNodeStates(), n.state) {
			reply.NodeReports = append(reply.NodeReports, n.report())
		}
	}
	return reply, nil
}

func (m *Manager) getClusterMetrics(caller, *pb.GetClusterMetricsRequest) (*pb.GetClusterMetricsResponse, error) {
	count := func(state pb.NodeState) *int32 {
		return new(m.countNodes(func(n *node) bool { return n.state == state }))
	}
	return &pb.GetClusterMetricsResponse{ClusterMetrics: &pb.YarnClusterMetrics{
		NumNodeManagers:       new(m.countNodes((*node).active)),
		NumActiveNms:          count(pb.NodeState_NS_RUNNING),
		NumUnhealthyNms:       count(pb.NodeState_NS_UNHEALTHY),
		NumDecommissioningNms: count(pb.NodeState_NS_DECOMMISSIONING),
		NumDecommissionedNms:  count(pb.NodeState_NS_DECOMMISSIONED),
		NumLostNms:            count(pb.NodeState_NS_LOST),
		NumRebootedNms:        count(pb.NodeState_NS_REBOOTED),
		NumShutdownNms:        count(pb.NodeState_NS_SHUTDOWN),
	}}, nil
}

func (m *Manager) getResourceTypeInfo(caller, *pb.GetAllResourceTypeInfoRequest) (*pb.GetAllResourceTypeInfoResponse, error) {
	return &pb.GetAllResourceTypeInfoResponse{ResourceTypeInfo: m.resourceTypes()}, nil
}

// getQueueInfo shows the queues as equal children of the root, each of which may
// use the whole cluster.
func (m *Manager) getQueueInfo(_ caller, req *pb.GetQueueInfoRequest) (*pb.GetQueueInfoResponse, error) {
	leaf := func(name string) *pb.QueueInfo {
		return m.queueInfo(name, rootQueue+"."+name, 1/float32(len(m.settings.queues)))
	}
	switch name := strings.TrimPrefix(req.GetQueueName(), rootQueue+"."); {
	case name == rootQueue:
		root := m.queueInfo(rootQueue, rootQueue, 1)
		if req.GetIncludeChildQueues() {
			root.ChildQueues = convert.All(m.settings.queues, leaf)
		}
		return &pb.GetQueueInfoResponse{QueueInfo: root}, nil
	case slices.Contains(m.settings.queues, name):
		return &pb.GetQueueInfoResponse{QueueInfo: leaf(name)}, nil
	}
	return &pb.GetQueueInfoResponse{}, nil // as Hadoop answers for an unknown queue
}

func (m *Manager) queueInfo(name, path string, share float32) *pb.QueueInfo {
	var used records.Resource
	var apps, containers, pending int
	for _, app := range m.unfinished {
		if path == rootQueue || app.queue == path {
			apps, containers, pending = apps+1, containers+len(app.containers), pending+app.session.asks.pending()
			for _, c := range app.containers {
				used = used.Add(c.charge())
			}
		}
	}
	free := m.headroom()
	return &pb.QueueInfo{
		QueueName:            &name,
		QueuePath:            &path,
		State:                pb.QueueState_Q_RUNNING.Enum(),
		Capacity:             &share,
		MaximumCapacity:      new(float32(1)),
		CurrentCapacity:      new(float32(used.MemoryMB) / float32(max(used.MemoryMB+free.MemoryMB, 1)) / share),
		AccessibleNodeLabels: []string{"*"},
		QueueStatistics: &pb.QueueStatistics{
			NumAppsRunning:      new(int64(apps)),
			AllocatedContainers: new(int64(containers)),
			PendingContainers:   new(int64(pending)),
			AllocatedMemoryMB:   &used.MemoryMB,
			AllocatedVCores:     new(int64(used.VCores)),
			AvailableMemoryMB:   &free.MemoryMB,
			AvailableVCores:     new(int64(free.VCores)),
		},
	}
}
