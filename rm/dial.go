package rm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/yarnam/yarnam/rpc"
)

const (
	// dialTimeout bounds one attempt to connect, handshake included.
	dialTimeout = 10 * time.Second
	idleTimeout = 30 * time.Second // of an HTTP connection
)

// DialAM connects to the listener that the current attempt has from
// master.Master.Listen, or to any that it has published and that serves TLS under
// [rpc.AppSecret.TLSConfig]. Each end proves to the other that it holds the
// application's secret. DialAM waits as [Application.FindAM] does, and looks again
// while the address does not answer, so it outlasts a restart of the AM.
func (a *Application) DialAM(ctx context.Context) (conn net.Conn, err error) {
	_, err = a.awaitAM(ctx, func(am AM) (err error) {
		conn, err = a.dial(ctx, am)
		_, notTLS := errors.AsType[tls.RecordHeaderError](err)
		switch {
		case err == nil:
			return nil
		// Unless the ResourceManager has confirmed the attempt, another program may have taken an old attempt's port.
		// On that of a shared server it can be nothing else.
		case !a.filesOnly && !a.toServer && (notTLS || errors.Is(err, rpc.ErrAuthentication)):
			return fmt.Errorf("attempt %d has published %s, which is not a listener from master.Master.Listen: %w", am.Attempt, am.Address, err)
		}
		return lookAgainError{fmt.Errorf("attempt %d at %s: %w", am.Attempt, am.Address, err)}
	})
	if err != nil {
		return nil, fmt.Errorf("rm: dial the AM of %s: %w", a.id, err)
	}
	return conn, nil
}

func (a *Application) dial(ctx context.Context, am AM) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	plain, err := a.client.dialer.DialContext(ctx, "tcp", am.Address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(plain, am.Secret.TLSConfig())
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = plain.Close() // err is what matters
		return nil, err
	}
	return conn, nil
}

// HTTPClient returns a new client that sends every request to the AM, through
// [Application.DialAM], whatever host its URL names: use "http://am/path". A
// request waits for an AM for as long as its context allows. One that is under way
// when the AM dies may fail, and may have taken effect.
func (a *Application) HTTPClient() *http.Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if request, ok := ctx.Value(requestKey{}).(context.Context); ok {
			defer context.AfterFunc(request, func() { cancel(context.Cause(request)) })()
		}
		return a.DialAM(ctx)
	}
	watched := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, a.hangUps}, nil
	}
	return &http.Client{Transport: amTransport{&http.Transport{
		DialContext: watched, DialTLSContext: dial, IdleConnTimeout: idleTimeout,
		MaxIdleConnsPerHost: 64, // there is one host, and each dial costs a report, a read of its address and a handshake
	}}}
}

// An amTransport lets a dial end with its request. [http.Transport] has it go on,
// and DialAM may wait for as long as the application lives.
type amTransport struct{ *http.Transport }

type requestKey struct{}

func (t amTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.Transport.RoundTrip(r.WithContext(context.WithValue(r.Context(), requestKey{}, r.Context())))
}
