package network

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of an in-memory connection. Unlike [net.Pipe] it buffers, so
// a write never waits for the reader, and what was written before Close is
// still delivered.
type conn struct {
	local, remote address
	in, out       *stream
}

func pipe(a, b address) (*conn, *conn) {
	ab, ba := newStream(), newStream()
	return &conn{local: a, remote: b, in: ba, out: ab}, &conn{local: b, remote: a, in: ab, out: ba}
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.in.read(p)
	return n, c.describe("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.out.write(p)
	return n, c.describe("write", err)
}

// describe gives err the form that a socket would.
func (c *conn) describe(op string, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // io.Reader requires a bare EOF.
		return err
	}
	return &net.OpError{Op: op, Net: networkName, Source: c.local, Addr: c.remote, Err: err}
}

func (c *conn) Close() error {
	c.in.change(func(s *stream) { s.readerClosed = true })
	c.out.change(func(s *stream) { s.writerClosed = true })
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.change(func(s *stream) { s.readDeadline = t })
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.change(func(s *stream) { s.writeDeadline = t })
	return nil
}

// stream is one direction of a connection.
type stream struct {
	mu      sync.Mutex
	changed sync.Cond

	data                        bytes.Buffer
	readerClosed, writerClosed  bool
	readDeadline, writeDeadline time.Time
}

func newStream() *stream {
	s := &stream{}
	s.changed.L = &s.mu
	return s
}

// change applies f and wakes the reader.
func (s *stream) change(f func(*stream)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s)
	s.changed.Broadcast()
}

func (s *stream) read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.readerClosed:
			return 0, net.ErrClosed
		case passed(s.readDeadline):
			return 0, os.ErrDeadlineExceeded
		case s.data.Len() > 0 || len(p) == 0:
			return s.data.Read(p)
		case s.writerClosed:
			return 0, io.EOF
		}
		s.wait()
	}
}

// wait returns after a change, or at the read deadline.
func (s *stream) wait() {
	if !s.readDeadline.IsZero() {
		alarm := time.AfterFunc(time.Until(s.readDeadline), func() { s.change(func(*stream) {}) })
		defer alarm.Stop()
	}
	s.changed.Wait()
}

func (s *stream) write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.writerClosed:
		return 0, net.ErrClosed
	case s.readerClosed:
		return 0, syscall.EPIPE
	case passed(s.writeDeadline):
		return 0, os.ErrDeadlineExceeded
	}
	s.changed.Broadcast()
	return s.data.Write(p)
}

func passed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}
