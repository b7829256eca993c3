package nodemanager

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/keys"
	"github.com/yarnam/yarnam/yarntest/internal/network"
)

var (
	nodeID  = records.NodeID{Host: "node", Port: 1}
	attempt = records.AttemptID{Application: records.ApplicationID{ClusterTimestamp: 1, ID: 1}, Number: 1}
	size    = records.Resource{MemoryMB: 512, VCores: 1}
)

func idOf(n int64) records.ContainerID { return records.ContainerID{Attempt: attempt, ID: n} }

// A fixture is a node on virtual time, between a scripted ResourceManager and a bare client.
type fixture struct {
	*testing.T
	node   *Node
	dialer *rpc.Dialer
	key    keys.Key // signs both kinds of token

	mu            sync.Mutex
	registrations []*pb.RegisterNodeManagerRequest
	heartbeats    []*pb.NodeHeartbeatRequest
	orders        *pb.NodeHeartbeatResponse // for the next heartbeat
	failure       error                     // of the next heartbeat
}

func idle(ctx context.Context, _ *Launch) int {
	<-ctx.Done()
	return 0
}

func withNode(t *testing.T, config Config, body func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, key: keys.New(1)}
		var memory network.Memory
		rmListener, err := memory.Listen("rm:8031")
		f.must(err)
		defer ipc.Serve(rmListener, ipc.ServerOptions{Simple: true, Handler: f.track}).Close()
		f.dialer, err = rpc.NewDialer(rpc.Options{
			Config:      conf.New(map[string]string{"yarn.resourcemanager.hostname": "rm"}),
			Credentials: rpc.NewCredentials("user"),
			Dial:        memory.Dial,
		})
		f.must(err)
		listener, err := memory.Listen(nodeID.String())
		f.must(err)
		config.ID, config.Resource = nodeID, records.Resource{MemoryMB: 2048, VCores: 4}
		if config.Run == nil {
			config.Run = idle
		}
		f.node, err = Start(t.Context(), f.dialer, listener, config)
		f.must(err)
		defer f.node.Close()
		f.logIn()
		synctest.Wait()
		body(f)
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Errorf("got %v, want an error with %q", err, text)
	}
}

func (f *fixture) track(_ context.Context, call *ipc.Call) (proto.Message, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if call.Method == "registerNodeManager" {
		request := &pb.RegisterNodeManagerRequest{}
		f.registrations = append(f.registrations, request)
		return &pb.RegisterNodeManagerResponse{
			ContainerTokenMasterKey: f.key.ToPB(), NmTokenMasterKey: f.key.ToPB(), RmIdentifier: new(int64(len(f.registrations))),
		}, call.Decode(request)
	}
	request := &pb.NodeHeartbeatRequest{}
	if err := call.Decode(request); err != nil {
		return nil, err
	}
	f.heartbeats = append(f.heartbeats, request)
	reply := &pb.NodeHeartbeatResponse{ResponseId: new(request.GetNodeStatus().GetResponseId() + 1), NextHeartBeatInterval: new(int64(3000))}
	proto.Merge(reply, f.orders)
	err := f.failure
	f.orders, f.failure = nil, nil
	return reply, err
}

// order has the node heartbeat, and get these orders.
func (f *fixture) order(orders *pb.NodeHeartbeatResponse) error {
	f.mu.Lock()
	f.orders = orders
	f.mu.Unlock()
	defer synctest.Wait()
	return f.node.Heartbeat(f.Context())
}

// seen returns the heartbeats since it was last called.
func (f *fixture) seen() []*pb.NodeHeartbeatRequest {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := f.heartbeats
	f.heartbeats = nil
	return seen
}

func (f *fixture) sign(identifier proto.Message, kind string) records.Token {
	encoded, err := proto.Marshal(identifier)
	f.must(err)
	return records.Token{Kind: kind, Service: nodeID.String(), Identifier: encoded, Password: f.key.Sign(encoded)}
}

// logIn gives the client an NM token under the present key.
func (f *fixture) logIn() {
	f.dialer.Credentials().AddToken(f.sign(&pb.NMTokenIdentifier{
		AppAttemptId: convert.AttemptIDToPB(attempt), NodeId: convert.NodeIDToPB(nodeID), KeyId: new(f.key.ID),
	}, records.NMToken))
}

// grant returns a container token, with the fields of changes in place of the usual ones.
func (f *fixture) grant(n int64, changes *pb.ContainerTokenIdentifier) *pb.Token {
	grant := &pb.ContainerTokenIdentifier{
		ContainerId: convert.ContainerIDToPB(idOf(n)), NmHostAddr: new(nodeID.String()), AppSubmitter: new("user"),
		Resource: convert.ResourceToPB(size), ExpiryTimeStamp: new(time.Now().Add(time.Minute).UnixMilli()),
		MasterKeyId: new(f.key.ID), RmIdentifier: new(int64(1)), AllocationRequestId: new(n + 100),
	}
	proto.Merge(grant, changes)
	return convert.TokenToPB(f.sign(grant, records.ContainerToken))
}

// call makes a call on a new connection once the node is at rest, and waits for its effects.
func (f *fixture) call(method string, request, reply proto.Message) error {
	synctest.Wait()
	client := f.dialer.Client(f.dialer.NodeManager(nodeID))
	defer synctest.Wait()
	defer client.Close()
	return client.Call(f.Context(), method, request, reply)
}

func refusal(err error, failed []*pb.ContainerExceptionMap) error {
	if err == nil && len(failed) > 0 {
		return throw(failed[0].GetException().GetClassName(), "%s", failed[0].GetException().GetMessage())
	}
	return err
}

func (f *fixture) start(token *pb.Token, launch records.LaunchContext) error {
	context, err := convert.LaunchContextToPB(launch)
	f.must(err)
	var reply pb.StartContainersResponse
	err = f.call("startContainers", &pb.StartContainersRequest{
		StartContainerRequest: []*pb.StartContainerRequest{{ContainerToken: token, ContainerLaunchContext: context}},
	}, &reply)
	return refusal(err, reply.GetFailedRequests())
}

func (f *fixture) startNew(n int64) error { return f.start(f.grant(n, nil), records.LaunchContext{}) }

func (f *fixture) status(n int64) (records.ContainerStatus, error) {
	var reply pb.GetContainerStatusesResponse
	err := f.call("getContainerStatuses", &pb.GetContainerStatusesRequest{ContainerId: ids(n)}, &reply)
	if err := refusal(err, reply.GetFailedRequests()); err != nil {
		return records.ContainerStatus{}, err
	}
	return convert.StatusFromPB(reply.GetStatus()[0]), nil
}

func (f *fixture) wantExit(n int64, code int, diagnostics string) {
	f.Helper()
	s, err := f.status(n)
	if err != nil || s.State != records.ContainerComplete || s.Exit.Code != code || !strings.Contains(s.Exit.Diagnostics, diagnostics) {
		f.Errorf("container %d: %v, %v, %q, %v; want code %d with %q", n, s.State, s.Exit, s.Exit.Diagnostics, err, code, diagnostics)
	}
}

func ids(numbers ...int64) []*pb.ContainerId {
	return convert.All(convert.All(numbers, idOf), convert.ContainerIDToPB)
}
