package nodemanager

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest/internal/localize"
)

// startContainers gives up at a bad token or unreadable credentials, and leaves the entries
// before that one started.
func (n *Node) startContainers(from caller, batch *pb.StartContainersRequest) (proto.Message, error) {
	var o outcomes
	for _, request := range batch.GetStartContainerRequest() {
		grant, err := n.verify(request.GetContainerToken())
		if err != nil {
			return nil, err
		}
		p, err := newProgram(request.GetContainerLaunchContext())
		if err != nil {
			return nil, err
		}
		err = n.startContainer(from, grant, p)
		if err != nil && exceptionOf(err).Class == invalidToken {
			return nil, err
		}
		o.add(grant.GetContainerId(), err)
	}
	return &pb.StartContainersResponse{SucceededRequests: o.succeeded, FailedRequests: o.failed}, nil
}

func (n *Node) startContainer(from caller, grant *pb.ContainerTokenIdentifier, p *program) error {
	if err := n.authorizeStart(from, grant); err != nil {
		return err
	}
	for service := range p.ServiceData { // a simulated node has none
		return throw(invalidAuxService, "The auxService:%s does not exist", service)
	}
	if err := p.files.validate(); err != nil {
		return err
	}
	id := convert.ContainerIDFromPB(grant.GetContainerId())
	if n.containers[id] != nil {
		return throw(yarnException, "Container %v already is running on this node!!", id)
	}
	app := n.application(id.Attempt.Application)
	app.started[id], app.finished = grant.GetExpiryTimeStamp(), time.Time{}
	if app.owner == "" {
		app.owner, app.viewers = grant.GetAppSubmitter(), p.ACLs.View
	}
	if n.proxy != nil {
		n.proxy.exchangeToken(id.Attempt, p)
	}

	c := &container{node: n, id: id, grant: grant, program: p, exitCode: exitUnset, fetching: n.config.FetchEarly}
	c.owner = localize.Owner{User: grant.GetAppSubmitter(), Application: id.Attempt.Application.String()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	n.containers[id] = c
	if n.toMislay > 0 {
		n.toMislay--
		n.workers.Go(c.neverLaunch)
	} else {
		n.workers.Go(c.supervise)
	}
	return nil
}

func (n *Node) stopContainers(from caller, batch *pb.StopContainersRequest) (proto.Message, error) {
	var o outcomes
	for _, id := range batch.GetContainerId() {
		o.add(id, n.stopContainer(from, convert.ContainerIDFromPB(id)))
	}
	return &pb.StopContainersResponse{SucceededRequests: o.succeeded, FailedRequests: o.failed}, nil
}

func (n *Node) stopContainer(from caller, id records.ContainerID) error {
	if !from.owns(id) {
		return throw(yarnException, "%v attempted to stop non-application container : %v", from.attempt, id)
	}
	if n.purged(id) {
		return nil
	}
	c, err := n.find(id)
	if err == nil {
		c.stop(exitKilledByAM, "Container killed by the ApplicationMaster.")
	}
	return err
}

func (n *Node) getContainerStatuses(from caller, batch *pb.GetContainerStatusesRequest) (proto.Message, error) {
	var reply pb.GetContainerStatusesResponse
	reply.FailedRequests = n.inspect(from, batch.GetContainerId(), func(c *container) {
		reply.Status = append(reply.Status, c.status())
	})
	return &reply, nil
}

func (n *Node) getLocalizationStatuses(from caller, batch *pb.GetLocalizationStatusesRequest) (proto.Message, error) {
	var reply pb.GetLocalizationStatusesResponse
	reply.FailedRequests = n.inspect(from, batch.GetContainerId(), func(c *container) {
		reply.CntnLocalizationStatuses = append(reply.CntnLocalizationStatuses, c.localizationStatuses())
	})
	return &reply, nil
}

// inspect shows each of the containers to look, and returns the refusals.
func (n *Node) inspect(from caller, ids []*pb.ContainerId, look func(*container)) []*pb.ContainerExceptionMap {
	var o outcomes
	for _, m := range ids {
		id := convert.ContainerIDFromPB(m)
		switch c, err := n.find(id); {
		case !from.owns(id):
			o.add(m, throw(yarnException, "%v attempted to get status for non-application container : %v", from.attempt, id))
		case err != nil:
			o.add(m, err)
		default:
			look(c)
		}
	}
	return o.failed
}

func (n *Node) find(id records.ContainerID) (*container, error) {
	if c := n.containers[id]; c != nil {
		return c, nil
	}
	if n.purged(id) {
		return nil, throw(yarnException, "Container %v was recently stopped on node manager.", id)
	}
	return nil, throw(yarnException, "Container %v is not handled by this NodeManager", id)
}

// purged reports whether the container ran here, and the node has since dropped its status.
func (n *Node) purged(id records.ContainerID) bool {
	app := n.apps[id.Attempt.Application]
	return app != nil && app.started[id] != 0 && n.containers[id] == nil
}

// signalToContainer succeeds even if there is no such container, or nothing in it runs.
func (n *Node) signalToContainer(_ caller, request *pb.SignalContainerRequest) (proto.Message, error) {
	n.with(request.GetContainerId(), func(c *container) { c.signal(request.GetCommand()) })
	return &pb.SignalContainerResponse{}, nil
}

func (n *Node) updateContainer(from caller, batch *pb.ContainerUpdateRequest) (proto.Message, error) {
	var o outcomes
	for _, token := range batch.GetUpdateContainerToken() {
		grant, err := n.verify(token)
		if err == nil {
			err = n.authorizeUpdate(from, grant)
		}
		if err != nil {
			o.add(nil, err) // Hadoop names the container only once it trusts the token
			continue
		}
		o.add(grant.GetContainerId(), n.update(grant))
	}
	return &pb.ContainerUpdateResponse{SucceededRequests: o.succeeded, FailedRequests: o.failed}, nil
}

func (n *Node) update(grant *pb.ContainerTokenIdentifier) error {
	c, err := n.find(convert.ContainerIDFromPB(grant.GetContainerId()))
	if err != nil {
		return err
	}
	if grant.GetVersion() <= c.grant.GetVersion() {
		return throw(yarnException, "Container %v has update version [%d] >= requested version [%d]", c.id, c.grant.GetVersion(), grant.GetVersion())
	}
	before := c.resource()
	c.grant = grant
	c.increased = c.increased || !c.resource().Fits(before)
	return nil
}
