//go:build unix

package rm_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func TestCleanIsContentIfAnotherRemovesADirectoryMeanwhile(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		spec.Keep = time.Hour
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		must(t, app.Kill(t.Context()))
		raced := false
		cleaner := newClient(t, storetest.Dialer(cluster.Dialer(), nil, func(_ context.Context, op storetest.Op, do func() error) error {
			if op.Kind == storetest.Write {
				raced = true
				must(t, os.RemoveAll(filepath.Join(dir, app.String())))
			}
			return do()
		}))
		if cleaned, err := cleaner.Clean(t.Context(), spec.StagingDir); !raced || len(cleaned) > 0 || err != nil {
			t.Errorf("raced: %v; cleaned %v, %v", raced, cleaned, err)
		}
	})
}
