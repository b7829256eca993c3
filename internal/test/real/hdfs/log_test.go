//go:build hadoop

package hdfs

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/conformance"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rpc"
)

// A counter commits 1, 2, 3... to a log without a pause, until a commit fails or it is stopped. Each
// number is a key of its own, so a lost one leaves a gap.
type counter struct {
	log   *changelog.Log
	acked atomic.Int64
	done  chan struct{}
	err   error // why it has stopped
}

// count opens a log, and goes on from the number that it holds.
func count(ctx context.Context, t *testing.T, files *dfs.FS, dir string, attempt int) (c *counter, found int64) {
	t.Helper()
	log := must(changelog.Open(ctx, files, dir, changelog.Options{Attempt: attempt}))(t)
	values := log.State().Values
	found = int64(len(values))
	for n := range found {
		if _, ok := values[strconv.FormatInt(n+1, 10)]; !ok {
			t.Fatalf("the log has %d numbers, but not %d", found, n+1)
		}
	}
	c = &counter{log: log, done: make(chan struct{})}
	c.acked.Store(found)
	go func() {
		defer close(c.done)
		for n := found + 1; c.err == nil; n++ {
			if c.err = log.Commit(ctx, changelog.Put{Key: strconv.FormatInt(n, 10)}); c.err == nil {
				c.acked.Store(n)
			}
		}
	}()
	t.Cleanup(c.stop)
	return c, found
}

func (c *counter) stop() {
	_ = c.log.Close()
	<-c.done
}

// advance waits for n more commits.
func (c *counter) advance(ctx context.Context, t *testing.T, n int64) {
	t.Helper()
	goal := c.acked.Load() + n
	await(ctx, t, "commits", func() bool {
		select {
		case <-c.done:
			t.Fatalf("commit: %v", c.err)
		default:
		}
		return c.acked.Load() >= goal
	})
}

// takeOver opens the log under a running counter, which must be fenced out and lose nothing.
func (c *counter) takeOver(ctx context.Context, t *testing.T, files *dfs.FS, dir string, attempt int) *counter {
	t.Helper()
	next, found := count(ctx, t, files, dir, attempt)
	<-c.done
	if !errors.Is(c.err, changelog.ErrFenced) {
		t.Fatalf("the old writer ended with %v", c.err)
	}
	if acked := c.acked.Load(); found < acked || found > acked+1 {
		t.Fatalf("%d commits were acknowledged, and the next writer found %d", acked, found)
	}
	c.stop()
	return next
}

func testConformance(t *testing.T, c *hadoop.Cluster) {
	files := connect(t, c)
	root := must(files.Resolve("/tmp/conformance"))(t)
	conformance.Run(t, conformance.Backend{Dir: root, Dialer: func(t *testing.T, hook storetest.Hook) *rpc.Dialer {
		return storetest.Dialer(client{}.dialer(t, c), nil, hook)
	}})

	const dir = "/tmp/conformance/Takeovers"
	ctx := bounded(t)
	client := must(files.HDFS(ctx, dir))(t)
	defer client.Close()
	epochs := must(client.ReadDir(dir))(t)
	if len(epochs) != 1 || !strings.HasPrefix(epochs[0].Name(), "epoch-100-201-") {
		t.Fatalf("the log has %d epochs, want one of attempt 100 and writer 201", len(epochs))
	}
	if segments := must(client.ReadDir(dir + "/" + epochs[0].Name()))(t); len(segments) != 1 || segments[0].Mode() != 0o600 {
		t.Errorf("the log has %d segments, want one that is private", len(segments))
	}
}
