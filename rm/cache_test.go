//go:build unix

package rm_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// shipped submits an unmanaged application with one file, and returns what its AM is told of that.
func shipped(t *testing.T, client *rm.Client, spec rm.Spec, file rm.File) (*rm.Application, records.LocalResource) {
	t.Helper()
	file.Name = "file"
	spec.Files = []rm.File{file}
	app, err := client.Submit(t.Context(), spec)
	must(t, err)
	d, err := app.Dialer(t.Context())
	must(t, err)
	files, err := amenv.DecodeFiles(d.Getenv)
	must(t, err)
	return app, files["file"]
}

func cached(t *testing.T, text string) rm.File { return rm.File{Path: writeFile(t, text), Cache: true} }

func exists(url string) bool {
	_, err := os.Stat(strings.TrimPrefix(url, "file://"))
	return err == nil
}

func TestWhereAFileGoesAndWhoSeesIt(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, _ *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		local := writeFile(t, "text")
		for _, test := range []struct {
			file    rm.File
			noCache bool
			in      string
			want    records.Visibility
		}{
			{rm.File{Path: local}, false, dir + "/application_", records.VisibleToApplication},
			{rm.File{Path: local, Cache: true}, false, dir + "/cache-v1-", records.VisibleToUser},
			{rm.File{Path: local, Visibility: records.VisibleToUser}, false, dir + "/cache-v1-", records.VisibleToUser},
			{rm.File{Path: local, Cache: true}, true, dir + "/application_", records.VisibleToApplication},
			{rm.File{URL: "file://" + local, Cache: true}, false, local, records.VisibleToUser},
			{rm.File{URL: "file:///bin/sh", Cache: true, Visibility: records.VisibleToAll}, false, "/bin/sh", records.VisibleToAll},
		} {
			spec.NoCache = test.noCache
			if _, got := shipped(t, client, spec, test.file); !strings.HasPrefix(got.URL, "file://"+test.in) || got.Visibility != test.want {
				t.Errorf("%+v became %+v", test, got)
			}
		}
	})
}

func TestCredentialsAndPrivateFilesAreNotShared(t *testing.T) {
	const keytab = "\x05\x02\x00\x00\x00\x47\x00\x01\x00\x0bEXAMPLE.COM"
	program, holder := writeFile(t, "#!/bin/sh\n"), t.TempDir()
	must(t, os.WriteFile(filepath.Join(holder, "ann.keytab"), []byte(keytab), 0o600))
	client, dir := unplugged(t, noWaitForRM, nil), t.TempDir()
	for want, file := range map[string]rm.File{
		"file is a keytab":            cached(t, keytab),
		"ann.keytab is a keytab":      {Path: holder, Cache: true},
		"a Kerberos ticket cache":     cached(t, "\x05\x04\x00\x0c\x00\x01\x00\x08"),
		"Hadoop's tokens":             cached(t, "HDTS\x00\x01"),
		"a private key":               cached(t, "\ufeff-----BEGIN RSA PRIVATE KEY-----\r\n"),
		"a staged file is private":    {Path: program, Visibility: records.VisibleToAll},
		"which keeps other users out": {URL: "file://" + program, Visibility: records.VisibleToAll},
		"no such thing":               {Path: program, Visibility: 7},
	} {
		_, err := client.Submit(t.Context(), rm.Spec{Program: program, Files: []rm.File{file}, StagingDir: "file://" + dir})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		wantEmpty(t, dir)
	}
}

func TestTheCacheKeepsWhatAnyClusterMayNeed(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, spec rm.Spec, _ string) {
		site := map[string]string{"yarnam.cache.retention": "30m"}
		time.Sleep(time.Second) // so that the clusters' ids differ
		here, elsewhere := clientOf(t, cluster, site), clientOf(t, yarntest.New(t, yarntest.Options{InMemory: true, Nodes: -1}), site)
		_, remote := shipped(t, elsewhere, spec, cached(t, "on another cluster"))
		killed, notCleaned := shipped(t, here, spec, cached(t, "killed"))
		cleaned, unused := shipped(t, here, spec, cached(t, "cleaned up"))
		must(t, errors.Join(killed.Kill(t.Context()), cleaned.Kill(t.Context()), cleaned.Cleanup(t.Context())))
		if !exists(unused.URL) {
			t.Error("Cleanup has removed a file from the cache")
		}

		time.Sleep(time.Hour)
		_, fresh := shipped(t, here, spec, cached(t, "fresh"))
		if got := []bool{exists(remote.URL), exists(fresh.URL), exists(notCleaned.URL), exists(unused.URL)}; !slices.Equal(got, []bool{true, true, false, false}) {
			t.Errorf("of the remote, fresh, killed and cleaned applications' files, these are kept: %v", got)
		}
	})
}

func TestUnusedFilesGiveWayWhenThereIsNoRoom(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, spec rm.Spec, _ string) {
		disk := storetest.NewMemory()
		disk.Resize(150 << 10)
		client := newClient(t, storetest.Dialer(cluster.Dialer(), disk, nil))
		first, _ := shipped(t, client, spec, cached(t, strings.Repeat("a", 100<<10)))
		spec.Files = []rm.File{cached(t, strings.Repeat("b", 100<<10))}
		if _, err := client.Submit(t.Context(), spec); !errors.Is(err, syscall.EDQUOT) && !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("while the first application lives, got %v", err)
		}
		must(t, first.Kill(t.Context()))
		_, err := client.Submit(t.Context(), spec)
		must(t, err)
	})
}

func TestAnOpenCacheIsLeftAlone(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, spec rm.Spec, dir string) {
		planted := filepath.Join(dir, "cache-v1-ann")
		must(t, errors.Join(os.Mkdir(planted, 0), os.Chmod(planted, fs.ModePerm)))
		app, file := shipped(t, clientOf(t, cluster, nil), spec, cached(t, "text"))
		if !strings.Contains(file.URL, app.String()) || file.Visibility != records.VisibleToApplication {
			t.Errorf("the file is %+v", file)
		}
		wantEmpty(t, planted)
	})
}

func TestLongUploadsReportProgress(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, _ *rm.Client, spec rm.Spec, _ string) {
		const size = 4 << 20
		client := newClient(t, storetest.Dialer(cluster.Dialer(), nil, func(_ context.Context, op storetest.Op, do func() error) error {
			if op.Kind == storetest.Write {
				time.Sleep(300 * time.Millisecond)
			}
			return do()
		}))
		var got []rm.Upload
		spec.Progress = func(u rm.Upload) { got = append(got, u) }
		for _, cache := range []bool{false, true} {
			got = nil
			shipped(t, client, spec, rm.File{Path: writeFile(t, strings.Repeat("x", size)), Cache: cache})
			rising := slices.IsSortedFunc(got, func(a, b rm.Upload) int { return int(a.Sent - b.Sent) })
			if len(got) < 4 || !rising || got[0].Name != "file" || got[0].Sent >= size/2 || got[len(got)-1].String() != "uploading file: 100% of 4.0 MB" {
				t.Errorf("got %v", got)
			}
		}
		got = nil
		if shipped(t, client, spec, cached(t, strings.Repeat("x", size))); got != nil {
			t.Errorf("a file that is in the cache gave %v", got)
		}
	})
}
