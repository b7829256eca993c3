package service

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/yarnam/yarnam/rpc"
)

// A Probe is a check of a replica, which the master makes. The zero value is the default of its field.
type Probe struct {
	kind    probeKind
	address string // by name
	path    string
	check   func(context.Context, Replica) error
}

type probeKind int

const (
	noProbe probeKind = iota
	tcpProbe
	httpProbe
	funcProbe
)

// TCP passes if the replica's address of that name accepts a connection.
func TCP(address string) Probe { return Probe{kind: tcpProbe, address: address} }

// HTTP passes if a GET of path from the replica's address of that name has a status from 200 to 399.
// It uses neither TLS nor a proxy, and follows no redirect.
func HTTP(address, path string) Probe { return Probe{kind: httpProbe, address: address, path: path} }

// Func passes if check returns nil before its context ends. A panic is a failure. Calls for different
// replicas are concurrent. One that outlasts its context delays nothing, but the probe fails until it has returned.
func Func(check func(ctx context.Context, replica Replica) error) Probe {
	return Probe{kind: funcProbe, check: check}
}

// Probing paces the probes of each replica. One that is starting or failing is probed more often at first.
// A ready replica becomes unready when two probes in a row have failed.
type Probing struct {
	// Interval is the time between probes, and Timeout bounds each. The defaults are ten seconds and three.
	Interval, Timeout time.Duration
	// StartUp is how long a replica's process may take to become ready, before it is taken for dead.
	// The default is five minutes. The count begins anew in each attempt of the master.
	StartUp time.Duration
	// DeadAfter is how long [Spec.Live] must keep failing for a replica to be dead. The default is three intervals.
	// If its node does not answer either, the replica is kept until a replacement is ready and it has failed once more.
	DeadAfter time.Duration
}

func (p Probing) withDefaults() Probing {
	p.Interval, p.Timeout = cmp.Or(p.Interval, 10*time.Second), cmp.Or(p.Timeout, 3*time.Second)
	p.StartUp, p.DeadAfter = cmp.Or(p.StartUp, 5*time.Minute), cmp.Or(p.DeadAfter, max(3*p.Interval, p.Interval))
	return p
}

func (p Probe) validate(field string, addresses []string) error {
	switch {
	case p.kind == funcProbe && p.check == nil:
		return fmt.Errorf("its %s has a nil function", field)
	case (p.kind == tcpProbe || p.kind == httpProbe) && !slices.Contains(addresses, p.address):
		return fmt.Errorf("its %s probes %.70q, which is not among its Ports and Announces", field, p.address)
	case p.kind == httpProbe:
		if _, err := url.ParseRequestURI(p.path); err != nil || !strings.HasPrefix(p.path, "/") || strings.Contains(p.path, " ") {
			return fmt.Errorf("its %s probes %.70q, which is not a URL's path such as /health", field, p.path)
		}
	}
	return nil
}

// A prober makes one probe of one replica, again and again.
type prober struct {
	Probe
	dialer  *rpc.Dialer
	timeout time.Duration

	// Unless it is empty, resolved is what to dial for target. That spares a look-up for each probe.
	target, resolved string
	calling          atomic.Bool // the function has not returned
}

func (p *prober) probe(ctx context.Context, r Replica) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	switch p.kind {
	case noProbe:
		return nil
	case funcProbe:
		if p.calling.Swap(true) {
			return errors.New("an earlier call of the probe has not returned")
		}
		return callHook(ctx, func() error {
			defer p.calling.Store(false)
			return p.check(ctx, r)
		})
	}
	address := r.Addresses[p.address]
	if address != p.target {
		p.target, p.resolved = address, ""
	}
	conn, err := p.dialer.DialContext(ctx, "tcp", cmp.Or(p.resolved, address))
	if err != nil {
		p.resolved = ""
		return err
	}
	defer conn.Close()
	if p.kind == httpProbe {
		deadline, _ := ctx.Deadline()
		_ = conn.SetDeadline(deadline) // if the connection is broken, the request fails
		if err := get(conn, address, p.path); err != nil {
			p.resolved = "" // it may be another host that has the number now
			return fmt.Errorf("GET http://%s%s: %w", address, p.path, err)
		}
	}
	if p.resolved == "" {
		p.resolved = p.resolve(ctx, conn)
	}
	return nil
}

// resolve returns what to dial from now on for the target, which conn has reached. The caller's own Dial
// function keeps getting the name, as its connections may end at a proxy. With one, the dialer looks up no host.
func (p *prober) resolve(ctx context.Context, conn net.Conn) string {
	host, _, _ := net.SplitHostPort(p.target) // it has been dialed
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok && p.dialer.HostAddress(ctx, host) != host {
		return remote.String()
	}
	return p.target
}

// get makes one request, without the goroutines and buffers that an http.Transport keeps for a connection.
func get(conn net.Conn, host, path string) error {
	const maxReply = 64 << 10
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: yarnam-probe\r\nConnection: close\r\n\r\n", path, host); err != nil {
		return err
	}
	reader := bufio.NewReaderSize(io.LimitReader(conn, maxReply), 512)
	for {
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, response.Body) // only so that the server sees no broken connection
		_ = response.Body.Close()
		switch code := response.StatusCode; {
		case code >= http.StatusBadRequest:
			return fmt.Errorf("status %d", code)
		case code >= http.StatusOK:
			return nil
		}
	}
}

// callHook runs the caller's code, and waits for it until ctx ends. A panic is an error.
func callHook(ctx context.Context, hook func() error) error {
	result := make(chan error, 1)
	go func() {
		var err error
		returned := false
		defer func() {
			if !returned {
				err = fmt.Errorf("it panicked: %v", recover())
			}
			result <- err
		}()
		err, returned = hook(), true
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
