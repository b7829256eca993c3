package rm_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func TestSuperviseKillsWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, staging := yarntest.New(t, yarntest.Options{InMemory: true}), t.TempDir()
		app, err := newClient(t, cluster.Dialer()).Submit(t.Context(), rm.Spec{Unmanaged: true, StagingDir: staging})
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		cluster.StopRM()
		if _, err := app.Supervise(ctx); err == nil || !strings.Contains(err.Error(), "may still be running") {
			t.Errorf("without a ResourceManager: %v", err)
		}
		cluster.StartRM()
		report, err := app.Supervise(ctx)
		must(t, err)
		if report.State != rm.Killed || !errors.Is(report.Err(), rm.ErrFailed) {
			t.Errorf("the application is %v, with the error %v", report.State, report.Err())
		}
		wantEmpty(t, staging)
	})
}
