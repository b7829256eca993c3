package bucket

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/yarnam/yarnam/rpc"
)

const (
	caFileKey = "yarnam.tls.ca-file"

	dialTimeout = 10 * time.Second
	// stallTimeout is how long a connection may move no byte while a request waits for it.
	stallTimeout = 30 * time.Second
	idleTimeout  = 20 * time.Second // below stallTimeout, which would end an idle connection with an error
	idleConns    = 32
	maxRedirects = 10
)

// A Network makes HTTP connections through a dialer, and ends them all when it is closed.
type Network struct {
	dialer *rpc.Dialer
	roots  *x509.CertPool // nil for the system's

	mu    sync.Mutex
	conns map[*conn]struct{} // nil once it is closed
}

func newNetwork(d *rpc.Dialer) (*Network, error) {
	n := &Network{dialer: d, conns: map[*conn]struct{}{}}
	path := d.Config().Get(caFileKey)
	if path == "" {
		return n, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", caFileKey, err)
	}
	if n.roots, err = x509.SystemCertPool(); err != nil {
		n.roots = x509.NewCertPool()
	}
	if !n.roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: %s holds no certificate in PEM", caFileKey, path)
	}
	return n, nil
}

// Client returns a new HTTP client on the network.
func (n *Network) Client() *http.Client {
	t := new(http.Transport)
	n.Configure(t)
	return &http.Client{Transport: t, CheckRedirect: checkRedirect}
}

// checkRedirect follows only a read, and only on its own server. Go would repeat a write, or turn it into a read whose
// success passes for the write's. And it would show a signature or an access token to the other server.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	read := first.Method == http.MethodGet || first.Method == http.MethodHead
	if !read || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Configure puts an SDK's own transport on the network.
func (n *Network) Configure(t *http.Transport) {
	env := func(upper, lower string) string {
		if value := n.dialer.Getenv(upper); value != "" {
			return value
		}
		return n.dialer.Getenv(lower)
	}
	proxy := (&httpproxy.Config{
		HTTPProxy: env("HTTP_PROXY", "http_proxy"), HTTPSProxy: env("HTTPS_PROXY", "https_proxy"), NoProxy: env("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	t.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	t.DialContext, t.TLSClientConfig = n.dial, &tls.Config{RootCAs: n.roots, MinVersion: tls.VersionTLS12}
	t.MaxIdleConnsPerHost, t.IdleConnTimeout = idleConns, idleTimeout
	t.ForceAttemptHTTP2 = false // there one request could stall while others keep the connection busy
	t.DisableCompression = true // an object's bytes must arrive as they are stored
}

func (n *Network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	inner, err := n.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns == nil {
		_ = inner.Close()
		return nil, rpc.ErrClosed
	}
	c := &conn{inner, n}
	n.conns[c] = struct{}{}
	return c, nil
}

// Close ends every connection, and refuses new ones. It may be repeated.
func (n *Network) Close() {
	n.mu.Lock()
	conns := n.conns
	n.conns = nil
	n.mu.Unlock()
	for c := range conns {
		_ = c.Conn.Close()
	}
}

// A conn fails when it stalls.
type conn struct {
	net.Conn
	network *Network
}

func (c *conn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // if that fails, so does Read
	return c.Conn.Read(p)
}

// Write also extends the wait for the reply, which has begun already.
func (c *conn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

func (c *conn) Close() error {
	c.network.mu.Lock()
	delete(c.network.conns, c)
	c.network.mu.Unlock()
	return c.Conn.Close()
}
