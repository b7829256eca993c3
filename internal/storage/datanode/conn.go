package datanode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// errHungUp stands for io.EOF, which a reader of the file would take for its end.
var errHungUp = errors.New("it closed the connection (its log tells why)")

func silence(timeout time.Duration) error {
	return fmt.Errorf("silent for %v: %w", timeout, os.ErrDeadlineExceeded)
}

// A timedConn closes itself when a context ends, or when one read or write takes too long. An idle pipeline
// neither reads nor writes, so it does not time out.
type timedConn struct {
	net.Conn
	timeout time.Duration
	expired atomic.Bool
	unlink  func() bool
}

func newTimedConn(ctx context.Context, conn net.Conn, timeout time.Duration) net.Conn {
	return &timedConn{Conn: conn, timeout: timeout, unlink: context.AfterFunc(ctx, func() { _ = conn.Close() })}
}

func (c *timedConn) Read(p []byte) (int, error) { return c.timed(c.Conn.Read, p) }

func (c *timedConn) Write(p []byte) (int, error) { return c.timed(c.Conn.Write, p) }

func (c *timedConn) timed(transfer func([]byte) (int, error), p []byte) (int, error) {
	timer := time.AfterFunc(c.timeout, func() {
		c.expired.Store(true)
		_ = c.Close()
	})
	n, err := transfer(p)
	timer.Stop()
	switch {
	case err != nil && c.expired.Load():
		err = silence(c.timeout)
	case errors.Is(err, io.EOF):
		err = errHungUp
	}
	return n, err
}

func (c *timedConn) Close() error {
	c.unlink()
	return c.Conn.Close()
}
