package rpc

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

// writeGrace is how long a connection gets to finish a cancelled call's write, or
// to read the server's error after a write failed.
const writeGrace = 100 * time.Millisecond

// errUnused ends a connection that no call waits on.
var errUnused = errors.New("no longer in use")

// An exchange is a call on its way to a server and back.
type exchange struct {
	header  *pb.RpcRequestHeader
	request []byte // method and request, encoded
	reply   []byte

	began time.Time   // of this attempt
	sent  bool        // some of this attempt may have reached the server
	done  chan result // written once by whoever takes the exchange out of conn.pending
}

type result struct {
	err      error
	answered bool // the server has said what became of the attempt
}

// A conn is one connection, from before it is dialled to its end. Callers write
// their own calls. The connection's goroutine opens it, and then reads the replies.
type conn struct {
	client      *Client
	server      int
	address     string
	tokenSerial uint64 // of the credentials, when it was made

	clock serverClock

	ctx context.Context
	end context.CancelCauseFunc // fails all pending calls with the first cause given
	// writeLock is full while the connection opens or somebody writes to it. Unlike a
	// mutex, it can be given up on and does not stall the clock of testing/synctest.
	writeLock chan struct{}
	// The holder of writeLock and the reader use these.
	socket net.Conn
	stream *ipc.Stream

	mu       sync.Mutex
	pending  map[int32]*exchange
	writer   *exchange // the call that is being written
	writeCut bool      // the socket has a write deadline for that call
	refused  bool      // the way in which it ended proves that no call on it ran
	retired  bool      // it takes no new calls, and ends after its last
	silent   bool      // the server let a call's time run out, so the next is to be tried
	lastCall time.Time
	lastPing time.Time
	watchdog *time.Timer // nil until the connection is open
}

// newConn returns a connection to the client's present server, with its first call.
func newConn(client *Client, tokenSerial uint64, first *exchange) *conn {
	c := &conn{
		client: client, server: client.server, address: client.service.Addresses[client.server], tokenSerial: tokenSerial,
		writeLock: make(chan struct{}, 1),
		pending:   map[int32]*exchange{first.header.GetCallId(): first}, lastCall: first.began,
	}
	c.ctx, c.end = context.WithCancelCause(client.ctx)
	c.writeLock <- struct{}{}
	return c
}

// run lasts as long as the connection, and leaves no call waiting.
func (c *conn) run() {
	err := c.open()
	if err == nil {
		err = c.refuseObserver()
	}
	if err == nil {
		c.serve()
	}
	c.end(err)
	if c.socket != nil {
		_ = c.socket.Close() // nothing depends on its success
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, x := range c.pending {
		delete(c.pending, id)
		x.done <- result{err: context.Cause(c.ctx), answered: err != nil || c.refused}
	}
	if c.watchdog != nil {
		c.watchdog.Stop()
	}
}

// remove takes a call out of pending. The caller holds mu.
func (c *conn) remove(x *exchange) {
	delete(c.pending, x.header.GetCallId())
	if len(c.pending) == 0 && (c.retired || c.watchdog == nil) {
		c.end(errUnused)
	}
}

// addCall adds a call, if the connection still takes calls.
func (c *conn) addCall(x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired || c.ctx.Err() != nil {
		return false
	}
	c.pending[x.header.GetCallId()], c.lastCall = x, x.began
	return true
}

// retire lets the connection finish its calls, and then ends it. It reports whether
// the server has fallen silent.
func (c *conn) retire() (silent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	if len(c.pending) == 0 {
		c.end(errUnused)
	}
	return c.silent
}

// roundTrip sends a pending call and waits for its result.
func (c *conn) roundTrip(ctx context.Context, x *exchange) result {
	select {
	case c.writeLock <- struct{}{}:
		c.send(ctx, x)
	case r := <-x.done:
		return r
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pending[x.header.GetCallId()] == x {
			// Otherwise a caller whose deadline is shorter than the connect timeout would never get past a dead host.
			c.silent = c.silent || c.watchdog == nil && len(c.pending) == 1 && errors.Is(ctx.Err(), context.DeadlineExceeded)
			c.remove(x)
		}
		return result{err: ctx.Err()}
	}
	select {
	case r := <-x.done:
		return r
	case <-ctx.Done():
		// The call stays pending, so that its timeout still exposes a dead server.
		return result{err: ctx.Err()}
	}
}

// send writes a call, unless it has failed already. The caller holds writeLock.
func (c *conn) send(ctx context.Context, x *exchange) {
	if x.sent = c.beginWrite(x); !x.sent {
		c.unlockWrite(nil)
		return
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { c.interrupt(x) })()
	}
	c.unlockWrite(c.write(x))
}

// unlockWrite lets the next writer in, unless this one's write failed. The reader then
// gets time to end the connection, as the server may have said why it hung up.
func (c *conn) unlockWrite(writeErr error) {
	if writeErr == nil {
		<-c.writeLock
		return
	}
	c.retire()
	time.AfterFunc(writeGrace, func() { c.end(streamError(writeErr)) })
}

// beginWrite makes x the writer, if it is still to be sent.
func (c *conn) beginWrite(x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[x.header.GetCallId()] != x || c.ctx.Err() != nil {
		return false
	}
	c.writer = x
	return true
}

func (c *conn) write(x *exchange) error {
	err := c.stream.Write(x.header, x.request)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writeCut && err == nil {
		err = c.socket.SetWriteDeadline(time.Time{})
	}
	c.writer, c.writeCut = nil, false
	return err
}

// interrupt frees the caller of a cancelled call from the socket. Half a frame ruins
// the connection for the other calls, so a write that is moving gets time to end.
func (c *conn) interrupt(x *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writer == x {
		c.writeCut = true
		if err := c.socket.SetWriteDeadline(time.Now().Add(writeGrace)); err != nil {
			c.end(streamError(err))
		}
	}
}
