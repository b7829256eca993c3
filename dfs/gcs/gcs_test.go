package gcs_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/yarnam/yarnam/dfs/gcs"
	"github.com/yarnam/yarnam/internal/storage/bucket/buckettest"
)

type settings = map[string]string

const file = "gs://box/dir/f"

// newCloud grants an access token that is named after the path at which it was asked for.
func newCloud(t *testing.T) *buckettest.Cloud {
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull) // so the search ends before it comes to the machine's own
	return buckettest.New(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "moved.test" {
			http.Redirect(w, r, "http://other.test/", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if r.Host == "login.test" && (r.Form.Get("assertion") != "" || r.Form.Get("refresh_token") == "SECRET") {
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, r.URL.Path[1:])
			return
		}
		fmt.Fprint(w, "{}")
	}, "storage.googleapis.com", "login.test")
}

func TestSettings(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)}))
	keyFile := func(name string) string {
		path := filepath.Join(t.TempDir(), name)
		text := fmt.Sprintf(`{"type": "service_account", "client_email": "a@test", "private_key": %q, "token_uri": "https://login.test/%s"}`, key, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	cloud := newCloud(t)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", keyFile("default"))
	cloud.Write(nil, file, "https://storage.googleapis.com/upload/storage/v1/b/box/o?", "name=dir%2Ff", "Bearer default")
	cloud.Write(settings{"google.cloud.auth.service.account.json.keyfile": keyFile("older")}, file, "Bearer older")
	cloud.Write(settings{
		"fs.gs.auth.service.account.email": "a@test", "fs.gs.auth.service.account.private.key": strings.ReplaceAll(key, "\n", `\n`),
		"fs.gs.token.server.url": "https://login.test/inline",
	}, file, "Bearer inline")
	cloud.Write(settings{
		"fs.gs.auth.type": "USER_CREDENTIALS", "fs.gs.auth.client.id": "app", "fs.gs.auth.client.secret": "x", "fs.gs.auth.refresh.token": "SECRET",
		"fs.gs.token.server.url": "https://login.test/user",
	}, file, "Bearer user")
	cloud.Write(settings{"fs.gs.auth.type": "UNAUTHENTICATED", "fs.gs.storage.root.url": "http://store.test:4443"}, file,
		"http://store.test:4443/upload/storage/v1/b/box/o?")

	// A container has the content of a file that only the submitter has.
	path := keyFile("own")
	container := cloud.InContainer(settings{"fs.gs.auth.type": "SERVICE_ACCOUNT_JSON_KEYFILE", "fs.gs.auth.service.account.json.keyfile": path}, file)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if err := container.WriteFile(t.Context(), file, nil); err != nil || !strings.Contains(cloud.Last(), "Bearer own") {
		t.Errorf("without the file: %v", err)
	}
}

func TestRedirectedWriteFails(t *testing.T) {
	cloud := newCloud(t)
	err := cloud.Files(settings{
		"fs.gs.auth.type": "USER_CREDENTIALS", "fs.gs.auth.client.id": "app", "fs.gs.auth.client.secret": "x", "fs.gs.auth.refresh.token": "SECRET",
		"fs.gs.token.server.url": "https://login.test/user", "fs.gs.storage.root.url": "http://moved.test",
	}).WriteFile(t.Context(), file, nil)
	if last := cloud.Last(); err == nil || !strings.HasPrefix(last, "http://moved.test/") {
		t.Errorf("got %v, after the request\n%s", err, last)
	}
}

func TestBadSettings(t *testing.T) {
	cloud := newCloud(t)
	cloud.Refuse(settings{"fs.gs.auth.type": "ACCESS_TOKEN_PROVIDER"}, file, "fs.gs.auth.type")
	cloud.Refuse(settings{"fs.gs.auth.type": "SERVICE_ACCOUNT_JSON_KEYFILE"}, file, "needs fs.gs.auth.service.account.json.keyfile")
	cloud.Refuse(settings{"fs.gs.auth.service.account.json.keyfile": filepath.Join(t.TempDir(), "absent")}, file, "absent")
	cloud.Refuse(settings{"fs.gs.auth.type": "USER_CREDENTIALS"}, file, "fs.gs.auth.refresh.token")
	cloud.Refuse(settings{"fs.gs.encryption.key": "SECRET"}, file, "fs.gs.encryption.key")
	cloud.Refuse(settings{"fs.gs.storage.root.url": "store.test"}, file, "fs.gs.storage.root.url is malformed")
}
