package rpc

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

// observerState is OBSERVER in HAServiceStateProto.
const observerState = 3

var errObserver = fmt.Errorf("%w: it is an observer, which may lag behind the active NameNode", ErrStandby)

// refuseObserver asks one of several NameNodes for its state, before any call goes to it. An observer turns our reads
// away by itself only if its dfs.namenode.state.context.enabled is on. Otherwise it answers from an old
// state. A server that cannot tell its state is older than observers, or is a Router.
func (c *conn) refuseObserver() error {
	s := &c.client.service
	if !s.isHDFS() || len(s.Addresses) < 2 {
		return nil
	}
	// The question waits in the server's queue like any call, so it gets as long.
	defer c.clock.after(s.Timeout, func() { c.end(fmt.Errorf("%w in %v", errNoReply, s.Timeout)) })()
	x, err := c.client.prepare(Call{Method: "getHAServiceState", Request: &emptypb.Empty{}, Response: &emptypb.Empty{}})
	if err != nil {
		return err
	}
	writeErr := c.stream.Write(x.header, x.request) // the server may have said why it hung up
	var header pb.RpcResponseHeader
	body, err := c.stream.Read(&header)
	switch status := header.GetStatus(); {
	case err != nil:
		return streamError(cmp.Or(writeErr, err))
	case status == pb.RpcResponseHeader_FATAL:
		return newRemoteError(header.GetExceptionClassName(), header.GetErrorMsg())
	case int32(header.GetCallId()) != x.header.GetCallId():
		return fmt.Errorf("%w: a reply to a call that was not made", ErrProtocol)
	case status != pb.RpcResponseHeader_SUCCESS:
		return notNow(newRemoteError(header.GetExceptionClassName(), header.GetErrorMsg()))
	}
	var state wrapperspb.Int32Value // has the one field of HAServiceStateResponseProto
	if _, err := ipc.CutMessage(body, &state); err != nil {
		return err
	}
	if state.GetValue() == observerState {
		return errObserver
	}
	return nil
}

// notNow returns the exception of a server that is starting or busy, and may yet turn out to be an observer.
func notNow(exception *RemoteError) error {
	if exception.Is(ErrNotReady) || exception.Is(ErrStandby) {
		return exception
	}
	return nil
}
