package nmweb

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func cursorOn(t *testing.T, server *httptest.Server, site map[string]string) *Cursor {
	t.Helper()
	t.Cleanup(server.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	env := map[string]string{"KRB5CCNAME": absent, "KRB5_CONFIG": os.DevNull} // not this machine's login
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(site), Credentials: rpc.NewCredentials("alice"), Getenv: func(key string) string { return env[key] }})
	if err != nil {
		t.Fatal(err)
	}
	client := New(d)
	t.Cleanup(client.Close)
	return &Cursor{Client: client, Container: records.Container{HTTPAddress: server.Listener.Addr().String()}, File: "stdout"}
}

// A growingLog is a node with one file, which grows before each reply.
type growingLog struct {
	mu      sync.Mutex
	content []byte
	growth  []int // for the next replies
	cutAt   int   // breaks the next reply off after so many bytes of content, unless negative
	sent    int
}

func (l *growingLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.growth) > 0 {
		more := make([]byte, l.growth[0])
		_, _ = rand.NewChaCha8([32]byte{byte(len(l.content)), byte(len(l.content) >> 8)}).Read(more)
		l.content, l.growth = append(l.content, more...), l.growth[1:]
	}
	part := l.content
	if size, err := strconv.Atoi(r.FormValue("size")); err == nil {
		part = part[max(len(part)+size, 0):]
	}
	if len(part) > 0 { // as in Hadoop 2
		fmt.Fprintf(w, "Container: c on n\nLogLength:%d\nLogContents:\n", len(l.content))
	}
	trailer := "End of LogType:stdout.\n"
	if l.cutAt >= 0 && l.cutAt < len(part) {
		part, trailer, l.cutAt = part[:l.cutAt], "", -1
	}
	l.sent += len(part)
	fmt.Fprintf(w, "%s%s", part, trailer)
}

func (l *growingLog) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func TestCursorDeliversEachByteOnce(t *testing.T) {
	node := &growingLog{}
	fresh := cursorOn(t, httptest.NewServer(node), nil)
	rapid.Check(t, func(rt *rapid.T) {
		node.change(func() { node.content = nil })
		var got bytes.Buffer
		cursor := *fresh
		for range rapid.IntRange(1, 8).Draw(rt, "rounds") {
			growth := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, firstWindow - 1, firstWindow, firstWindow + 1, 30_000}), 0, 3).Draw(rt, "growth")
			cutAt := rapid.SampledFrom([]int{-1, -1, 0, 10, 5000}).Draw(rt, "cut")
			node.change(func() { node.growth, node.cutAt = growth, cutAt })
			if _, _, err := cursor.Copy(t.Context(), &got); err != nil && (cutAt < 0 || !errors.Is(err, rpc.ErrUnavailable)) {
				rt.Fatal(err)
			}
		}
		node.change(func() { node.growth, node.cutAt = nil, -1 })
		_, _, err := cursor.Copy(t.Context(), &got)
		node.change(func() {
			if err != nil || !bytes.Equal(got.Bytes(), node.content) {
				rt.Errorf("got %d bytes, want %d: %v", got.Len(), len(node.content), err)
			}
		})
	})
}

func TestCursorFetchesLittleMoreThanIsNew(t *testing.T) {
	node := &growingLog{growth: []int{1 << 20}, cutAt: -1}
	cursor := cursorOn(t, httptest.NewServer(node), nil)
	copyAll := func() int64 {
		n, _, err := cursor.Copy(t.Context(), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	copyAll()
	for _, growth := range []int{0, 10, 50_000} {
		node.change(func() { node.growth, node.sent = []int{growth}, 0 })
		n := copyAll()
		node.change(func() {
			if n != int64(growth) || node.sent > 2*growth+firstWindow {
				t.Errorf("for %d new bytes, %d were sent and %d delivered", growth, node.sent, n)
			}
		})
	}
	node.change(func() { node.content = node.content[:20_000] })
	if n := copyAll(); n != 20_000 {
		t.Errorf("of a file that was cut to 20000 bytes, %d were delivered", n)
	}
}

func TestRefusals(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, tc := range []struct {
		status int
		body   string
		want   error
		says   string
	}{
		{status: http.StatusTemporaryRedirect, want: ErrAbsent},
		{status: http.StatusFound, says: "302"},
		{status: http.StatusNotFound, want: ErrAbsent},
		{status: http.StatusInternalServerError, body: "User [alice] is not authorized to view", want: rpc.ErrAccessDenied},
		{status: http.StatusUnauthorized, want: rpc.ErrNoCredentials, says: "kinit"},
		{status: http.StatusForbidden, want: rpc.ErrAuthentication},
		{status: http.StatusServiceUnavailable, want: rpc.ErrUnavailable},
		{status: http.StatusOK, body: "<html>", want: errNoLog},
	} {
		cursor := cursorOn(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.Header().Set("WWW-Authenticate", "Negotiate")
			http.Error(w, tc.body, tc.status)
		})), nil)
		_, _, err := cursor.Copy(t.Context(), io.Discard)
		if err == nil || tc.want != nil && !errors.Is(err, tc.want) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("status %d gives %v, want %v %s", tc.status, err, tc.want, tc.says)
		}
	}
}

// Hadoop 3.4.2 tries to render a page over its own 404, and fails.
func TestAnUnknownContainerCanBeAServerError(t *testing.T) {
	cursor := cursorOn(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })), nil)
	if done, err := cursor.Client.Done(t.Context(), cursor.Container); done || !errors.Is(err, ErrAbsent) {
		t.Errorf("got %v, %v", done, err)
	}
}

func TestHTTPS(t *testing.T) {
	const caFileKey = "yarnam.tls.ca-file"
	server := httptest.NewUnstartedServer(&growingLog{cutAt: -1})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	dir := t.TempDir()
	for name, content := range map[string][]byte{"ca.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), "trust.jks": {0xfe, 0xed}} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for file, want := range map[string]string{
		filepath.Join(dir, "ca.pem"): "<nil>", "": caFileKey, filepath.Join(dir, "trust.jks"): "keytool", filepath.Join(dir, "absent"): "absent",
	} {
		_, _, err := cursorOn(t, server, map[string]string{"yarn.http.policy": "HTTPS_ONLY", caFileKey: file}).Copy(t.Context(), io.Discard)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("trusting %q: %v, want %s", file, err, want)
		}
	}
	_, _, err := cursorOn(t, httptest.NewServer(&growingLog{}), map[string]string{"yarn.http.policy": "HTTPS_ONLY"}).Copy(t.Context(), io.Discard)
	if !strings.Contains(fmt.Sprint(err), "yarn.http.policy") {
		t.Errorf("HTTPS to a plain node: %v", err)
	}
}

func FuzzReadHeader(f *testing.F) {
	f.Add("Container: c on n\nLogLength:5\nLogContents:\nhello")
	f.Add("LogLength:-5\nLogContents:\n")
	f.Add("LogLength:9223372036854775807\nLogContents:\n")
	f.Add("End of LogType:stdout.\n")
	f.Fuzz(func(t *testing.T, text string) {
		length, err := readHeader(bufio.NewReader(strings.NewReader(text)))
		if err != nil && !errors.Is(err, errNoLog) || length < 0 || 2*length < 0 {
			t.Errorf("length %d, %v", length, err)
		}
	})
}
