// Package kms is a client of Hadoop's Key Management Server, which decrypts the keys of the files in
// an encryption zone.
//
// It proves who calls by a delegation token if the credentials hold one, by SPNEGO if the server asks
// for that, and otherwise by the user's name.
package kms

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/internal/auth/web"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const (
	keyPrefix      = "hadoop.security.kms.client."
	defaultTimeout = time.Minute
	maxReply       = 64 << 10
)

// A Client calls the servers of one key provider. It stays with a server until that fails, and is safe
// for concurrent use.
//
// Its errors match [rpc.ErrUnavailable] if trying later may work, and rpc's errors of access.
type Client struct {
	provider

	dialer   *rpc.Dialer
	web      *web.Client
	attempts int // for one call, over all servers
	backoff  retry.Backoff
	current  atomic.Int64 // an index into addresses
}

// New returns a client of a provider such as kms://https@a;b:9600/kms. It dials nothing. For another kind
// of provider the error matches [errors.ErrUnsupported].
func New(d *rpc.Dialer, uri string) (*Client, error) {
	p, err := parseProvider(uri)
	if err != nil {
		return nil, err
	}
	site := d.Config()
	timeout, timeoutErr := site.Duration(keyPrefix+"timeout", defaultTimeout, time.Second)
	retries, retriesErr := site.Int(keyPrefix+"failover.max.retries", int64(len(p.addresses)))
	first, firstErr := site.Duration(keyPrefix+"failover.sleep.base.millis", 100*time.Millisecond, time.Millisecond)
	longest, longestErr := site.Duration(keyPrefix+"failover.sleep.max.millis", 2*time.Second, time.Millisecond)
	if err := errors.Join(timeoutErr, retriesErr, firstErr, longestErr); err != nil {
		return nil, err
	}
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	c := &Client{
		provider: p, dialer: d, web: web.New(d, p.scheme, timeout),
		attempts: max(int(min(retries, 1<<20))+1, len(p.addresses)), backoff: retry.Backoff{First: first, Longest: longest},
	}
	c.current.Store(rand.Int64N(int64(len(p.addresses)))) // spreads a job's tasks over the servers
	return c, nil
}

// Close ends the client's idle connections.
func (c *Client) Close() { c.web.Close() }

// A call is a request to a resource below /v1/.
type call struct {
	method, resource string
	query            url.Values
	body             []byte
	token            records.Token // proves who calls, unless it is zero
}

// ask makes a call on one server after another, and decodes the first answer.
func ask[Reply any](ctx context.Context, c *Client, request call) (reply Reply, err error) {
	servers, first := len(c.addresses), int(c.current.Load())
	causes := make([]error, servers)
	for attempt := range c.attempts {
		if attempt > 0 && attempt%servers == 0 {
			if !errors.Is(errors.Join(causes...), rpc.ErrUnavailable) || !retry.Sleep(ctx, c.backoff.Pause(attempt/servers)) {
				break
			}
		}
		server := (first + attempt) % servers
		var body []byte
		if body, err = c.send(ctx, c.addresses[server], request); err == nil {
			if json.Unmarshal(body, &reply) == nil { // its error could quote a key
				c.current.Store(int64(server))
				return reply, nil
			}
			err = errNotKMS
		}
		if ctx.Err() != nil {
			break
		}
		causes[server] = err
		// All servers have the same ACLs. A token is worth showing to the next, as it may not have reached this one yet.
		if errors.Is(err, rpc.ErrAccessDenied) || errors.Is(err, rpc.ErrNoCredentials) {
			return reply, fmt.Errorf("the KMS at %s: %w", c.addresses[server], err)
		}
		c.dialer.Logger().Info("a KMS failed", zap.String("address", c.addresses[server]), zap.Error(err))
	}
	return reply, c.explain(ctx, causes)
}

// explain names each server and its failure.
func (c *Client) explain(ctx context.Context, causes []error) error {
	err := context.Cause(ctx)
	for server, cause := range causes {
		switch {
		case cause == nil:
		case err == nil:
			err = fmt.Errorf("the KMS at %s: %w", c.addresses[server], cause)
		default:
			err = fmt.Errorf("%w; the KMS at %s: %w", err, c.addresses[server], cause)
		}
	}
	return err
}

// send makes one attempt, and returns the body of a successful reply.
func (c *Client) send(ctx context.Context, address string, request call) ([]byte, error) {
	query := url.Values{}
	maps.Copy(query, request.query)
	if request.token.IsZero() {
		c.nameCaller(query)
	}
	target := c.scheme + "://" + address + c.path + "/v1/" + request.resource + "?" + query.Encode()
	r, err := http.NewRequestWithContext(ctx, request.method, target, bytes.NewReader(request.body))
	if err != nil {
		return nil, errors.Unwrap(err) // the URL may hold a token
	}
	r.Header.Set("Content-Type", "application/json")
	if !request.token.IsZero() {
		r.Header.Set("X-Hadoop-Delegation-Token", tokenfile.FormatToken(request.token))
	}
	response, err := c.web.Do(r)
	if errors.Is(err, web.ErrWrongScheme) {
		return nil, fmt.Errorf("%w (check %s)", err, ProviderKey)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, refusal(response, body)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", rpc.ErrUnavailable, err)
	}
	return body, nil
}

// nameCaller says who calls, for a server that takes our word, and for whom a Kerberos login acts.
func (c *Client) nameCaller(query url.Values) {
	id, _ := c.dialer.Credentials().Identity() // SPNEGO reports a login that cannot be used
	query.Set("user.name", id.User)
	if id.Proxy && id.Principal != "" {
		query.Set("user.name", krb.ParsePrincipal(id.Principal).Primary())
		query.Set("doAs", id.User)
	}
}
