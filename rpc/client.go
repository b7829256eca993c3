package rpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/retry"
)

// headerRoom is more than the length of any call's header.
const headerRoom = 64

// A Call is a method and its messages.
type Call struct {
	Method            string
	Request, Response proto.Message
	// Once makes a single attempt, for callers that retry by themselves. If the error
	// matches [ErrUnavailable], the client has moved on to the server to try next.
	Once bool
}

// An Outcome tells what became of a call, whether it failed or not.
type Outcome struct {
	// Tries counts the attempts, including those that found no server.
	Tries int
	// Unanswered is true if some attempt was sent and no reply to it arrived. It may
	// then have taken effect, whatever a later attempt's reply or the error says.
	Unanswered bool
}

// A Client calls the methods of one service. It is safe for concurrent use, and
// its calls share one connection, which it opens when needed and closes when idle.
type Client struct {
	dialer  *Dialer
	service Service
	id      [16]byte
	calls   atomic.Uint32

	answered    atomic.Bool  // see Retry.FirstContactLimit
	silentConns atomic.Int64 // connections given up before the first answer

	ctx     context.Context // ends at Close
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mu        sync.Mutex
	resolved  bool             // see findServers
	server    int              // the index of the address in use
	current   *conn            // the connection for new calls, if any
	failovers map[int]failover // the last from each address, by its index
}

// Client returns a client of the service. It dials nothing until the first call.
func (d *Dialer) Client(s Service) *Client {
	s.Name, s.Addresses = cmp.Or(s.Name, s.Protocol), slices.Clone(s.Addresses)
	s.failover.arrange(s.Addresses)
	s.Timeout = min(cmp.Or(max(s.Timeout, 0), d.callTimeout), forever)
	s.Retry.FirstContactLimit = min(s.Retry.FirstContactLimit, forever)
	c := &Client{dialer: d, service: s}
	_, _ = rand.Read(c.id[:]) // never fails
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// Close fails the calls in flight and all later ones with [ErrClosed], and waits
// for the client's goroutines. It may be repeated, and always returns nil.
func (c *Client) Close() error {
	c.mu.Lock()
	c.cancel(ErrClosed)
	c.mu.Unlock()
	c.running.Wait()
	return nil
}

// Call sends a request to a method and waits for its response. Through restarts
// and failovers it repeats the call unchanged, as the service's [Retry] allows.
// When ctx ends it returns, though the server may still carry the call out.
func (c *Client) Call(ctx context.Context, method string, request, response proto.Message) error {
	_, err := c.Do(ctx, Call{Method: method, Request: request, Response: response})
	return err
}

// Do is [Client.Call] for callers that retry by themselves, or that must know
// whether a call may have taken effect.
func (c *Client) Do(ctx context.Context, call Call) (Outcome, error) {
	var x *exchange
	err := c.findServers(ctx)
	if err == nil {
		x, err = c.prepare(call)
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("rpc: %s on the %s: %w", call.Method, c.service.Name, err)
	}
	outcome, err := c.callWithRetries(ctx, call, x)
	if err == nil { // otherwise a connection may still refer to x
		ipc.Recycle(x.request)
		ipc.Recycle(x.reply)
	}
	callback.Await(ctx, c.dialer)
	return outcome, err
}

// prepare encodes a call once, so that each attempt sends the same bytes.
func (c *Client) prepare(call Call) (*exchange, error) {
	if len(c.service.Addresses) == 0 {
		return nil, errors.New("the service has no address")
	}
	if call.Request == nil || call.Response == nil || !call.Response.ProtoReflect().IsValid() {
		return nil, errors.New("the request or the response is nil")
	}
	method := &pb.RequestHeader{MethodName: &call.Method, DeclaringClassProtocolName: &c.service.Protocol, ClientProtocolVersion: new(uint64(1))}
	request, err := ipc.AppendMessages(nil, method, call.Request)
	if err != nil {
		return nil, err
	}
	// A server would close the connection without saying why, which looks like an outage.
	if size, limit := len(request)+headerRoom, c.dialer.maxRequest; size > limit {
		return nil, fmt.Errorf("the request's %w: %d bytes, and ipc.maximum.data.length is %d", ErrTooLarge, size, limit)
	}
	id := int32((c.calls.Add(1) - 1) & math.MaxInt32)
	return &exchange{header: ipc.RequestHeader(id, c.id[:], 0), request: request, done: make(chan result, 1)}, nil
}

// callWithRetries tries a call until it succeeds or the retry rules give it up.
func (c *Client) callWithRetries(ctx context.Context, call Call, x *exchange) (Outcome, error) {
	var outcome Outcome
	failures, began := outage{service: &c.service}, time.Now()
	if c.awaitsFirstContact() {
		failures.called = began
		failures.contactBy = failures.called.Add(c.service.Retry.FirstContactLimit)
	}
	for {
		conn, err := c.addCall(ctx, x, outcome.Tries)
		if err != nil {
			return outcome, failures.explain(call.Method, err)
		}
		if err = c.attempt(ctx, conn, call, x, &outcome, &failures); err == nil {
			return outcome, nil
		}
		if reason := c.stopped(ctx); reason != nil && (errors.Is(err, ErrClosed) || errors.Is(err, ctx.Err())) {
			failures.noteWaiting(conn.server)
			return outcome, failures.explain(call.Method, reason)
		}
		v := retryRule(err, &c.service, conn.tokenSerial != c.dialer.creds.tokenSerial(&c.service))
		if v.failOver {
			c.failOver(conn, err)
		}
		failures.note(conn.server, err)
		pause, again := failures.next(v)
		if call.Once || !again {
			if !call.Once {
				c.addSkipped(&failures, began)
			}
			return outcome, failures.giveUp(call.Method, conn.server, v, outcome.Tries)
		}
		c.dialer.log.Info("repeating a call", zap.String("service", c.service.Name), zap.String("method", call.Method),
			zap.String("address", conn.address), zap.Int("attempts", outcome.Tries), zap.Duration("pause", pause), zap.Error(err))
		c.sleep(ctx, pause)
	}
}

// attempt sends a call that has been added to conn, and waits for its result.
func (c *Client) attempt(ctx context.Context, conn *conn, call Call, x *exchange, outcome *Outcome, failures *outage) error {
	r := c.roundTrip(ctx, conn, x, failures)
	if r.err == nil {
		_, r.err = ipc.CutMessage(x.reply, call.Response)
		r.answered = r.err == nil
	}
	outcome.Tries++
	outcome.Unanswered = outcome.Unanswered || x.sent && !r.answered
	c.dialer.hooks.RPC(RPCInfo{
		Service: c.service.Name, Method: call.Method, Address: conn.address,
		Try: outcome.Tries, Duration: time.Since(x.began), Err: r.err,
	})
	return r.err
}

// roundTrip calls conn.roundTrip, and enforces Retry.FirstContactLimit while that applies.
func (c *Client) roundTrip(ctx context.Context, conn *conn, x *exchange, failures *outage) result {
	if !c.awaitsFirstContact() {
		failures.contactBy = time.Time{}
		return conn.roundTrip(ctx, x)
	}
	lag := conn.clock.lag()
	defer conn.awaitFirstAnswer(c.firstWait(time.Until(failures.contactBy)))()
	r := conn.roundTrip(ctx, x)
	failures.contactBy = failures.contactBy.Add(conn.clock.lag() - lag)
	if isAnswer(r.err) {
		c.answered.Store(true)
	}
	if !c.awaitsFirstContact() {
		failures.contactBy = time.Time{}
	}
	return r
}

// stopped returns the reason for which a call must not go on, if there is one.
func (c *Client) stopped(ctx context.Context) error {
	if c.ctx.Err() != nil {
		return ErrClosed
	}
	err := ctx.Err()
	if err != nil && !errors.Is(context.Cause(ctx), err) {
		return fmt.Errorf("%w: %w", err, context.Cause(ctx))
	}
	return err
}

// addCall makes x a call in flight on a connection, which need not be open yet.
func (c *Client) addCall(ctx context.Context, x *exchange, retries int) (*conn, error) {
	*x.header.RetryCount, x.began, x.sent = int32(retries), time.Now(), false
	serial := c.dialer.creds.tokenSerial(&c.service)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.stopped(ctx); err != nil {
		return nil, err
	}
	if old := c.current; old != nil {
		if old.tokenSerial >= serial && old.addCall(x) {
			return old, nil
		}
		if silent := old.retire(); silent { // perhaps with no caller left to fail over
			c.server = (c.server + 1) % len(c.service.Addresses)
		}
	}
	c.current = newConn(c, serial, x)
	c.running.Go(c.current.run)
	return c.current, nil
}

// failOver moves on from the server of a connection that failed. Of the calls
// that were in flight there, only the first to get here has an effect.
func (c *Client) failOver(failed *conn, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failovers == nil {
		c.failovers = map[int]failover{}
	}
	c.failovers[failed.server] = failover{cause, time.Now()}
	if c.current == failed {
		failed.retire()
		c.current, c.server = nil, (c.server+1)%len(c.service.Addresses)
	}
}

// A failover says why and when a client left a server.
type failover struct {
	cause error
	at    time.Time
}

// addSkipped adds to a call's failures the servers that it never reached, because a concurrent
// call had already failed there and moved the client on.
func (c *Client) addSkipped(failures *outage, since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for server, f := range c.failovers {
		if failures.causes[server] == nil && !f.at.Before(since) {
			failures.causes[server] = f.cause
		}
	}
}

// sleep pauses until ctx ends or the client is closed, at the latest.
func (c *Client) sleep(ctx context.Context, pause time.Duration) {
	ctx, cancel := retry.Within(ctx, c.ctx)
	defer cancel()
	retry.Sleep(ctx, pause)
}
