// Package network provides the connections of an embedded cluster: a network
// that lives in memory, and links that can be cut as a dying process cuts its
// sockets.
package network

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"sync"
	"syscall"
)

// firstPort is where the ports that the network picks begin.
const firstPort = 40000

// Memory is a network inside the process. It resolves no names: an address is
// whatever "host:port" text somebody listens on. Everything in it blocks
// durably, so it works under testing/synctest. The zero value is ready to use.
type Memory struct {
	mu        sync.Mutex
	listeners map[address]*listener
	ports     int
}

// Listen accepts connections to hostPort. Port 0 picks an unused one, and an
// empty host stands for every host.
func (m *Memory) Listen(hostPort string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	addr := address(hostPort)
	if port == "0" {
		addr = m.freshAddress(host)
	}
	if m.listeners[addr] != nil {
		return nil, &net.OpError{Op: "listen", Net: networkName, Addr: addr, Err: syscall.EADDRINUSE}
	}
	if m.listeners == nil {
		m.listeners = map[address]*listener{}
	}
	l := &listener{network: m, addr: addr}
	l.changed.L = &m.mu
	m.listeners[addr] = l
	return l, nil
}

// Dial connects to a listener. It has the signature of [net.Dialer.DialContext].
func (m *Memory) Dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	addr := address(hostPort)
	_, port, _ := net.SplitHostPort(hostPort) // nobody listens without one
	l := cmp.Or(m.listeners[addr], m.listeners[address(":"+port)])
	if l == nil {
		return nil, &net.OpError{Op: "dial", Net: networkName, Addr: addr, Err: syscall.ECONNREFUSED}
	}
	client, server := pipe(m.freshAddress("client"), addr)
	l.waiting = append(l.waiting, server)
	l.changed.Signal()
	return client, nil
}

func (m *Memory) freshAddress(host string) address {
	m.ports++
	return address(net.JoinHostPort(host, strconv.Itoa(firstPort+m.ports)))
}

const networkName = "memory"

type address string

func (address) Network() string  { return networkName }
func (a address) String() string { return string(a) }

// listener is guarded by the mutex of its network.
type listener struct {
	network *Memory
	addr    address
	changed sync.Cond
	waiting []*conn
	closed  bool
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Accept() (net.Conn, error) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	for len(l.waiting) == 0 {
		if l.closed {
			return nil, &net.OpError{Op: "accept", Net: networkName, Addr: l.addr, Err: net.ErrClosed}
		}
		l.changed.Wait()
	}
	c := l.waiting[0]
	l.waiting = l.waiting[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	delete(l.network.listeners, l.addr)
	for _, c := range l.waiting {
		_ = c.Close()
	}
	l.waiting = nil
	l.changed.Broadcast()
	return nil
}
