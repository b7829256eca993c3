package hdfsclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

// A datanodeConn is what the library takes for its connection to a datanode. Its first Write is a whole request,
// which decides who serves the rest. After that, one goroutine may read while another writes.
type datanodeConn struct {
	placeless
	session  *Session
	address  string
	life     context.Context // of all that the peer holds
	end      context.CancelCauseFunc
	deadline atomic.Pointer[time.Time]
	peer     io.ReadWriter
}

func newDatanodeConn(s *Session, address string) *datanodeConn {
	c := &datanodeConn{session: s, address: address}
	c.life, c.end = context.WithCancelCause(s.life)
	return c
}

func (c *datanodeConn) Write(p []byte) (int, error) {
	return c.transfer(func() (_ int, err error) {
		if c.peer != nil {
			return c.peer.Write(p)
		}
		if c.peer, err = c.open(p); err != nil {
			return 0, err
		}
		return len(p), nil
	})
}

func (c *datanodeConn) Read(p []byte) (int, error) {
	return c.transfer(func() (int, error) { return c.peer.Read(p) })
}

// transfer keeps the deadline. The first failure ends the connection, which the library does not always close, and is
// the error from then on.
func (c *datanodeConn) transfer(f func() (int, error)) (int, error) {
	if deadline := c.deadline.Load(); deadline != nil && !deadline.IsZero() {
		if left := time.Until(*deadline); left > 0 {
			defer time.AfterFunc(left, func() { c.end(os.ErrDeadlineExceeded) }).Stop()
		} else {
			c.end(os.ErrDeadlineExceeded)
		}
	}
	if err := context.Cause(c.life); err != nil {
		return 0, err
	}
	n, err := f()
	if err != nil {
		c.end(err)
		err = context.Cause(c.life)
	}
	return n, err
}

func (c *datanodeConn) open(request []byte) (io.ReadWriter, error) {
	if bytes.HasPrefix(request, []byte("hrpc")) { // asks for the length of a block that is being written
		conn, err := c.session.namespace.datanodes.Dial(c.life, c.address)
		if err == nil {
			_, err = conn.Write(request)
		}
		return conn, err
	}
	body := bytes.NewBuffer(request)
	switch code := string(body.Next(len(datanode.OpRead))); code {
	case datanode.OpRead:
		var op pb.OpReadBlock
		if err := datanode.ReadMessage(body, &op); err != nil {
			return nil, err
		}
		return c.session.readBlock(c.life, c.address, &op)
	case datanode.OpChecksum:
		var op pb.OpBlockChecksum
		if err := datanode.ReadMessage(body, &op); err != nil {
			return nil, err
		}
		return c.session.checksumBlock(c.life, c.address, &op)
	case datanode.OpWrite:
		var op pb.OpWriteBlock
		if err := datanode.ReadMessage(body, &op); err != nil {
			return nil, err
		}
		return c.session.writeBlock(c.life, &op)
	default:
		return nil, fmt.Errorf("%w: the HDFS library has asked a datanode for the operation %x", errors.ErrUnsupported, code)
	}
}

func (c *datanodeConn) Close() error {
	c.end(net.ErrClosed)
	return nil
}

func (c *datanodeConn) SetDeadline(t time.Time) error {
	c.deadline.Store(&t)
	return nil
}

// placeless has the methods of a net.Conn that mean nothing without a socket.
type placeless struct{}

func (placeless) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (placeless) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (placeless) SetDeadline(time.Time) error      { return nil }
func (placeless) SetReadDeadline(time.Time) error  { return nil }
func (placeless) SetWriteDeadline(time.Time) error { return nil }
