package dfs_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFS(t *testing.T, defaultFS string) *dfs.FS {
	d, err := rpc.NewDialer(rpc.Options{
		Config:      conf.New(map[string]string{"fs.defaultFS": defaultFS}),
		Credentials: rpc.NewCredentials("ann"),
		Getenv:      func(key string) string { return map[string]string{"HOME": "/home/ann"}[key] },
	})
	check(t, err)
	files, err := dfs.New(d)
	check(t, err)
	t.Cleanup(func() { _ = files.Close() })
	return files
}

func TestNilDialerIsTheEnvironments(t *testing.T) {
	var site bytes.Buffer
	check(t, conf.New(map[string]string{"fs.defaultFS": "hdfs://127.0.0.1:1"}).WriteXML(&site))
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "core-site.xml"), site.Bytes(), 0o600))
	t.Setenv("HADOOP_CONF_DIR", dir)
	t.Setenv("YARN_CONF_DIR", dir)
	files, err := dfs.New(nil)
	check(t, err)
	defer files.Close()
	if got, err := files.Resolve("/a"); got != "hdfs://127.0.0.1:1/a" {
		t.Errorf("Resolve = %q, %v", got, err)
	}
}

func TestResolve(t *testing.T) {
	t.Chdir("/")
	for _, test := range []struct{ defaultFS, name, want string }{
		{"hdfs://ns", "/a/../b/", "hdfs://ns/b"},
		{"hdfs://ns/ignored", "a", "hdfs://ns/user/ann/a"},
		{"hdfs://ns/ignored", "hdfs:///a", "hdfs://ns/a"},
		{"hdfs://ns", "HDFS://other:9000", "hdfs://other:9000/"},
		{"hdfs://ns", "/100% a#b?", "hdfs://ns/100%25%20a%23b%3F"},
		{"hdfs://ns", "hdfs://ns/100%25%20a%23b%3F", "hdfs://ns/100%25%20a%23b%3F"},
		{"hdfs://ns", "file:/a", "file:///a"},
		{"hdfs://ns", "file://localhost/a", "file:///a"},
		{"nn:8020", "/a", "hdfs://nn:8020/a"},
		{"file:///", "a", "file:///a"},
		{"file:///root", "/a:/b", "file:///a:/b"},
		{"s3a://bucket", "hdfs://ns/a", "hdfs://ns/a"},
		{"s3a://bucket", "a", "s3a://bucket/user/ann/a"},
		{"abfs://box@account.dfs.core.windows.net/", "/a", "abfs://box@account.dfs.core.windows.net/a"},
	} {
		if got, err := newFS(t, test.defaultFS).Resolve(test.name); got != test.want || err != nil {
			t.Errorf("%q on %s: got %q, %v, want %q", test.name, test.defaultFS, got, err, test.want)
		}
	}
}

func TestBadNames(t *testing.T) {
	for _, test := range []struct{ defaultFS, name, says string }{
		{"file:///", "", "empty"},
		{"file:///", "ftp://key:SECRET@host/a", `ftp://host/a: unsupported file system "ftp": use an hdfs://`},
		{"file:///", "s3a://key:SECRET@bucket/a", "a key in it"},
		{"file:///", "wasb://box:SECRET@account/a", "a key in it"},
		{"file:///", "s3a://key:SECRET/MORE@bucket/a", "a key in it"},
		{"file:///", "s3a://key:/SECRET@bucket/a", "a key in it"},
		{"file:///", "s3a://key:7/SECRET@bucket/a", "a key in it"},
		{"file:///", "wasb://box@account/a?sig=SECRET", "write ? as"},
		{"file:///", "abfs://account/a", "names no container"},
		{"hdfs://ns", "gs:///a", "names no bucket"},
		{"file:///", "s3a://key:SECRET@bucket/%", "malformed URL"},
		{"viewfs://cluster", "/a", "no mount table cluster"},
		{"file:///", "hdfs:///a", "names no NameNode"},
		{"file:///", "file://tmp/a", "starts with file:///"},
		{"file:///", "file:///a#b", "%23"},
	} {
		_, err := newFS(t, test.defaultFS).Resolve(test.name)
		if err == nil || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q on %s: got %v, want %q", test.name, test.defaultFS, err, test.says)
		}
		if errors.Is(err, errors.ErrUnsupported) != strings.Contains(test.says, "unsupported") {
			t.Errorf("%q: ErrUnsupported does not go with %v", test.name, err)
		}
	}
}

func TestHome(t *testing.T) {
	for defaultFS, want := range map[string]string{
		"hdfs://ns":    "hdfs://ns/user/ann",
		"file:///":     "file:///home/ann",
		"file:///root": "file:///root/user/ann",
	} {
		if got, err := newFS(t, defaultFS).Home(t.Context()); got != want || err != nil {
			t.Errorf("on %s: got %q, %v, want %q", defaultFS, got, err, want)
		}
	}
}

func TestFiles(t *testing.T) {
	ctx, files, dir := t.Context(), newFS(t, "file:///"), filepath.Join(t.TempDir(), "dir")
	name := dir + "/sub/file"
	for _, content := range []string{"first", "", "second"} {
		check(t, files.WriteFile(ctx, name, []byte(content)))
		if got, err := files.ReadFile(ctx, name); string(got) != content || err != nil {
			t.Errorf("read %q, %v, want %q", got, err, content)
		}
	}
	if files.WriteFile(ctx, dir+"/sub", nil) == nil {
		t.Error("a file has replaced a directory")
	}
	wantTree(t, dir, "drwx------ .", "drwx------ sub", "-rw------- sub/file")

	check(t, os.Truncate(name, dfs.MaxReadSize+1))
	if _, err := files.ReadFile(ctx, name); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("read of a large file: %v", err)
	}
	check(t, errors.Join(files.RemoveAll(ctx, dir), files.RemoveAll(ctx, dir)))
	if _, err := files.Resource(ctx, name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a removed file: %v", err)
	}
	if _, err := files.HDFS(ctx, dir); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an HDFS client for a local name: %v", err)
	}
	check(t, errors.Join(files.Close(), files.Close()))
	if err := files.MkdirAll(ctx, dir); !errors.Is(err, rpc.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

// inMemory returns an FS on disk, whose operations go through hook.
func inMemory(t *testing.T, disk *storetest.Memory, hook storetest.Hook) *dfs.FS {
	t.Helper()
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("user")})
	check(t, err)
	files, err := dfs.New(storetest.Dialer(d, disk, hook))
	check(t, err)
	return files
}

func TestRootIsNotRemoved(t *testing.T) {
	if err := inMemory(t, storetest.NewMemory(), nil).RemoveAll(t.Context(), "/a/.."); err == nil {
		t.Error("the root was removed")
	}
}

func wantTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		check(t, err)
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		got = append(got, fmt.Sprint(info.Mode(), " ", name))
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func pathOf(t *testing.T, r records.LocalResource) string {
	u, err := url.Parse(r.URL)
	check(t, err)
	return u.Path
}

func TestStageFile(t *testing.T) {
	ctx, files, dir := t.Context(), newFS(t, "file:///"), filepath.Join(t.TempDir(), "staging")
	local := filepath.Join(t.TempDir(), "a #1")
	check(t, os.WriteFile(local, bytes.Repeat([]byte("x"), 300_000), 0o644))

	staged := make([]records.LocalResource, 8)
	var group errgroup.Group
	for i := range staged {
		group.Go(func() (err error) {
			staged[i], err = files.StageFile(ctx, dir, local)
			return err
		})
	}
	check(t, group.Wait())
	info, err := os.Stat(pathOf(t, staged[0]))
	check(t, err)
	for _, r := range staged {
		if r.URL != staged[0].URL || r.Size != 300_000 || !r.ModTime.Equal(info.ModTime()) || r.Type != records.File {
			t.Errorf("got %v for a file of %v", r, info.ModTime())
		}
	}
	digest := path.Base(path.Dir(pathOf(t, staged[0])))
	wantTree(t, dir, "drwx------ .", "drwx------ "+digest, "-rw------- "+digest+"/a #1")

	if other, err := files.StageBytes(ctx, dir, "a #1", []byte("other")); err != nil || other.URL == staged[0].URL {
		t.Errorf("other content of the same name: %v, %v", other, err)
	}
}

func TestStageRefuses(t *testing.T) {
	ctx, files, dir := t.Context(), newFS(t, "file:///"), t.TempDir()
	errorOf := func(_ records.LocalResource, err error) error { return err }
	for says, err := range map[string]error{
		"no such file":       errorOf(files.StageFile(ctx, dir, dir+"/none")),
		"not a regular file": errorOf(files.StageFile(ctx, dir, dir)),
		".tar.gz":            errorOf(files.StageArchive(ctx, dir, "doc.go")),
		`"../a"`:             errorOf(files.StageBytes(ctx, dir, "../a", nil)),
		`""`:                 errorOf(files.StageBytes(ctx, dir, "", nil)),
		`".."`:               errorOf(files.StageBytes(ctx, dir, "..", nil)),
	} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestStageArchive(t *testing.T) {
	ctx, files, dir, local := t.Context(), newFS(t, "file:///"), t.TempDir(), t.TempDir()
	check(t, os.Mkdir(local+"/bin", 0o700))
	check(t, os.WriteFile(local+"/bin/run", []byte("#!/bin/sh"), 0o700))
	check(t, os.Symlink("bin/run", local+"/link"))

	r, err := files.StageArchive(ctx, dir, local)
	check(t, err)
	if again, err := files.StageArchive(ctx, dir, pathOf(t, r)); again != r || r.Type != records.Archive || err != nil {
		t.Errorf("the directory gave %v, and its archive %v, %v", r, again, err)
	}
	if again, err := files.StageArchive(ctx, dir, local); again != r || err != nil {
		t.Errorf("the directory gave %v, and then %v, %v", r, again, err)
	}

	data, err := files.ReadFile(ctx, r.URL)
	check(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	check(t, err)
	var got []string
	for archive := tar.NewReader(unzipped); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(t, err)
		got = append(got, fmt.Sprintf("%s %o %d %s", h.Name, h.Mode&0o700, h.Size, h.Linkname))
	}
	if want := []string{"bin/ 700 0 ", "bin/run 700 9 ", "link 700 0 bin/run"}; !slices.Equal(got, want) {
		t.Errorf("the archive holds %q, want %q", got, want)
	}
}

// Whichever operation fails, no part of a file is ever staged. A datanode's failure is got round.
func TestStageUnderFailures(t *testing.T) {
	for _, failure := range []error{store.ErrDatanode, errors.New("injected")} {
		for step, reached := 0, true; reached; step++ {
			synctest.Test(t, func(t *testing.T) {
				disk, steps := storetest.NewMemory(), 0
				var failed storetest.Kind
				_, err := inMemory(t, disk, func(_ context.Context, op storetest.Op, do func() error) error {
					if steps++; steps-1 != step {
						return do()
					}
					failed = op.Kind
					return failure
				}).StageBytes(t.Context(), "/dir", "file", []byte("content"))
				reached = failed != ""
				onDatanode := errors.Is(failure, store.ErrDatanode) && slices.Contains([]storetest.Kind{storetest.Create, storetest.Write, storetest.Close}, failed)
				if mended := !reached || onDatanode; mended && err != nil || !mended && !errors.Is(err, failure) {
					t.Errorf("%v in %s: got %v", failure, failed, err)
				}
				for name, data := range disk.Files() {
					if string(data) != "content" || strings.Contains(name, "draft") {
						t.Errorf("%v in %s left %s with %q", failure, failed, name, data)
					}
				}
			})
		}
	}
}

func TestStageWithoutDatanodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := inMemory(t, storetest.NewMemory(), func(_ context.Context, op storetest.Op, do func() error) error {
			if op.Kind == storetest.Write {
				return store.ErrDatanode
			}
			return do()
		})
		began := time.Now()
		_, err := files.StageBytes(t.Context(), "/dir", "file", []byte("content"))
		if !errors.Is(err, store.ErrDatanode) || time.Since(began) > 15*time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}
