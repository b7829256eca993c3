package rm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strconv"

	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// ErrEnded means that an application has no AM to find, and never will again.
var ErrEnded = errors.New("the application has ended")

// An AM tells how to reach one attempt of an application's master.
type AM struct {
	Attempt int    // from 1
	Address string // host:port
	Secret  rpc.AppSecret
}

// Current returns a handle on the application that this process belongs to, as
// its AM or as a task. It does no I/O.
//
// A task on a secure cluster holds no token for the ResourceManager, so there
// only [Application.FindAM], [Application.DialAM] and [Application.HTTPClient] work.
func (c *Client) Current() (*Application, error) {
	secret, err := c.dialer.Credentials().AppSecret()
	if err != nil {
		return nil, fmt.Errorf("rm: this process belongs to no application: %w", err)
	}
	id, dir, ok := rendezvous.Own(c.dialer.Credentials())
	if !ok {
		return nil, fmt.Errorf("rm: the %s is damaged: it names no application", records.AppToken)
	}
	hasToken := slices.ContainsFunc(c.dialer.Credentials().Tokens(), func(t records.Token) bool { return t.Kind == records.RMDelegationToken })
	app := c.Attach(id)
	app.place.dir, app.secret, app.filesOnly = dir, secret, c.dialer.Secure() && !hasToken
	return app, nil
}

// Server returns a handle on the same application whose [Application.FindAM],
// [Application.DialAM] and [Application.HTTPClient] lead to the AM's shared
// server, that of master.Master.Server, whatever else the AM has published.
// It does no I/O.
func (a *Application) Server() *Application {
	server := *a
	server.toServer = true
	return &server
}

// FindAM waits until the current attempt has published an address, and returns
// it with the application's secret. An AM publishes with master.Master.Listen or
// Publish, or by registering with a port. Call FindAM again when that address
// stops answering. Once the application has ended, the error matches [ErrEnded].
//
// Only the application's user can read the secret. A task on a secure cluster,
// which cannot ask the ResourceManager, takes the latest address once it accepts
// a connection; that one is closed unused.
func (a *Application) FindAM(ctx context.Context) (AM, error) {
	am, err := a.awaitAM(ctx, func(am AM) error {
		if !a.filesOnly {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		conn, err := a.client.dialer.DialContext(ctx, "tcp", am.Address)
		if err != nil {
			return lookAgainError{err}
		}
		_ = conn.Close() // it has served
		return nil
	})
	if err != nil {
		return AM{}, fmt.Errorf("rm: find the AM of %s: %w", a.id, err)
	}
	return am, nil
}

// A lookAgainError is a reason to look the AM up again.
type lookAgainError struct{ cause error }

func (e lookAgainError) Error() string { return e.cause.Error() }

// awaitAM looks the AM up until use returns anything but a lookAgainError.
func (a *Application) awaitAM(ctx context.Context, use func(AM) error) (am AM, err error) {
	if am.Secret, err = a.readSecret(ctx); err != nil {
		return am, err
	}
	var last error
	err = a.poll(ctx, func() (bool, error) {
		err := a.locate(ctx, &am)
		if err == nil {
			err = use(am)
		}
		if miss, ok := errors.AsType[lookAgainError](err); ok {
			if ctx.Err() == nil {
				last = miss.cause
			}
			return false, nil
		}
		return true, err
	})
	if err != nil && ctx.Err() != nil && last != nil {
		return am, fmt.Errorf("%w; last: %w", context.Cause(ctx), last)
	}
	return am, err
}

func (a *Application) readSecret(ctx context.Context) (rpc.AppSecret, error) {
	if a.secret.Reveal() != "" {
		return a.secret, nil
	}
	dir, err := a.directory(ctx)
	if err != nil {
		return rpc.AppSecret{}, err
	}
	secret, err := rendezvous.ReadSecret(ctx, a.client.fs, dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	report, reportErr := a.liveReport(ctx)
	if reportErr != nil {
		return secret, reportErr
	}
	return secret, fmt.Errorf("%w (it belongs to %s; if it has a Spec.StagingDir, name that to Client.AttachIn)", err, report.User)
}

// locate fills in the current attempt and its address.
func (a *Application) locate(ctx context.Context, am *AM) error {
	dir, err := a.directory(ctx)
	if err != nil {
		return err
	}
	kind, registered := rendezvous.Address, ""
	if a.toServer {
		kind = rendezvous.Server
	}
	if a.filesOnly {
		if am.Attempt, err = kind.LastAttempt(ctx, a.client.fs, dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: %s is gone", ErrEnded, dir)
		}
	} else {
		am.Attempt, registered, err = a.runningAttempt(ctx)
	}
	if err != nil {
		return err
	}
	if am.Address, err = kind.Lookup(ctx, a.client.fs, dir, am.Attempt); am.Address != "" || err != nil {
		return err
	}
	if a.toServer {
		return lookAgainError{errors.New("the AM has not started its server")}
	}
	if am.Address = registered; registered == "" {
		return lookAgainError{errors.New("the AM has published no address")}
	}
	return nil
}

// runningAttempt returns the attempt that is registered, and any address that it gave.
func (a *Application) runningAttempt(ctx context.Context) (attempt int, address string, err error) {
	r, err := a.liveReport(ctx)
	switch {
	case err != nil:
		return 0, "", err
	case r.State != Running:
		return 0, "", lookAgainError{fmt.Errorf("no AM is registered: the application is %v", r.State)}
	case r.Host != "" && r.Port != 0:
		address = net.JoinHostPort(r.Host, strconv.Itoa(r.Port))
	}
	return r.Attempt, address, nil
}

// liveReport fails with ErrEnded in place of an application's last report.
func (a *Application) liveReport(ctx context.Context) (Report, error) {
	wire, err := a.fetch(ctx)
	if err != nil {
		return Report{}, err
	}
	r := reportFromPB(wire)
	if r.State.Ended() {
		return r, fmt.Errorf("%w as %v", ErrEnded, r.FinalStatus)
	}
	return r, nil
}
