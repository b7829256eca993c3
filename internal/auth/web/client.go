// Package web sends requests to Hadoop's web services, with the site's trust store and with SPNEGO.
//
// It follows no redirect and uses no proxy, so a request and its credentials go
// to the server that the caller names and nowhere else.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/rpc"
)

const (
	cookieName = "hadoop.auth"
	// maxSkipped bounds what is read of a reply that is of no further use.
	maxSkipped = 4 << 10
)

// ErrWrongScheme means that a server speaks HTTP where HTTPS was expected, or the reverse.
var ErrWrongScheme = errors.New("the server does not speak that protocol")

// A Client talks to any number of servers. It is safe for concurrent use.
type Client struct {
	dialer       *rpc.Dialer
	scheme       string
	silenceLimit time.Duration
	transport    *http.Transport
	trust        trust

	mu      sync.Mutex
	cookies map[string]*http.Cookie // by server; each spares SPNEGO for some hours
}

// New returns a client for URLs of a scheme, "http" or "https", that dials through d. silenceLimit is how
// long a server may take to connect, or to send its next byte.
func New(d *rpc.Dialer, scheme string, silenceLimit time.Duration) *Client {
	c := &Client{dialer: d, scheme: scheme, silenceLimit: silenceLimit, cookies: map[string]*http.Cookie{}}
	c.transport = &http.Transport{DialContext: c.dial, MaxIdleConnsPerHost: 4, MaxIdleConns: 128}
	if scheme == "https" {
		c.trust = readTrust(d.Config())
		c.transport.TLSClientConfig = &tls.Config{RootCAs: c.trust.roots}
	}
	return c
}

// Scheme returns what [New] was given.
func (c *Client) Scheme() string { return c.scheme }

// Close ends the connections that no request uses, now and as they fall idle.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.silenceLimit)
	defer cancel()
	conn, err := c.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return timeoutConn{conn, c.silenceLimit}, nil
}

// A timeoutConn fails once its peer has been silent for the limit.
type timeoutConn struct {
	net.Conn

	limit time.Duration
}

func (c timeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit)) // if that fails, so does the read
	return c.Conn.Read(p)
}

func (c timeoutConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit)) // also for the read that awaits the reply
	return c.Conn.Write(p)
}

// Do sends a request, and again with SPNEGO if the server asks for that. A request with a body needs GetBody.
//
// Its errors match [ErrWrongScheme], [rpc.ErrUnavailable] if trying later may work, and rpc's errors of access.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	if c.trust.err != nil {
		return nil, c.trust.err
	}
	server, first := request.URL.Host, request.Clone(request.Context())
	c.mu.Lock()
	if cookie := c.cookies[server]; cookie != nil {
		first.AddCookie(cookie)
	}
	c.mu.Unlock()
	response, err := c.send(first)
	if err != nil || response.StatusCode != http.StatusUnauthorized || !strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Negotiate") {
		return response, err
	}
	Discard(response.Body)
	return c.negotiate(request.Clone(request.Context()))
}

func (c *Client) negotiate(request *http.Request) (response *http.Response, err error) {
	if err := c.dialer.Negotiate(request); err != nil {
		return nil, err
	}
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if response, err = c.send(request); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cookie := range response.Cookies() {
		if cookie.Name == cookieName && cookie.Value != "" {
			c.cookies[request.URL.Host] = cookie
		}
	}
	return response, nil
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return response, nil
	case untrusted:
		return nil, fmt.Errorf("%w: %w (%s)", rpc.ErrAuthentication, err, c.trust.remedy)
	case notTLS, strings.Contains(err.Error(), "malformed HTTP"):
		return nil, fmt.Errorf("%w, %s: %w", ErrWrongScheme, c.scheme, err)
	}
	return nil, fmt.Errorf("%w: %w", rpc.ErrUnavailable, err)
}

// Discard closes a body, and keeps its connection if little was left.
func Discard(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, maxSkipped)
	_ = body.Close()
}
