package resourcemanager

import (
	"context"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/hook"
)

// Listeners are the ports of one instance of the manager. A cluster with high
// availability has two instances, of which one serves.
type Listeners struct {
	Client, Scheduler, Tracker net.Listener
}

// Serve answers on the listeners whenever the instance is the active one, and
// otherwise hangs up on whoever connects. The ports stay bound until
// [Manager.Close], so that nothing else can take them during a restart.
func (m *Manager) Serve(instance int, l Listeners) {
	serve := func(l net.Listener, opts ipc.ServerOptions, methods map[string]method) {
		opts.QOP = m.settings.protection
		opts.Handler = func(ctx context.Context, call *ipc.Call) (proto.Message, error) {
			return m.handle(ctx, instance, methods, call)
		}
		s := ipc.Serve(gate{l, m, instance}, opts)
		m.locked(func() { m.servers = append(m.servers, s) })
	}
	const api = "org.apache.hadoop.yarn.api."
	serve(l.Client, ipc.ServerOptions{Protocol: api + "ApplicationClientProtocolPB", Simple: true}, map[string]method{
		"getNewApplication":           bind(m.getNewApplication),
		"submitApplication":           bind(m.submitApplication),
		"getApplicationReport":        bind(m.getApplicationReport),
		"getApplications":             bind(m.getApplications),
		"getApplicationAttemptReport": bind(m.getApplicationAttemptReport),
		"getApplicationAttempts":      bind(m.getApplicationAttempts),
		"getContainers":               bind(m.getContainers),
		"getContainerReport":          bind(m.getContainerReport),
		"failApplicationAttempt":      bind(m.failApplicationAttempt),
		"forceKillApplication":        bind(m.forceKillApplication),
		"getClusterNodes":             bind(m.getClusterNodes),
		"getClusterMetrics":           bind(m.getClusterMetrics),
		"getQueueInfo":                bind(m.getQueueInfo),
		"getResourceTypeInfo":         bind(m.getResourceTypeInfo),
		"getClusterNodeAttributes":    bind(noNodeAttributes),
	})
	serve(l.Scheduler, ipc.ServerOptions{Protocol: api + "ApplicationMasterProtocolPB", Password: m.masterPassword}, map[string]method{
		"registerApplicationMaster": bind(m.registerApplicationMaster),
		"allocate":                  bind(m.allocate),
		"finishApplicationMaster":   bind(m.finishApplicationMaster),
	})
	serve(l.Tracker, ipc.ServerOptions{Protocol: "org.apache.hadoop.yarn.server.api.ResourceTrackerPB", Simple: true}, map[string]method{
		"registerNodeManager":   bind(m.registerNodeManager),
		"nodeHeartbeat":         bind(m.nodeHeartbeat),
		"unRegisterNodeManager": bind(m.unregisterNodeManager),
	})
}

// gate passes on only the connections that reach the active instance.
type gate struct {
	net.Listener
	manager  *Manager
	instance int
}

func (g gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if _, ok := g.manager.serving(g.instance); ok {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// serving takes the mutex.
func (m *Manager) serving(instance int) (epoch int64, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.epoch, m.up && m.active == instance
}

// caller is who a connection's handshake says is calling.
type caller struct {
	user     string            // on the client port: the short name
	fullName string            // as the client gave it
	attempt  records.AttemptID // on the scheduler port
	keyID    int32             // of the attempt's token
}

// method is an RPC with its types erased.
type method struct {
	newRequest func() proto.Message
	run        func(caller, proto.Message) (proto.Message, error)
}

func bind[R any, Request interface {
	*R
	proto.Message
}, Response proto.Message](f func(caller, Request) (Response, error)) method {
	return method{
		newRequest: func() proto.Message { return Request(new(R)) },
		run:        func(c caller, req proto.Message) (proto.Message, error) { return f(c, req.(Request)) },
	}
}

// handle serves one call, and takes the mutex for its effect alone. A call dies
// with the run that received it, whether a hook or Go's scheduler holds it through the restart.
func (m *Manager) handle(ctx context.Context, instance int, methods map[string]method, call *ipc.Call) (proto.Message, error) {
	epoch, ok := m.serving(instance)
	if !ok || ctx.Err() != nil { // the end of a run cuts its connections
		return nil, ipc.ErrHangUp
	}
	method, ok := methods[call.Method]
	if !ok {
		return nil, ipc.NoSuchMethod(call)
	}
	request := method.newRequest()
	if err := call.Decode(request); err != nil {
		return nil, err
	}
	from := caller{user: m.opts.Dialer.WithCredentials(rpc.NewCredentials(call.User)).Credentials().User(), fullName: call.User}
	if call.Identifier != nil {
		from, _ = parseMasterToken(call.Identifier) // the handshake has checked it
	}
	var response proto.Message
	err := m.opts.Hooks.Around(ctx, describe(call.Method, from, request), func(seen *hook.Call) error {
		err := ipc.ErrHangUp
		m.locked(func() {
			if m.up && m.epoch == epoch {
				response, err = method.run(from, request)
			}
		})
		describeResponse(seen, response)
		return err
	})
	return response, err
}

func describe(name string, from caller, request proto.Message) hook.Call {
	call := hook.Call{Method: name, User: from.user, Attempt: from.attempt}
	switch req := request.(type) {
	case *pb.AllocateRequest:
		call.Containers = convert.All(req.GetRelease(), convert.ContainerIDFromPB)
	case *pb.RegisterNodeManagerRequest:
		call.Node = convert.NodeIDFromPB(req.GetNodeId())
	case *pb.NodeHeartbeatRequest:
		call.Node = convert.NodeIDFromPB(req.GetNodeStatus().GetNodeId())
	case *pb.UnRegisterNodeManagerRequest:
		call.Node = convert.NodeIDFromPB(req.GetNodeId())
	}
	return call
}

func describeResponse(call *hook.Call, response proto.Message) {
	reply, _ := response.(*pb.AllocateResponse)
	for _, c := range reply.GetAllocatedContainers() {
		call.Granted = append(call.Granted, convert.ContainerIDFromPB(c.GetId()))
	}
	for _, s := range reply.GetCompletedContainerStatuses() {
		call.Completed = append(call.Completed, convert.ContainerIDFromPB(s.GetContainerId()))
	}
}

// drain returns a list and empties it.
func drain[T any](list *[]T) []T {
	taken := *list
	*list = nil
	return taken
}
