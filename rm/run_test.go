package rm_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func TestRunGivesTheVerdict(t *testing.T) {
	interruptible, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	cluster := yarntest.New(t, yarntest.Options{Run: func(ctx context.Context, c *yarntest.Container) int {
		am, err := amrm.Register(ctx, c.Dialer(), amrm.Options{})
		if err != nil {
			return 1
		}
		defer am.Close()
		switch c.Getenv("DO") {
		case "succeed":
			_ = am.Finish(ctx, records.FinalSucceeded, "") // the client sees how that went
		case "fail":
			_ = am.Finish(ctx, records.FinalFailed, "out of input")
		default:
			interrupt()
			<-ctx.Done()
		}
		return 0
	}})
	t.Setenv("HADOOP_CONF_DIR", cluster.SiteDir())
	program, staging := writeFile(t, "#!/bin/sh\n"), t.TempDir()
	run := func(ctx context.Context, do string) error {
		return rm.Run(ctx, rm.Spec{Program: program, StagingDir: "file://" + staging, Env: map[string]string{"DO": do}})
	}

	must(t, run(t.Context(), "succeed"))
	if err := run(t.Context(), "fail"); !errors.Is(err, rm.ErrFailed) || !strings.Contains(err.Error(), "out of input") {
		t.Errorf("a failed application gave %v", err)
	}
	if err := run(interruptible, "hang"); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted application gave %v", err)
	}
	if app := cluster.Applications()[2]; app.Status != records.FinalKilled {
		t.Errorf("the interrupted application is %v", app.Status)
	}
	if left, err := os.ReadDir(staging); err != nil || len(left) != 1 || !strings.HasPrefix(left[0].Name(), "cache-") {
		t.Errorf("left in the staging directory: %v, %v; want only the cache", left, err)
	}
}

func TestRunSaysWhyItCannotBegin(t *testing.T) {
	empty := t.TempDir() // with no variable set, this machine's own cluster would be found
	must(t, os.WriteFile(filepath.Join(empty, "yarn-site.xml"), []byte("<configuration/>"), 0o600))
	t.Setenv("HADOOP_CONF_DIR", empty)
	t.Setenv("YARN_CONF_DIR", "")
	if err := rm.Run(t.Context(), rm.Spec{}); !errors.Is(err, conf.ErrNoResourceManager) {
		t.Errorf("with no cluster named: %v", err)
	}
	if err := rm.Run(t.Context(), rm.Spec{Unmanaged: true}); err == nil || !strings.Contains(err.Error(), "Application.Dialer") {
		t.Errorf("for an unmanaged application: %v", err)
	}
}
