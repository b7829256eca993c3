//go:build unix

package rpc

import (
	"errors"
	"net"
	"syscall"
)

// A probe looks at an idle socket without waiting.
type probe struct {
	socket syscall.RawConn
	read   func(fd uintptr) // made once, which saves each call an allocation
	err    error            // of the last read
}

// newProbe returns nil for a connection that is not the system's own, as bytes may
// then wait where it cannot see them.
func newProbe(conn net.Conn) *probe {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	p, buffer := &probe{socket: socket}, make([]byte, 1)
	p.read = func(fd uintptr) { _, p.err = syscall.Read(int(fd), buffer) }
	return p
}

// quiet reports whether the server has neither hung up nor spoken, which unasked it
// does only to say why it hangs up. Otherwise the socket is of no further use.
func (p *probe) quiet() bool {
	return p.socket.Control(p.read) == nil && errors.Is(p.err, syscall.EAGAIN)
}
