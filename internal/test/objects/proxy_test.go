//go:build hadoop || bench

package objects

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rpc"
)

// dialer returns a dialer that has the server's settings and keys, and can reach nothing but the server. Each of its
// requests goes through hook, unless that is nil.
func (s server) dialer(t testing.TB, hook storetest.Hook) *rpc.Dialer {
	target := s.address
	if hook != nil {
		target = s.proxy(t, hook)
	}
	_, port, _ := net.SplitHostPort(s.address)
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(s.site).With(s.keys), Credentials: rpc.NewCredentials("user"), Getenv: func(string) string { return "" },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !strings.HasSuffix(address, ":"+port) {
				t.Errorf("the driver wants to reach %s", address)
				return nil, fmt.Errorf("%s is not the test's server", address)
			}
			return new(net.Dialer).DialContext(ctx, network, target)
		},
	})
	check(t, err)
	return d
}

// proxy returns the address of a proxy for the server. A request that hook refuses is throttled. If hook fails after
// the server has answered, the connection breaks: in the middle of a long reply, and before any other.
func (s server) proxy(t testing.TB, hook storetest.Hook) string {
	transport := &http.Transport{DisableCompression: true}
	p := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		var (
			reply *http.Response
			body  []byte
		)
		tried := false
		err = hook(r.Context(), storetest.Op{Kind: kindOf(r), Path: r.URL.Path}, func() (err error) {
			forward := r.Clone(context.Background())
			forward.RequestURI, forward.URL.Scheme, forward.URL.Host, forward.Body = "", "http", s.address, http.NoBody
			if tried = true; len(sent) > 0 {
				forward.Body = io.NopCloser(bytes.NewReader(sent))
			}
			forward.Header.Del("Expect")
			if reply, err = transport.RoundTrip(forward); err == nil { //nolint:bodyclose // On the next line.
				defer reply.Body.Close()
				body, err = io.ReadAll(reply.Body)
			}
			return err
		})
		switch {
		case !tried:
			w.WriteHeader(s.busy())
			return
		case err != nil && len(body) < 500:
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), reply.Header)
		w.WriteHeader(reply.StatusCode)
		if err != nil {
			_, _ = w.Write(body[:len(body)/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(body)
	}))
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(p.Close)
	return p.Listener.Addr().String()
}

// busy returns the status with which the server's cloud throttles.
func (s server) busy() int {
	if strings.HasPrefix(s.root, "gs:") {
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}

func kindOf(r *http.Request) storetest.Kind {
	switch r.Method {
	case http.MethodPut, http.MethodPost:
		return storetest.Create
	case http.MethodDelete:
		return storetest.RemoveAll
	}
	return storetest.Read
}
