package network

import (
	"context"
	"io"
	"net"
	"sync"
	"syscall"
)

// DialFunc has the signature of [net.Dialer.DialContext].
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// ListenFunc has the signature of [net.ListenConfig.Listen].
type ListenFunc = func(ctx context.Context, network, address string) (net.Listener, error)

// A Link is the network access of one simulated process.
type Link struct {
	dial   DialFunc
	listen ListenFunc

	mu      sync.Mutex
	sockets map[io.Closer]struct{} // nil once cut
}

// NewLink returns a link that makes its connections with dial, and its listeners with listen.
func NewLink(dial DialFunc, listen ListenFunc) *Link {
	return &Link{dial: dial, listen: listen, sockets: map[io.Closer]struct{}{}}
}

// Dial makes a connection that ends when the link is cut.
func (l *Link) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if l.isCut() {
		return nil, down("dial", network)
	}
	inner, err := l.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if !l.hold(inner) {
		return nil, down("dial", network)
	}
	return &linkConn{inner, l}, nil
}

// Listen makes a listener that ends when the link is cut, as do the connections
// that it has accepted.
func (l *Link) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	inner, err := l.listen(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if !l.hold(inner) {
		return nil, down("listen", network)
	}
	return &linkListener{inner, l}, nil
}

// Cut closes the link's connections and listeners, and fails all later ones.
// Once it has returned, nothing more that the process writes reaches anybody.
func (l *Link) Cut() {
	l.mu.Lock()
	sockets := l.sockets
	l.sockets = nil
	l.mu.Unlock()
	for s := range sockets {
		_ = s.Close()
	}
}

func down(op, network string) error {
	return &net.OpError{Op: op, Net: network, Err: syscall.ENETDOWN}
}

func (l *Link) isCut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sockets == nil
}

// hold keeps a socket for Cut to close. If it is too late for that, it closes it and reports false.
func (l *Link) hold(s io.Closer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil {
		_ = s.Close()
		return false
	}
	l.sockets[s] = struct{}{}
	return true
}

func (l *Link) close(s io.Closer) error {
	l.mu.Lock()
	delete(l.sockets, s)
	l.mu.Unlock()
	return s.Close()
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

func (c *linkConn) Close() error { return c.link.close(c.Conn) }

type linkListener struct {
	net.Listener
	link *Link
}

func (l *linkListener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if !l.link.hold(inner) {
		return nil, down("accept", l.Addr().Network())
	}
	return &linkConn{inner, l.link}, nil
}

func (l *linkListener) Close() error { return l.link.close(l.Listener) }
