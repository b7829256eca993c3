// Package buckettest shows a driver's test which requests its settings lead to, without any network.
package buckettest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A Cloud stands in for every host, on the loopback address: with TLS for port 443, and without for any other.
type Cloud struct {
	t             *testing.T
	plain, secure *httptest.Server
	caFile        string

	mu       sync.Mutex
	requests []*http.Request
}

// New starts a Cloud whose certificate is for the given hosts, which may have wildcards.
func New(t *testing.T, handler http.HandlerFunc, hosts ...string) *Cloud {
	c := &Cloud{t: t, caFile: filepath.Join(t.TempDir(), "ca.pem")}
	recorder := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // a test that needs the form misses it
		seen := r.Clone(context.Background())
		if seen.URL.Scheme, seen.URL.Host = "http", r.Host; r.TLS != nil {
			seen.URL.Scheme = "https"
		}
		c.mu.Lock()
		c.requests = append(c.requests, seen)
		c.mu.Unlock()
		handler(w, seen)
	})
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.check(err)
	template := &x509.Certificate{DNSNames: hosts, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.check(err)
	c.check(os.WriteFile(c.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))

	c.plain, c.secure = httptest.NewServer(recorder), httptest.NewUnstartedServer(recorder)
	c.secure.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	c.secure.StartTLS()
	t.Cleanup(c.plain.Close)
	t.Cleanup(c.secure.Close)
	return c
}

func (c *Cloud) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Files returns a file system with these settings, all of whose connections lead to the Cloud.
func (c *Cloud) Files(site map[string]string) *dfs.FS {
	return c.files(conf.New(site), nil)
}

// InContainer is like [Cloud.Files] for a container of a job that has the given name among its files, and that was
// submitted with these settings. Its node has no settings at all.
func (c *Cloud) InContainer(site map[string]string, name string) *dfs.FS {
	return c.files(conf.New(site).Portable(), (*store.Mounts)(c.Files(site)).KeyTokens(name))
}

func (c *Cloud) files(site *conf.Config, tokens []records.Token) *dfs.FS {
	credentials := rpc.NewCredentials("user")
	for _, token := range tokens {
		credentials.AddToken(token)
	}
	d, err := rpc.NewDialer(rpc.Options{
		Config: site.With(map[string]string{"yarnam.tls.ca-file": c.caFile}), Credentials: credentials, Getenv: func(string) string { return "" },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			server := c.plain
			if _, port, _ := net.SplitHostPort(address); port == "443" {
				server = c.secure
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		},
	})
	c.check(err)
	files, err := dfs.New(d)
	c.check(err)
	c.t.Cleanup(func() { _ = files.Close() })
	return files
}

// Take returns the requests that have come since the last call, with whole URLs.
func (c *Cloud) Take() []*http.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	requests := c.requests
	c.requests = nil
	return requests
}

// Last returns the last of the requests that [Cloud.Take] returns, as text: its URL, and a line for each header.
func (c *Cloud) Last() string {
	c.t.Helper()
	requests := c.Take()
	if len(requests) == 0 {
		c.t.Fatal("no request has come")
	}
	r := requests[len(requests)-1]
	var text strings.Builder
	fmt.Fprintln(&text, r.URL)
	c.check(r.Header.Write(&text))
	return text.String()
}

// Write writes a file, first as a submitter with the settings and then as its container. The last request of each must
// hold all of want, in the form of [Cloud.Last].
func (c *Cloud) Write(site map[string]string, name string, want ...string) {
	c.t.Helper()
	for where, files := range map[string]*dfs.FS{"the submitter": c.Files(site), "a container": c.InContainer(site, name)} {
		c.check(files.WriteFile(c.t.Context(), name, []byte("content")))
		request := c.Last()
		for _, text := range want {
			if !strings.Contains(request, text) {
				c.t.Errorf("the request of %s lacks %q:\n%s", where, text, request)
			}
		}
	}
}

// Refuse checks that settings are refused before any request, with an error that holds a text and no "SECRET".
func (c *Cloud) Refuse(site map[string]string, name, says string) {
	c.t.Helper()
	err := c.Files(site).WriteFile(c.t.Context(), name, nil)
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "SECRET") || len(c.Take()) > 0 {
		c.t.Errorf("got %v, want a refusal that says %q", err, says)
	}
}
