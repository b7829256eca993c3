//go:build unix

package rm_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func told(t *testing.T, app *rm.Application, variable string) string {
	t.Helper()
	d, err := app.Dialer(t.Context())
	must(t, err)
	return d.Getenv(variable)
}

// What the owner of a directory decides is tested on HDFS, where there are several users.
func TestWithoutAHomeTheSitesStagingDirectoryServes(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, _ rm.Spec, top string) {
		site := map[string]string{"fs.defaultFS": "file://" + top, "yarn.app.mapreduce.am.staging-dir": top}
		noHomes := filepath.Join(top, "user")
		must(t, os.WriteFile(noHomes, nil, 0o600))
		app, err := clientOf(t, cluster, site).Submit(t.Context(), rm.Spec{Unmanaged: true})
		must(t, err)
		root := filepath.Join(top, ".yarnam-ann")
		dir := told(t, app, amenv.StagingDir)
		if info, err := os.Stat(root); err != nil || info.Mode().Perm() != private || dir != "file://"+root+"/"+app.String() {
			t.Fatalf("staged in %s, below %v: %v", dir, info, err)
		}

		// It is found even if the user has got a home since, but not once others could have changed it.
		must(t, errors.Join(os.Remove(noHomes), os.MkdirAll(noHomes+"/ann/.yarnam", private)))
		attached := clientOf(t, cluster, site).Attach(app.ID())
		must(t, errors.Join(attached.Kill(t.Context()), os.Chmod(root, fs.ModePerm), attached.Cleanup(t.Context())))
		if !exists(dir) {
			t.Error("a directory that is open to all was trusted")
		}
		must(t, errors.Join(os.Chmod(root, private), attached.Cleanup(t.Context()), attached.Cleanup(t.Context())))
		wantEmpty(t, root)
	})
}

func TestALogThatLiesApartGoesWithTheApplication(t *testing.T) {
	for _, how := range []string{"Spec", "setting", "same root"} {
		t.Run(how, func(t *testing.T) {
			onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, spec rm.Spec, dir string) {
				logs, site := t.TempDir(), map[string]string{}
				switch how {
				case "Spec":
					spec.ChangeLogDir = "file://" + logs
				case "setting":
					site["yarnam.change-log-dir"] = "file://" + logs
				default:
					logs, spec.ChangeLogDir = dir, spec.StagingDir
				}
				client := clientOf(t, cluster, site)
				for _, attach := range []bool{false, true} {
					app, err := client.Submit(t.Context(), spec)
					must(t, err)
					log := strings.TrimPrefix(told(t, app, amenv.ChangeLog), "file://")
					if info, err := os.Stat(log); err != nil || filepath.Dir(log) != logs || info.Mode().Perm() != private {
						t.Fatalf("the log is %s, %v: %v", log, info, err)
					}
					if attach { // by a client that knows nothing of the log's place
						app = clientOf(t, cluster, nil).AttachIn(app.ID(), spec.StagingDir)
					}
					must(t, errors.Join(app.Kill(t.Context()), app.Cleanup(t.Context()), app.Cleanup(t.Context())))
					wantEmpty(t, logs)
					wantEmpty(t, dir)
				}

				spec.Queue = "root.default.nowhere"
				if _, err := client.Submit(t.Context(), spec); !errors.Is(err, rm.ErrRejected) {
					t.Errorf("got %v, want ErrRejected", err)
				}
				wantEmpty(t, logs)
				wantEmpty(t, dir)
			})
		})
	}
}

func TestCleanupRemovesNoOtherLog(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, _ *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		other := t.TempDir()
		must(t, errors.Join(app.Kill(t.Context()), os.WriteFile(filepath.Join(dir, app.String(), "changelog-url"), []byte("file://"+other), 0o600)))
		if err := client.AttachIn(app.ID(), spec.StagingDir).Cleanup(t.Context()); err == nil || !strings.Contains(err.Error(), "damaged") || !exists(other) {
			t.Errorf("got %v", err)
		}
	})
}
