package scenario_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// Of three applications on two nodes, at least two meet on one.
func (SharedOnce) FilesAreShippedOnce(t *testing.T, env *scenario.Env) {
	seen := filepath.Join(t.TempDir(), "seen")
	spec := rm.Spec{
		Program: rmFile(t, "am.sh", "#!/bin/sh\n"+`test ! -e for-tasks && test "$(cat env/lib own)" = cachedown &&
			echo $NM_HOST:$NM_PORT $(readlink appmaster .yarnam-site.xml env public own) >>"$SEEN"`),
		Env: map[string]string{"SEEN": seen},
		Files: []rm.File{
			{Name: "env", Path: filepath.Dir(rmFile(t, "lib", "cached")), Cache: true},
			{Path: rmFile(t, "for-tasks", "x"), Cache: true, TasksOnly: true},
			{Name: "public", URL: "file:///etc/passwd", Visibility: records.VisibleToAll},
			{Path: rmFile(t, "own", "own")},
		},
		StagingDir:  env.ScratchURL(t),
		MaxAttempts: 1,
	}
	for _, want := range []int32{4, 0, 0} {
		var uploads atomic.Int32
		app := rmSubmit(t, storetest.Dialer(env.Dialer(t), nil, func(_ context.Context, op storetest.Op, do func() error) error {
			if op.Kind == storetest.Create && strings.Contains(op.Path, "/cache-") {
				uploads.Add(1)
			}
			return do()
		}), spec)
		_, err := app.Supervise(scenario.Context(t))
		scenario.Must(t, err)
		if got := uploads.Load(); got != want {
			t.Errorf("%s uploaded %d files to the cache, want %d", app, got, want)
		}
	}

	text, err := os.ReadFile(seen)
	scenario.Must(t, err)
	if strings.Count(string(text), "\n") != 3 {
		t.Fatalf("not every AM found its files, and only those:\n%s", text)
	}
	copies, met := map[string][]string{}, false
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) != 6 {
			t.Fatalf("an AM saw %q", line)
		}
		for i, earlier := range copies[fields[0]] {
			if met = true; (earlier == fields[i]) != (i < 5) {
				t.Errorf("one node gave %s and then %s; it should keep all but the application's own file", earlier, fields[i])
			}
		}
		copies[fields[0]] = fields
	}
	if !met {
		t.Errorf("no two AMs ran on one node:\n%s", text)
	}
}
