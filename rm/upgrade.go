package rm

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/internal/wire/upgrade"
)

const (
	// serverWait is how long an AM has to show that it has a server.
	serverWait = 30 * time.Second
	// upgradeWait bounds an upgrade once the program is staged. The trial of a program takes a minute at most.
	upgradeWait = 10 * time.Minute
)

// Upgrade has the running AM become the program in a local file, and returns once that has opened its master.
// No task is restarted and no attempt is used up, and later attempts run the new program too. It gets the
// arguments and the environment of the old one, and goes on from the log as after a crash.
//
// The AM must have started its master.Server, as app.Main does. Only the application's user can reach that.
// A program that cannot start, or cannot read the log, is turned away within a minute. The old one then
// goes on, also as after a crash, and the error says why. If ctx ends, the upgrade may still take place.
func (a *Application) Upgrade(ctx context.Context, program string) error {
	if err := a.upgrade(ctx, program); err != nil {
		return fmt.Errorf("rm: upgrade %s: %w", a.id, err)
	}
	return nil
}

func (a *Application) upgrade(ctx context.Context, program string) error {
	if _, err := inspectProgram(program); err != nil {
		return err
	}
	server := a.Server()
	finding, cancel := context.WithTimeoutCause(ctx, serverWait, fmt.Errorf("found no AM that can be upgraded within %v", serverWait))
	defer cancel()
	am, err := server.awaitAM(finding, func(AM) error { return nil })
	if err != nil {
		return err
	}
	dir, err := a.directory(ctx)
	if err != nil {
		return err
	}
	request := upgrade.Request{ID: rand.Text(), Attempt: am.Attempt}
	if request.Program, err = a.client.fs.StageFile(ctx, dir, program); err != nil {
		return err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}

	ctx, cancel = context.WithTimeoutCause(ctx, upgradeWait, fmt.Errorf("no AM has told the outcome within %v", upgradeWait))
	defer cancel()
	client := server.HTTPClient()
	defer client.CloseIdleConnections()
	for range (retry.Backoff{First: 20 * time.Millisecond, Longest: time.Second}).Attempts(ctx) {
		var again bool
		if again, err = postUpgrade(ctx, client, body); !again {
			return err
		}
	}
	return errors.Join(context.Cause(ctx), err)
}

// postUpgrade sends the request once, and reports whether it is to be sent again.
func postUpgrade(ctx context.Context, client *http.Client, body []byte) (again bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://am"+upgrade.Path, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	response, err := client.Transport.RoundTrip(request)
	if err != nil {
		return !errors.Is(err, ErrEnded), err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return false, nil
	}
	const longestReason = 16 << 10
	reason, _ := io.ReadAll(io.LimitReader(response.Body, longestReason)) // the status is what counts
	return response.StatusCode == http.StatusServiceUnavailable, errors.New(strings.TrimSpace(string(reason)))
}
