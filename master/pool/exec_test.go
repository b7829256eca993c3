//go:build unix

package pool_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/apptest"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/rpc"
)

func TestCommandsAndTheStatusPage(t *testing.T) {
	sh := func(script string) pool.Command { return pool.Command{Args: []string{"sh", "-c", script}} }
	cases := []struct {
		pool.Command
		stdout, stderr string
		code           int
		err            error
		text           string
	}{
		{Command: pool.Command{Args: []string{"printf", "%s|", "$HOME *", "", "\xff\r"}}, stdout: "$HOME *||\xff\r|"},
		{Command: pool.Command{Args: []string{"sh", "-c", "cat; echo $A $YARNAM_ITEM $YARNAM_ITEM_TRY"}, Env: []string{"A=b"}, Stdin: []byte("\x00in ")}, stdout: "\x00in b 1 1\n"},
		{Command: sh("echo part; echo '<why>' >&2; exit 3"), stdout: "part\n", stderr: "<why>\n", code: 3, err: pool.ErrFailed, text: "exit status 3: <why>"},
		{Command: sh("yes | head -c 99999 >&2; echo >&2"), stderr: strings.Repeat("y\n", 8<<10)},
		{Command: sh("yes"), code: -1, err: rpc.ErrTooLarge, text: "its output has over 524288 bytes; put that in a file"},
		{Command: pool.Command{Args: []string{"no-such-program"}}, code: -1, err: pool.ErrFailed, text: "not found"},
		{Command: pool.Command{Args: []string{"echo", "a\x00"}}, code: -1, err: pool.ErrFailed, text: "NUL"},
		{code: -1, err: pool.ErrFailed, text: "no Args"},
	}
	var commands []pool.Command
	for _, c := range cases {
		commands = append(commands, c.Command)
	}
	apptest.Run(t, app.Spec{NoPage: true}, func(ctx context.Context, m *master.Master) error {
		p, err := pool.Start(ctx, m, pool.Spec{Name: "shells", Slots: 9})
		if err != nil {
			return err
		}
		// The child keeps the output open, so the item ends only if the whole group is killed.
		slow, err := pool.Exec().With(pool.Options{RunLimit: 100 * time.Millisecond}).Submit(ctx, p, "slow", sh("sleep 600 & wait"))
		if err != nil {
			return err
		}
		for r, err := range pool.Exec().Map(ctx, p, slices.Values(commands)) {
			c, got := cases[r.Index], r.Value
			if string(got.Stdout) != c.stdout || string(got.Stderr) != c.stderr || got.Code != c.code || !errors.Is(err, c.err) || err != nil && !strings.Contains(err.Error(), c.text) {
				t.Errorf("%q gives %.100q, %.100q, code %d, %v", c.Args, got.Stdout, got.Stderr, got.Code, err)
			}
		}
		if out, err := slow.Wait(ctx); !errors.Is(err, pool.ErrOverTime) || out.Code != -1 {
			t.Errorf("past its limit: %+v, %v", out, err)
		}

		page := httptest.NewRecorder()
		statuspage.Handler(m).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
		for _, want := range []string{"shells", "9 of 9 items have ended", "items per second", "backlog items", "workers", "pool/exec[2]", "exit status 3: &lt;why&gt;"} {
			if !strings.Contains(page.Body.String(), want) {
				t.Errorf("the status page lacks %q", want)
			}
		}
		return nil
	})
}
