package nm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// Options adjust a [Client]. The zero value is the default.
type Options struct {
	// MaxConnections bounds the open connections, and with them the goroutines. Further nodes take
	// turns, so only that many stuck nodes at once can delay another. Default: 256.
	MaxConnections int
	// Patience is how long a request is tried for while its node is out of reach or its container
	// not ready. A try in flight is not cut short. Default: yarn.client.nodemanager-connect.max-wait-ms,
	// or 3 minutes.
	Patience time.Duration
}

// A Client talks to the NodeManagers of one application.
type Client struct {
	pool     *pool
	patience time.Duration
	unsure   tally
	hook     func(rpc.LaunchInfo)
}

// New returns a client that dials each node when it first needs to.
func New(d *rpc.Dialer, o Options) (*Client, error) {
	switch {
	case d == nil:
		return nil, errors.New("nm: the dialer is nil; use the one that was given to amrm.Register")
	case o.MaxConnections < 0 || o.Patience < 0:
		return nil, errors.New("nm: Options.MaxConnections and Options.Patience must not be negative")
	}
	const defaultPatience = 3 * time.Minute
	patience, err := d.Config().Duration("yarn.client.nodemanager-connect.max-wait-ms", defaultPatience, time.Millisecond)
	if err != nil {
		return nil, fmt.Errorf("nm: %w", err)
	}
	if patience <= 0 { // Hadoop's "for ever"
		patience = defaultPatience
	}
	return &Client{pool: newPool(d, cmp.Or(o.MaxConnections, 256)), patience: cmp.Or(o.Patience, patience), hook: d.Hooks().Launch}, nil
}

// Close ends all requests with [rpc.ErrClosed], and waits for the client's goroutines.
// It stops no container, and may be repeated.
func (c *Client) Close() error {
	c.pool.close()
	return nil
}

// Attach returns a handle for a container that was started before, such as by an earlier attempt.
// It does no I/O.
func (c *Client) Attach(id records.ContainerID, node records.NodeID) *Handle {
	return &Handle{client: c, id: id, node: node}
}

// A Result is the outcome for one container of a call on many: Value if Err is nil.
type Result[T any] struct {
	Value T
	Err   error
}

// StatusAll is [Handle.Status] for many containers at once. The results are in the order of handles.
func (c *Client) StatusAll(ctx context.Context, handles ...*Handle) []Result[records.Status] {
	jobs := make([]*job, len(handles))
	for i, h := range handles {
		jobs[i] = h.job(askStatus)
	}
	results := make([]Result[records.Status], len(handles))
	for i, o := range c.run(ctx, jobs...) {
		results[i].Value, results[i].Err = handles[i].statusFrom(o, "status of")
	}
	return results
}

// StopAll is [Handle.Stop] for many containers at once. The results are in the order of handles.
func (c *Client) StopAll(ctx context.Context, handles ...*Handle) []Result[records.Exit] {
	jobs := make([]*job, len(handles))
	for i, h := range handles {
		if h.exit.Load() == nil {
			jobs[i] = h.job(askStop)
		}
	}
	results := make([]Result[records.Exit], len(handles))
	for i, o := range c.run(ctx, jobs...) {
		results[i].Value, results[i].Err = handles[i].exitFrom(o, "stop")
	}
	return results
}

// run carries out the jobs, and returns the outcome of each. A nil job has a zero outcome.
func (c *Client) run(ctx context.Context, jobs ...*job) []outcome {
	todo := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j == nil })
	if ctx.Err() == nil {
		c.pool.submit(todo)
	}
	defer context.AfterFunc(ctx, func() { c.pool.abandon(todo, ctx.Err()) })()
	defer time.AfterFunc(c.patience, func() {
		c.pool.expire(todo, fmt.Errorf("%w: gave up after %v", rpc.ErrUnavailable, c.patience))
	}).Stop()
	outcomes := make([]outcome, len(jobs))
	for i, j := range jobs {
		if j != nil {
			outcomes[i] = <-j.done
		}
	}
	return outcomes
}
