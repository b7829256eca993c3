package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// patience bounds each call to the browser, and each wait for a page.
const patience = time.Minute

// params are the arguments of a call in the DevTools protocol.
type params map[string]any

// A devtools is a browser's process, and the pipes over which it speaks that protocol.
type devtools struct {
	t        testing.TB
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
	// complaints are uncaught exceptions, and whatever a page's security policy has blocked.
	complaints []string
}

// launch starts a browser that can reach only the given hosts. It ends with the test.
func launch(t testing.TB, hosts []string) *devtools {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: install Chromium, on Debian with apt-get install chromium", err)
	}
	rules := strings.Join(append([]string{"--host-resolver-rules=MAP * ~NOTFOUND"}, hosts...), ", EXCLUDE ")
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), rules,
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // without which it does not start as root
	}
	d := &devtools{t: t}
	in, requests, err := os.Pipe()
	d.must(err)
	defer in.Close()
	replies, out, err := os.Pipe()
	d.must(err)
	defer out.Close()
	d.requests, d.replies, d.reader = requests, replies, bufio.NewReader(replies)

	cmd := exec.Command(chromium, append(flags, "about:blank")...) //nolint:noctx // Closing its pipe ends it with its children.
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.Stderr, cmd.WaitDelay = io.Discard, patience // so that Wait outlasts the children, which write to the profile
	d.must(cmd.Start())
	t.Cleanup(func() {
		_ = requests.Close()
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = replies.Close()
	})
	return d
}

func (d *devtools) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("chromium: %v", err)
	}
}

// call returns the browser's refusal, if any, and otherwise decodes the result unless that is nil.
func (d *devtools) call(session, method string, args params, result any) error {
	d.t.Helper()
	d.calls++
	request := params{"id": d.calls, "method": method, "params": args}
	if session != "" {
		request["sessionId"] = session
	}
	data, err := json.Marshal(request)
	d.must(err)
	_, err = d.requests.Write(append(data, 0))
	d.must(err)
	d.must(d.replies.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := d.reader.ReadBytes(0)
		d.must(err)
		var m struct {
			ID     int
			Method string
			Params struct{ Entry struct{ Source string } }
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		d.must(json.Unmarshal(data[:len(data)-1], &m))
		switch {
		case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && m.Params.Entry.Source != "network":
			d.complaints = append(d.complaints, string(data))
		case m.ID != d.calls:
		case m.Error != nil:
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
}
