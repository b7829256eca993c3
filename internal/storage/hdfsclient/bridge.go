package hdfsclient

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

// A bridge is what the library takes for its connection to the NameNode. It turns each request that
// is written to it into a function call, and has the result ready to be read. So package rpc does the
// authentication, wrapping, retries and failover. The library's own token login does not work, and
// its Kerberos login does not encrypt requests.
//
// The library writes one whole frame at a time, and reads the reply before it writes the next.
type bridge struct {
	placeless
	call  func(method string, request []byte) ([]byte, error)
	reply bytes.Reader
	err   error // in place of the reply
}

func (b *bridge) Write(frame []byte) (int, error) {
	if bytes.HasPrefix(frame, []byte("hrpc")) || len(frame) < 4 { // the connection header
		return len(frame), nil
	}
	reply, err := b.answer(frame[4:])
	b.reply.Reset(reply)
	b.err = err
	return len(frame), nil
}

func (b *bridge) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	return b.reply.Read(p)
}

// answer returns the frame that replies to the body of a request frame.
func (b *bridge) answer(body []byte) ([]byte, error) {
	var header pb.RpcRequestHeader
	body, err := ipc.CutMessage(body, &header)
	if err != nil || header.GetCallId() < 0 {
		return nil, err // the connection context has no reply
	}
	var method pb.RequestHeader
	if body, err = ipc.CutMessage(body, &method); err != nil {
		return nil, err
	}
	request, n := protowire.ConsumeBytes(body)
	if n < 0 {
		return nil, fmt.Errorf("request of %s: %w", method.GetMethodName(), protowire.ParseError(n))
	}
	result, err := b.call(method.GetMethodName(), bytes.Clone(request))
	return replyFrame(header.GetCallId(), result, err)
}

// replyFrame encodes a call's result or exception. Any other failure it returns as it is.
func replyFrame(callID int32, result []byte, failure error) ([]byte, error) {
	header := ipc.ReplyHeader(callID)
	if failure == nil {
		return ipc.AppendFrame(nil, header, protowire.AppendBytes(nil, result))
	}
	remote, ok := errors.AsType[*rpc.RemoteError](failure)
	switch {
	case errors.Is(failure, errZone) && errors.Is(failure, fs.ErrPermission):
		remote = &rpc.RemoteError{Class: "org.apache.hadoop.security.AccessControlException", Message: failure.Error()}
	case errors.Is(failure, errZone), errors.Is(failure, ErrDatanode): // or the library would shun the NameNode for a while
		remote = &rpc.RemoteError{Class: failure.Error(), Message: failure.Error()} // its errors show only the class
	case !ok:
		return nil, failure
	}
	header.Status = pb.RpcResponseHeader_ERROR.Enum()
	header.ExceptionClassName, header.ErrorMsg = &remote.Class, &remote.Message
	return ipc.AppendFrame(nil, header, nil)
}

func (*bridge) Close() error { return nil }
