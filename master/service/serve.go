package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/call"
)

// The calls of a [Client]. Each is safe to repeat. Callers may be of another release, so these only grow.
const (
	lookupName = "service/look-up"

	serveLookup    = call.Method[query, answer[json.RawMessage]](lookupName)
	lookupMethod   = call.Method[query, answer[endpoints]](lookupName)
	statusMethod   = call.Method[query, answer[Status]]("service/status")
	orderMethod    = call.Method[order, answer[call.None]]("service/order")
	announceMethod = call.Method[announcement, call.None]("service/announce")
)

type query struct {
	Service string `json:"service"`
	// After, unless empty, holds the answer back for as long as it is the revision.
	After string `json:"after,omitzero"`
}

type endpoints struct {
	Revision string    `json:"revision"`
	Replicas []Replica `json:"replicas"`
}

// An order changes those parts of a service's plan that it sets.
type order struct {
	Service  string  `json:"service"`
	Replicas *int    `json:"replicas,omitzero"`
	Version  *string `json:"version,omitzero"`
	Stop     bool    `json:"stop,omitzero"`
}

type announcement struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// An answer carries the errors on which callers may branch, as a call's own error is only text.
type answer[T any] struct {
	Value    T      `json:"value,omitzero"`
	NotFound string `json:"notFound,omitzero"`
	Stopped  bool   `json:"stopped,omitzero"`
}

func answerOf[T any](value T, err error) (answer[T], error) {
	switch {
	case errors.Is(err, ErrNotFound):
		return answer[T]{NotFound: strings.TrimPrefix(err.Error(), ErrNotFound.Error())}, nil
	case errors.Is(err, ErrStopped):
		return answer[T]{Stopped: true}, nil
	}
	return answer[T]{Value: value}, err
}

func resultOf[T any](a answer[T], err error) (T, error) {
	switch {
	case a.NotFound != "":
		err = fmt.Errorf("%w%s", ErrNotFound, a.NotFound)
	case a.Stopped:
		err = ErrStopped
	}
	return a.Value, err
}

func (e *engine) serve() error {
	return errors.Join(
		serveLookup.Handle(e.ctx, e.m, func(ctx context.Context, _ call.Caller, q query) (answer[json.RawMessage], error) {
			return answerOf(e.lookUp(ctx, q))
		}),
		statusMethod.Handle(e.ctx, e.m, func(ctx context.Context, _ call.Caller, q query) (answer[Status], error) {
			return answerOf(e.status(ctx, q))
		}),
		orderMethod.Handle(e.ctx, e.m, func(ctx context.Context, _ call.Caller, o order) (answer[call.None], error) {
			return answerOf(call.None{}, e.order(ctx, o))
		}),
		announceMethod.Handle(e.ctx, e.m, func(ctx context.Context, from call.Caller, a announcement) (call.None, error) {
			return call.None{}, e.announce(ctx, from, a)
		}),
	)
}

func (e *engine) lookUp(ctx context.Context, q query) (json.RawMessage, error) {
	for {
		v, err := e.board.find(ctx, q.Service)
		if err != nil {
			return nil, err
		}
		if revision, reply := v.encoded(); revision != q.After {
			return reply, nil
		}
		if err := e.board.wait(ctx, v.superseded); err != nil {
			return nil, err
		}
	}
}

func (e *engine) status(ctx context.Context, q query) (Status, error) {
	v, err := e.board.find(ctx, q.Service)
	if err != nil {
		return Status{}, err
	}
	status := e.board.status(v, v.rows)
	// Thousands of replicas that fail alike must not make the answer too large for a call.
	const detailed = 500
	for n, details := 0, 0; n < len(status.Replicas); n++ {
		if r := &status.Replicas[n]; r.Detail != "" {
			if details++; details > detailed {
				r.Detail = ""
			}
		}
	}
	return status, nil
}

func (e *engine) order(ctx context.Context, o order) error {
	if err := o.validate(); err != nil {
		return err
	}
	v, err := e.board.find(ctx, o.Service)
	if err != nil {
		return err
	}
	return e.request(ctx, o.room(v), func(now time.Time) (err error) {
		s := e.core.Service(o.Service)
		if o.Replicas != nil {
			err = s.Scale(*o.Replicas)
		}
		if o.Version != nil {
			err = s.Upgrade(now, *o.Version)
		}
		if o.Stop {
			s.Stop()
		}
		return err
	})
}

// room returns what the order needs of the log, for a service that is as in v.
func (o order) room(v *view) int {
	stopped := v.State == StateStopping || v.State == StateStopped
	if !stopped && (o.Replicas != nil && *o.Replicas > v.Wanted || o.Version != nil && *o.Version != v.Version) {
		return orderRoom
	}
	return 0
}

func (o order) validate() (err error) {
	if o.Replicas != nil {
		err = checkReplicas(*o.Replicas)
	}
	if o.Version != nil {
		err = errors.Join(err, checkVersion(*o.Version))
	}
	return errors.Join(checkName(o.Service), err)
}

func (e *engine) announce(ctx context.Context, from call.Caller, a announcement) error {
	if err := checkAddressName(a.Name); err != nil {
		return err
	}
	address, err := parseAddress(a.Address, from.Node.Host)
	if err != nil {
		return err
	}
	room := len(a.Name) + len(address) // what a key costs the log covers the JSON round them
	if e.board.shows(from.Task, a.Name, address) {
		room = 0 // a call that is repeated must not be refused, as it has been carried out
	}
	return e.request(ctx, room, func(time.Time) error { return e.core.Announce(from.Task, a.Name, address) })
}

var validHost = regexp.MustCompile(`^[\w.:%-]{0,253}$`)

// parseAddress returns an announced address as others can dial it.
func parseAddress(text, node string) (string, error) {
	host, portText, err := net.SplitHostPort(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")))
	port, _ := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || strconv.FormatUint(port, 10) != portText || !validHost.MatchString(host) {
		return "", fmt.Errorf("the address %.70q is not host:port, or :port for the replica's node", text)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = node
	}
	return net.JoinHostPort(host, portText), nil
}
