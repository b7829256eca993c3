package rm_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A logged is an application with one container, which has written a line and runs on.
type logged struct {
	*rm.Application

	cluster   *yarntest.Cluster
	client    *rm.Client
	container records.Container
}

func withLogged(t *testing.T, test func(*testing.T, logged)) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan error, 1)
		l := logged{cluster: yarntest.New(t, yarntest.Options{InMemory: true, Run: func(ctx context.Context, c *yarntest.Container) int {
			_, err := c.Dir()
			started <- errors.Join(err, os.WriteFile(filepath.Join(c.Getenv("LOG_DIRS"), "stdout"), []byte("hello\n"), 0o600))
			return yarntest.Idle(ctx, c)
		}})}
		l.client = newClient(t, l.cluster.Dialer())
		app, m := openMaster(t, l.client, master.Options{})
		task, err := m.Start(t.Context(), master.Spec{
			Name: "a", Launch: launch.Exec("a"), AtMostOnce: true, Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
		})
		must(t, err)
		must(t, <-started)
		l.Application, l.container = app, task.Status().Container
		test(t, l)
	})
}

func (l logged) follow(t *testing.T, w io.Writer) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return l.CopyLog(ctx, w, l.container, rm.LogOptions{Follow: true})
}

func TestAFollowerThatIsToldOfTheEndCopiesTheRestAtOnce(t *testing.T) {
	withLogged(t, func(t *testing.T, l logged) {
		const after = time.Minute + 7*time.Millisecond
		began, ended := time.Now(), make(chan struct{})
		time.AfterFunc(after, func() { close(ended) })
		var text strings.Builder
		must(t, l.CopyLog(t.Context(), &text, l.container, rm.LogOptions{Follow: true, Ended: ended}))
		if took := time.Since(began); took != after || text.String() != "hello\n" { // on virtual time
			t.Errorf("got %q after %v", &text, took)
		}
	})
}

func TestFollowingEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		event func(logged) error
		want  error
	}{
		"with its context":     {func(logged) error { return nil }, context.DeadlineExceeded},
		"with the client":      {func(l logged) error { return l.client.Close() }, rpc.ErrClosed},
		"with the node":        {func(l logged) error { return l.cluster.LoseNode(l.container.Node) }, rpc.ErrUnavailable},
		"with the container":   {func(l logged) error { return l.cluster.KillContainer(l.container.ID) }, nil},
		"with the application": {func(l logged) error { return l.Kill(context.Background()) }, nil},
		"not with the RM":      {func(l logged) error { l.cluster.RestartRM(); return nil }, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			withLogged(t, func(t *testing.T, l logged) {
				happened := make(chan error, 1)
				time.AfterFunc(10*time.Second, func() { happened <- tc.event(l) })
				var text strings.Builder
				if err := l.follow(t, &text); !errors.Is(err, tc.want) || text.String() != "hello\n" {
					t.Errorf("followed %q, and ended with %v; want %v", &text, err, tc.want)
				}
				must(t, <-happened)
			})
		})
	}
}

func TestCopyLogRefusesMistakes(t *testing.T) {
	withLogged(t, func(t *testing.T, l logged) {
		wantFailure(t, l.CopyLog(t.Context(), io.Discard, l.container, rm.LogOptions{File: "../stdout"}), nil, "plain name")
		wantFailure(t, l.CopyLog(t.Context(), io.Discard, l.container, rm.LogOptions{Tail: -1}), nil, "negative")
		wantFailure(t, l.CopyLog(t.Context(), io.Discard, records.Container{}, rm.LogOptions{}), nil, "is not a container of")
		wantFailure(t, l.CopyLog(t.Context(), io.Discard, l.container, rm.LogOptions{File: "out"}), fs.ErrNotExist, "has stdout")
		l.container.ID.ID++
		_, err := l.LogFiles(t.Context(), records.Container{ID: l.container.ID})
		wantFailure(t, err, fs.ErrNotExist, "has not started")
		l.container.ID.ID--
		r, w := io.Pipe()
		must(t, r.Close())
		wantFailure(t, l.follow(t, w), io.ErrClosedPipe, "")
	})
}

// Package rm/internal/aggregated has the tests with aggregation.
func TestLogsThatAreGone(t *testing.T) {
	withLogged(t, func(t *testing.T, l logged) {
		must(t, l.Kill(t.Context()))
		must(t, os.RemoveAll(l.cluster.Node(l.container.Node).LogDir(l.container.ID)))
		wantFailure(t, l.follow(t, io.Discard), rm.ErrLogsGone, "retain-seconds")
		_, err := l.LogFiles(t.Context(), records.Container{ID: l.container.ID})
		wantFailure(t, err, rm.ErrLogsGone, "retain-seconds")
	})
}
