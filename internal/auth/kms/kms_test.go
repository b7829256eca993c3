package kms

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const twoServers = "kms://http@a;b:9600/kms"

var sample = EncryptedKey{KeyName: "k", VersionName: "k@0", IV: []byte{1}, Material: []byte{2, 3, 4}}

// clientOf returns a client of twoServers that starts with a. A nil handler is a server that is down.
func clientOf(t *testing.T, a, b http.HandlerFunc) *Client {
	t.Helper()
	listeners := map[string]string{}
	for address, handler := range map[string]http.HandlerFunc{"a:9600": a, "b:9600": b} {
		if handler != nil {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			listeners[address] = server.Listener.Addr().String()
		}
	}
	env := map[string]string{"KRB5CCNAME": filepath.Join(t.TempDir(), "absent"), "KRB5_CONFIG": os.DevNull} // not this machine's login
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(map[string]string{keyPrefix + "failover.sleep.base.millis": "1"}), Credentials: rpc.NewCredentials("alice"),
		Getenv: func(key string) string { return env[key] },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if listeners[address] == "" {
				return nil, errors.New("connection refused")
			}
			return new(net.Dialer).DialContext(ctx, network, listeners[address])
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(d, twoServers)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	c.current.Store(0)
	return c
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Negotiate")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func exception(class, message string) string {
	body, _ := json.Marshal(map[string]map[string]string{"RemoteException": {"javaClassName": class, "message": message}})
	return string(body)
}

var decrypts = answer(http.StatusOK, `{"material": "-_8A"}`)

func TestFailsOverAndStays(t *testing.T) {
	var asked atomic.Int32
	c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}, decrypts)
	for range 3 {
		if key, err := c.Decrypt(t.Context(), sample); err != nil || string(key) != "\xfb\xff\x00" {
			t.Fatalf("got %x, %v", []byte(key), err)
		}
	}
	if asked.Load() != 1 {
		t.Errorf("the failing server was asked %d times", asked.Load())
	}
}

func TestRefusals(t *testing.T) {
	const expired = "org.apache.hadoop.security.token.SecretManager$InvalidToken: token (kms-dt owner=alice) can't be found in cache"
	for _, tc := range []struct {
		handler http.HandlerFunc
		want    error
		says    string
	}{
		{nil, rpc.ErrUnavailable, "a:9600: unavailable: connection refused; the KMS at b:9600"},
		{answer(403, exception("org.apache.hadoop.security.authorize.AuthorizationException", "not [DECRYPT_EEK]")), rpc.ErrAccessDenied, "DECRYPT_EEK"},
		{answer(403, exception("org.apache.hadoop.security.authentication.client.AuthenticationException", expired)), rpc.ErrInvalidToken, "Keytab"},
		{answer(403, "<tr><th>MESSAGE:</th><td>Clock skew &amp;amp; more</td>"), rpc.ErrAuthentication, "Clock skew & more"},
		{answer(401, ""), rpc.ErrNoCredentials, "kinit"},
		{answer(404, "<html>"), errNotKMS, "404"},
		{answer(200, "<html>"), errNotKMS, ProviderKey},
		{answer(200, `{"material": "AA"}`), errNotKMS, "k@0"},
	} {
		_, err := clientOf(t, tc.handler, tc.handler).Decrypt(t.Context(), sample)
		if !errors.Is(err, tc.want) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("got %v, want %v and %q", err, tc.want, tc.says)
		}
	}
}

func TestEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := clientOf(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}, decrypts).Decrypt(ctx, sample)
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestShowsOnlyTheProvidersToken(t *testing.T) {
	for service, shown := range map[string]bool{twoServers: true, "b:9600": true, "kms://http@c:9600/kms": false, "c:9600": false} {
		token := records.Token{Kind: records.KMSDelegationToken, Service: service, Identifier: []byte("id"), Password: []byte("password")}
		c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("X-Hadoop-Delegation-Token") == tokenfile.FormatToken(token); got != shown || r.URL.Query().Has("user.name") == shown {
				t.Errorf("a token for %s: shown is %v, with the query %s", service, got, r.URL.RawQuery)
			}
			decrypts(w, r)
		}, nil)
		c.dialer.Credentials().AddToken(token)
		if _, err := c.Decrypt(t.Context(), sample); err != nil {
			t.Error(err)
		}
	}
}

func TestParseProvider(t *testing.T) {
	for uri, want := range map[string]string{
		"kms://https@a;b.example:9600/kms/": "https [a:9600 b.example:9600] /kms",
		"kms://HTTPS@a/x/kms#logical":       "https [a:443] /x/kms",
		"kms://a:9600/kms":                  "not of the form",
		"kms://http@a:1;b:2/kms":            "not of the form",
		"jceks://file/keys.jceks":           `"jceks"`,
	} {
		p, err := parseProvider(uri)
		if got := fmt.Sprintln(p.scheme, p.addresses, p.path, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", uri, got, want)
		}
	}
}

func TestProviderPrefersTheNameNodes(t *testing.T) {
	site := conf.New(map[string]string{ProviderKey: " own\n"})
	ignoring := site.With(map[string]string{"dfs.client.ignore.namenode.default.kms.uri": "true"})
	got := []string{Provider(site, "told"), Provider(site, ""), Provider(ignoring, "told"), Provider(conf.New(nil), "")}
	if !slices.Equal(got, []string{"told", "own", "own", ""}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParseProvider(f *testing.F) {
	f.Add(twoServers)
	f.Fuzz(func(t *testing.T, uri string) {
		if p, err := parseProvider(uri); err == nil && (len(p.addresses) == 0 || !strings.HasPrefix(uri, p.service)) {
			t.Errorf("got %+v", p)
		}
	})
}

func FuzzRefusal(f *testing.F) {
	f.Add(403, []byte(exception("a.B", "org.apache.hadoop.C: d")))
	f.Add(500, []byte("<pre> why</pre>"))
	f.Fuzz(func(t *testing.T, status int, body []byte) {
		if err := refusal(&http.Response{StatusCode: status}, body); err == nil || err.Error() == "" {
			t.Errorf("got %v", err)
		}
	})
}
