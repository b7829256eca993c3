package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// A question makes a harmless call, and words the answer.
type question func(context.Context, *rpc.Dialer) (string, error)

// try asks a service its question, unless it has addresses and none takes a connection.
// A client alone would go on retrying a closed port for minutes.
func (d *doctor) try(ctx context.Context, dialer *rpc.Dialer, service string, addresses []string, ask question) {
	var closed []error
	for _, address := range addresses {
		if err := d.knock(ctx, dialer, address); err != nil {
			closed = append(closed, fmt.Errorf("%s: %w", address, err))
		}
	}
	if len(closed) > 0 && len(closed) == len(addresses) {
		for _, err := range closed {
			d.fail(service, err)
		}
		return
	}
	for _, err := range closed {
		d.say("note", fmt.Sprintf("%s: %v (a standby, or down)", service, err))
	}
	// The client may wait for each dead host before it comes to a live one.
	perHost, _ := dialer.Config().Duration("ipc.client.connect.timeout", 20*time.Second, time.Millisecond) // the dialer has checked it
	deadline := time.Now().Add(d.timeout)
	for range closed {
		deadline = deadline.Add(max(perHost, 0)) // a sum of durations could overflow
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if answer, err := ask(ctx, dialer); err != nil {
		d.fail(service, err)
	} else {
		d.say("ok", service+": "+answer)
	}
}

func (d *doctor) knock(ctx context.Context, dialer *rpc.Dialer, address string) error {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func askResourceManager(ctx context.Context, dialer *rpc.Dialer) (string, error) {
	client, err := rm.New(dialer)
	if err != nil {
		return "", err
	}
	defer client.Close()
	nodes, err := client.Nodes(ctx)
	return fmt.Sprint("nodes: ", len(nodes)), err
}

// advise explains the failures whose own text names no remedy.
func advise(err error) string {
	var (
		unknownHost *net.DNSError
		slow        net.Error
	)
	switch {
	case errors.As(err, &unknownHost):
		return "the host's name does not resolve here: check its spelling in the site files, and this machine's DNS or VPN"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "nothing listens there: the daemon is down or a standby, or the site files have the wrong port"
	case errors.Is(err, rpc.ErrStandby):
		return "only a standby answers: a failover is under way, or the site files lack the active server"
	case errors.Is(err, rpc.ErrInvalidToken):
		return "the token has expired or was cancelled: unset HADOOP_TOKEN_FILE_LOCATION, or get a new one"
	case errors.Is(err, rpc.ErrAccessDenied):
		return "the server refuses this identity: check that the site files are this cluster's own, and the user's rights there"
	case errors.As(err, &slow) && slow.Timeout():
		return "no answer in time: a firewall may drop the traffic, or the port is not Hadoop's; -timeout waits longer"
	}
	return ""
}
