//go:build hadoop

package federated

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { hadoop.Main(m) }

const patience = 5 * time.Minute

type settings = map[string]string

// dial returns a dialer of the cluster's ordinary user, with some settings laid over the site's.
func dial(t *testing.T, c *hadoop.Cluster, overrides settings, opts rpc.Options) *rpc.Dialer {
	t.Helper()
	opts.Config = must(conf.LoadDir(c.ConfDir()))(t).With(overrides)
	if opts.Getenv == nil {
		opts.Getenv = c.Getenv
	}
	return must(rpc.NewDialer(opts))(t)
}

func openFS(t *testing.T, d *rpc.Dialer) *dfs.FS {
	t.Helper()
	files := must(dfs.New(d))(t)
	t.Cleanup(func() { check(t, files.Close()) })
	return files
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

// parallel runs subtests side by side.
func parallel(t *testing.T, c *hadoop.Cluster, name string, test func(*testing.T, *hadoop.Cluster)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, c)
	})
}
