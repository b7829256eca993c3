package rpc_test

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/rpc"
)

const secretText = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

func appSecret(t *testing.T, text string) rpc.AppSecret {
	t.Helper()
	secret, err := rpc.ParseAppSecret(text)
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestAppSecretIsNeverShown(t *testing.T) {
	secret := appSecret(t, secretText)
	holder := struct{ Shown, hidden rpc.AppSecret }{secret, secret}
	encoded, err := json.Marshal(holder)
	shown := fmt.Sprint(string(encoded), err)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		shown += fmt.Sprintf(verb+verb, holder, &holder)
	}
	if strings.Contains(shown, "ABCDEF") || strings.Contains(shown, "414243") || !strings.Contains(shown, "[secret]") || err != nil {
		t.Error(shown)
	}
}

func TestAppSecretMatchesOnlyItself(t *testing.T) {
	secret := appSecret(t, secretText)
	for text, want := range map[string]bool{secretText: true, "": false, secretText[:25]: false, secretText + "A": false, strings.ToLower(secretText): false} {
		if secret.Matches(text) != want || (rpc.AppSecret{}).Matches(text) {
			t.Errorf("%q: want %v, and no match with the zero secret", text, want)
		}
	}
	if _, err := rpc.ParseAppSecret("guessable"); err == nil || strings.Contains(err.Error(), "guessable") {
		t.Errorf("a short secret: %v", err)
	}
	if _, err := rpc.NewCredentials("alice").AppSecret(); !errors.Is(err, rpc.ErrNoCredentials) {
		t.Errorf("outside an application: %v", err)
	}
}

func TestAppSecretAdmitsOnlyItsHolders(t *testing.T) {
	ours, theirs := appSecret(t, secretText).TLSConfig, appSecret(t, secretText+"2").TLSConfig
	careless := func(c *tls.Config) *tls.Config { c.VerifyConnection = nil; return c }
	borrowed := careless(theirs())
	borrowed.Certificates[0].Certificate = ours().Certificates[0].Certificate
	for name, tc := range map[string]struct {
		server, client *tls.Config
		admitted       bool
	}{
		"the same secret":             {ours(), ours(), true},
		"a client with another":       {ours(), careless(theirs()), false},
		"a server with another":       {careless(theirs()), ours(), false},
		"a client with none":          {ours(), &tls.Config{InsecureSkipVerify: true}, false},
		"our certificate but not key": {ours(), borrowed, false},
		"zero on both sides":          {rpc.AppSecret{}.TLSConfig(), rpc.AppSecret{}.TLSConfig(), false},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			heard := make(chan string)
			go func() {
				var text []byte
				if conn, err := listener.Accept(); err == nil {
					text, _ = io.ReadAll(tls.Server(conn, tc.server))
					conn.Close()
				}
				heard <- string(text)
			}()
			if conn, err := tls.Dial("tcp", listener.Addr().String(), tc.client); err == nil {
				_, _ = io.WriteString(conn, "hello")
				conn.Close()
			}
			if text := <-heard; (text == "hello") != tc.admitted {
				t.Errorf("the server heard %q", text)
			}
		})
	}
}
