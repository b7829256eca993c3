package service

import (
	"context"
	"iter"

	"github.com/yarnam/yarnam/master/call"
)

// A Client reaches an application's services from one of its tasks, or from outside. Its calls are guarded by
// the application's secret, and outlast a restart of the master. They fail as any [call.Method.Call] does,
// or with [ErrNotFound] or [ErrStopped]. Until the master has started a service, they wait.
type Client struct {
	master *call.Client
}

// NewClient returns a client that calls through master, which the caller closes. It does no I/O.
func NewClient(master *call.Client) *Client { return &Client{master} }

// Lookup returns the ready replicas of a service, in the order of their numbers.
func (c *Client) Lookup(ctx context.Context, service string) ([]Replica, error) {
	found, err := c.lookUp(ctx, service, "")
	return found.Replicas, err
}

func (c *Client) lookUp(ctx context.Context, service, after string) (found endpoints, err error) {
	if err = checkName(service); err == nil {
		found, err = resultOf(lookupMethod.Call(ctx, c.master, query{service, after}))
	}
	return found, wrap("look up", service, err)
}

// Watch yields what [Client.Lookup] returns, at once and after each change. While no master is up it yields
// nothing, so go on with the last list. An error ends the loop, and the end of ctx is one.
func (c *Client) Watch(ctx context.Context, service string) iter.Seq2[[]Replica, error] {
	return func(yield func([]Replica, error) bool) {
		for revision := ""; ; {
			found, err := c.lookUp(ctx, service, revision)
			if !yield(found.Replicas, err) || err != nil {
				return
			}
			revision = found.Revision
		}
	}
}

// Announce makes address the calling replica's address of that name, and returns once that is logged. It is
// host:port, in which no host or an unspecified one, such as 0.0.0.0, stands for the replica's node.
// Only a replica can announce, through a client from call.Current or app.Task.
func (c *Client) Announce(ctx context.Context, name, address string) error {
	_, err := announceMethod.Call(ctx, c.master, announcement{name, address})
	return wrap("announce", name, err)
}

// Status is [Service.Status], but only the first 500 replicas that have a Detail come with it.
func (c *Client) Status(ctx context.Context, service string) (status Status, err error) {
	if err = checkName(service); err == nil {
		status, err = resultOf(statusMethod.Call(ctx, c.master, query{Service: service}))
	}
	return status, wrap("get the status of", service, err)
}

// Scale is [Service.Scale].
func (c *Client) Scale(ctx context.Context, service string, replicas int) error {
	return c.order(ctx, "scale", order{Service: service, Replicas: &replicas})
}

// Upgrade is [Service.Upgrade].
func (c *Client) Upgrade(ctx context.Context, service, version string) error {
	return c.order(ctx, "upgrade", order{Service: service, Version: &version})
}

// Stop is [Service.Stop], but returns once the stop is logged.
func (c *Client) Stop(ctx context.Context, service string) error {
	return c.order(ctx, "stop", order{Service: service, Stop: true})
}

func (c *Client) order(ctx context.Context, verb string, o order) (err error) {
	if err = o.validate(); err == nil {
		_, err = resultOf(orderMethod.Call(ctx, c.master, o))
	}
	return wrap(verb, o.Service, err)
}
