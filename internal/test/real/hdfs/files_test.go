//go:build hadoop

package hdfs

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data)
	return data
}

// testStaging has Hadoop's own client look at what was staged.
func testStaging(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	local, content := filepath.Join(t.TempDir(), "a progräm #1"), randomBytes(3<<20+17)
	check(t, os.WriteFile(local, content, 0o644))

	// Those who stage one file at once all get the same copy.
	staged := make([]records.LocalResource, 4)
	var group errgroup.Group
	for i := range staged {
		group.Go(func() (err error) {
			staged[i], err = files.StageFile(ctx, "staging", local)
			return err
		})
	}
	check(t, group.Wait())
	for _, r := range append(staged, must(files.Resource(ctx, staged[0].URL))(t)) {
		if r != staged[0] {
			t.Errorf("staged both %v and %v", r, staged[0])
		}
	}
	if got := must(files.ReadFile(ctx, staged[0].URL))(t); !bytes.Equal(got, content) {
		t.Error("the staged file differs")
	}

	empty := must(files.StageBytes(ctx, "staging", "empty", nil))(t)
	archive := must(files.StageArchive(ctx, "staging", filepath.Dir(local)))(t)
	args := []string{"org.apache.hadoop.fs.FsShell", "-stat", "%b %Y %a %r"}
	var want strings.Builder
	for _, r := range []records.LocalResource{staged[0], empty, archive} {
		args = append(args, path.Dir(must(url.Parse(r.URL))(t).Path)+"/*")
		fmt.Fprintf(&want, "%d %d 600 3\n", r.Size, r.ModTime.UnixMilli())
	}
	if got := hadoop.Output(t, c.Java(t, "", args...)); got != want.String() {
		t.Errorf("Hadoop sees size, time, mode and replication\n%swant\n%s", got, &want)
	}
}

func testFiles(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	for _, content := range []string{"first", "", "second"} {
		check(t, files.WriteFile(ctx, "/tmp/files/a/b", []byte(content)))
		if got := must(files.ReadFile(ctx, "hdfs:///tmp/files/a/b"))(t); string(got) != content {
			t.Errorf("read %q, want %q", got, content)
		}
	}
	if _, err := (client{user: "stranger"}).connect(t, c).ReadFile(ctx, "/tmp/files/a/b"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "user=stranger") {
		t.Errorf("another user's read: %v", err)
	}
	if _, err := changelog.Open(ctx, (client{user: "stranger"}).connect(t, c), "/tmp/files/a", changelog.Options{}); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user's Open: %v", err)
	}
	for _, name := range []string{"/tmp/files/a/b", "/tmp/files/none"} {
		if _, err := changelog.Open(ctx, files, name, changelog.Options{}); !errors.Is(err, changelog.ErrNotFound) {
			t.Errorf("Open of %s: %v", name, err)
		}
	}
	for range 2 {
		check(t, files.RemoveAll(ctx, "/tmp/files"))
	}
	if _, err := files.ReadFile(ctx, "/tmp/files/a/b"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "/tmp/files/a/b") {
		t.Errorf("read of a removed file: %v", err)
	}
}

// testOwnClient writes a file of several blocks with the client that dfs hands out.
func testOwnClient(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	client := must(files.HDFS(ctx, "/"))(t)
	defer client.Close()
	content := randomBytes(5 << 19)
	w := must(client.CreateFile("/tmp/own", 2, 1<<20, 0o644))(t)
	must(w.Write(content))(t)
	await(ctx, t, "the file to close", func() bool { return w.Close() == nil })
	if got := must(client.ReadFile("/tmp/own"))(t); !bytes.Equal(got, content) {
		t.Error("the file differs")
	}
	if err := client.Remove("/none"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("remove of a missing file: %v", err)
	}
	check(t, files.Close())
	if _, err := client.Stat("/tmp/own"); err == nil {
		t.Error("the client outlived its FS")
	}
}

// testZoneWithoutKMS has a key provider that only Java can use.
func testZoneWithoutKMS(t *testing.T, c *hadoop.Cluster) {
	ctx, files := bounded(t), connect(t, c)
	check(t, files.MkdirAll(ctx, "/tmp/zone"))
	c.CreateZone(t, "/tmp/zone", "zone")

	wantFailure(t, changelog.Create(ctx, files, "/tmp/zone/log"), errors.ErrUnsupported, "/tmp/zone/log", "encryption zone", "jceks")
	_, err := files.StageBytes(ctx, "/tmp/zone", "file", []byte("secret"))
	wantFailure(t, err, errors.ErrUnsupported, "/tmp/zone", "encryption zone", "jceks")
}
