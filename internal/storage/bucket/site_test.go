package bucket

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

type settings = map[string]string

func newSite(t *testing.T, config *conf.Config, tokens ...records.Token) *Site {
	t.Helper()
	credentials := rpc.NewCredentials("user")
	for _, token := range tokens {
		credentials.AddToken(token)
	}
	d, err := rpc.NewDialer(rpc.Options{Config: config, Credentials: credentials, Getenv: func(string) string { return "" }})
	if err != nil {
		t.Fatal(err)
	}
	site, err := NewSite(d, "s3a", "secrets")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.Close)
	return site
}

// The submitter and its containers may be built from different releases.
func TestTokenKeepsItsForm(t *testing.T) {
	const password = `{"fs.s3a.secret.key":"sent","fs.s3a.session.token":""}`
	submitter := newSite(t, conf.New(settings{"fs.s3a.secret.key": "sent", "fs.s3a.endpoint": "store.test", "other.secret": "kept"}))
	submitter.Secret("fs.s3a.secret.key")
	submitter.Secret("fs.s3a.session.token")
	submitter.Value("fs.s3a.endpoint")
	token, _ := submitter.Token()
	if token.Kind != "YARNAM_STORE_TOKEN" || token.Service != "s3a://secrets" || string(token.Identifier) != token.Service || string(token.Password) != password {
		t.Errorf("got %v, with %s", token, string(token.Password))
	}

	node := conf.New(settings{"fs.s3a.secret.key": "node's", "fs.s3a.session.token": "node's"})
	container := newSite(t, node, records.Token{Kind: "YARNAM_STORE_TOKEN", Service: "s3a://secrets", Password: []byte(password)})
	if key, session := container.Secret("fs.s3a.secret.key"), container.Secret("fs.s3a.session.token"); key != "sent" || session != "" {
		t.Errorf("a container has the key %q and the session %q", key, session)
	}
}

func TestSettingsThatLookLikeSecretsReachContainers(t *testing.T) {
	const endpoint, algorithm, key = "fs.s3a.bucket.secrets.endpoint", "fs.s3a.encryption.algorithm", "fs.s3a.secret.key"
	config := conf.New(settings{endpoint: "store.test", algorithm: "SSE-KMS", "hadoop.security.sensitive-config-keys": algorithm})
	read := func(s *Site) [3]string { return [3]string{s.Value(endpoint), s.Value(algorithm), s.Secret(key)} }
	submitter := newSite(t, config)
	read(submitter)
	token, _ := submitter.Token()
	got := read(newSite(t, config.Portable().With(settings{key: "node's"}), token))
	if want := [3]string{"store.test", "SSE-KMS", "node's"}; got != want {
		t.Errorf("a container has %q, want %q", got, want)
	}
}

func TestRedirects(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server got a request from %q", r.Referer())
	}))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}))
	defer server.Close()
	client := newSite(t, conf.New(nil)).Client()
	for _, test := range []struct {
		method, to string
		want       int
	}{
		{http.MethodGet, "/here", http.StatusOK}, {http.MethodPost, "/here", http.StatusFound}, {http.MethodGet, other.URL, http.StatusFound},
	} {
		request, err := http.NewRequestWithContext(t.Context(), test.method, server.URL+"/?to="+test.to, strings.NewReader(""))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, reply.Body)
		_ = reply.Body.Close()
		if reply.StatusCode != test.want {
			t.Errorf("%s sent on to %s: got %d, want %d", test.method, test.to, reply.StatusCode, test.want)
		}
	}
}
