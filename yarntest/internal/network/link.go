package network

import (
	"context"
	"net"
	"sync"
	"syscall"
)

// DialFunc has the signature of [net.Dialer.DialContext].
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A Link is the network access of one simulated process.
type Link struct {
	dial DialFunc

	mu    sync.Mutex
	conns map[*linkConn]struct{} // nil once cut
}

// NewLink returns a link that makes its connections with dial.
func NewLink(dial DialFunc) *Link {
	return &Link{dial: dial, conns: map[*linkConn]struct{}{}}
}

// Dial makes a connection that ends when the link is cut.
func (l *Link) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	down := &net.OpError{Op: "dial", Net: network, Err: syscall.ENETDOWN}
	if l.isCut() {
		return nil, down
	}
	inner, err := l.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &linkConn{Conn: inner, link: l}
	if !l.add(c) {
		_ = inner.Close()
		return nil, down
	}
	return c, nil
}

// Cut closes the link's connections and fails all later dials. Once it has
// returned, nothing more that the process writes reaches anybody.
func (l *Link) Cut() {
	l.mu.Lock()
	conns := l.conns
	l.conns = nil
	l.mu.Unlock()
	for c := range conns {
		_ = c.Conn.Close()
	}
}

func (l *Link) isCut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conns == nil
}

func (l *Link) add(c *linkConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		return false
	}
	l.conns[c] = struct{}{}
	return true
}

type linkConn struct {
	net.Conn
	link *Link
}

// Write checks the link first, so that a process cannot react to the loss of
// one connection by writing on another that Cut has yet to close.
func (c *linkConn) Write(p []byte) (int, error) {
	if c.link.isCut() {
		return 0, &net.OpError{Op: "write", Net: c.RemoteAddr().Network(), Addr: c.RemoteAddr(), Err: syscall.ENETDOWN}
	}
	return c.Conn.Write(p)
}

func (c *linkConn) Close() error {
	c.link.mu.Lock()
	delete(c.link.conns, c)
	c.link.mu.Unlock()
	return c.Conn.Close()
}
