//go:build unix

package rm_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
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

func TestAnObjectStoreNeedsNoSetting(t *testing.T) {
	for name, want := range map[string]string{"with a home": "s3a://bucket/user/ann/.yarnam/", "without": "s3a://bucket/tmp/.yarnam-ann/"} {
		t.Run(name, func(t *testing.T) {
			onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, _ rm.Spec, _ string) {
				d, err := rpc.NewDialer(rpc.Options{
					Config:      cluster.Dialer().Config().With(map[string]string{"fs.defaultFS": "s3a://bucket"}),
					Credentials: rpc.NewCredentials("ann"), Dial: cluster.Dialer().DialContext, Getenv: func(string) string { return "" },
				})
				must(t, err)
				bucket := storetest.NewBucket()
				client := newClient(t, storetest.BucketDialer(d, bucket, func(_ context.Context, op storetest.Op, do func() error) error {
					if name == "without" && strings.Contains(op.Path, "user/") {
						return fs.ErrPermission
					}
					return do()
				}))
				first, file := shipped(t, client, rm.Spec{Unmanaged: true}, cached(t, "text"))
				second, again := shipped(t, client, rm.Spec{Unmanaged: true}, cached(t, "text"))
				if !strings.HasPrefix(file.URL, want+"cache-v1-ann/") || again != file || told(t, first, amenv.StagingDir) != want+first.String() {
					t.Errorf("got %+v and %+v, want one file in %s", file, again, want)
				}
				_, err = client.Submit(t.Context(), rm.Spec{Unmanaged: true, Files: []rm.File{{URL: want + "cache-v1-ann"}}})
				if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "ship an archive") {
					t.Errorf("a directory of objects gave %v", err)
				}

				_, err = client.CheckStaging(t.Context(), rm.Spec{})
				must(t, err)
				for _, app := range []*rm.Application{first, client.Attach(second.ID())} {
					must(t, errors.Join(app.Kill(t.Context()), app.Cleanup(t.Context())))
				}
				for key := range bucket.Objects() {
					if !strings.Contains(key, "/cache-v1-ann/") {
						t.Errorf("%s is left", key)
					}
				}
			})
		})
	}
}

func TestAMountTableNeedsNoSetting(t *testing.T) {
	for link, want := range map[string]string{"/user": "/ann/.yarnam", "/tmp": "/.yarnam-ann"} {
		target := "file://" + t.TempDir()
		client := unplugged(t, map[string]string{"fs.defaultFS": "viewfs://table/", "fs.viewfs.mounttable.table.link." + link: target}, nil)
		root, err := client.CheckStaging(t.Context(), rm.Spec{})
		if err != nil || root != target+want {
			t.Errorf("with only %s mounted, got %s, %v", link, root, err)
		}
	}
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
