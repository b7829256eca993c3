package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

var ann = Owner{"ann", "application_1_0001"}

func resource(t *testing.T, name string, kind pb.LocalResourceType, content []byte) *pb.LocalResource {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	info, err := os.Stat(path)
	must(t, err)
	return &pb.LocalResource{
		Resource:   &pb.URL{Scheme: new("file"), File: &path},
		Timestamp:  new(info.ModTime().UnixMilli()),
		Type:       &kind,
		Visibility: pb.LocalResourceVisibility_APPLICATION.Enum(),
		Pattern:    new("lib/.*"),
	}
}

func TestFetch(t *testing.T) {
	tree := fstest.MapFS{"top": {Data: []byte("1")}, "lib/inner": {Data: []byte("2")}}
	var zipped, tarred, gzipped bytes.Buffer
	z, tw, gz := zip.NewWriter(&zipped), tar.NewWriter(&tarred), gzip.NewWriter(&gzipped)
	must(t, z.AddFS(tree), z.Close(), tw.AddFS(tree), tw.Close())
	_, err := gz.Write(tarred.Bytes())
	must(t, err, gz.Close())
	unpacked := map[string]string{"top": "1", "lib/inner": "2"}

	for _, c := range []struct {
		name    string
		kind    pb.LocalResourceType
		content []byte
		want    map[string]string
	}{
		{"file.zip", pb.LocalResourceType_FILE, []byte("x"), map[string]string{".": "x"}},
		{"unknown.rar", pb.LocalResourceType_ARCHIVE, []byte("x"), map[string]string{".": "x"}},
		{"a.ZIP", pb.LocalResourceType_ARCHIVE, zipped.Bytes(), unpacked},
		{"a.tar", pb.LocalResourceType_ARCHIVE, tarred.Bytes(), unpacked},
		{"a.tar.gz", pb.LocalResourceType_ARCHIVE, gzipped.Bytes(), unpacked},
		{"a.jar", pb.LocalResourceType_PATTERN, zipped.Bytes(), map[string]string{"lib/inner": "2", "a.jar": zipped.String()}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cache, r := NewCache(t.TempDir()), resource(t, c.name, c.kind, c.content)
			path, err := cache.Fetch(r, ann)
			must(t, err)
			if diff := cmp.Diff(c.want, executables(t, path)); diff != "" {
				t.Error(diff)
			}
			if again, err := cache.Fetch(r, ann); again != path {
				t.Errorf("second Fetch = %s, %v; want the first copy", again, err)
			}
		})
	}
}

func executables(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Mode()&0o100 == 0 {
			return err
		}
		name, _ := filepath.Rel(root, path)
		content, err := os.ReadFile(path)
		files[name] = string(content)
		return err
	}))
	return files
}

func TestFetchRefuses(t *testing.T) {
	var escaping bytes.Buffer
	tw := tar.NewWriter(&escaping)
	must(t, tw.WriteHeader(&tar.Header{Name: "../outside", Typeflag: tar.TypeReg}), tw.Close())

	for want, spoil := range map[string]func(*pb.LocalResource){
		"does not exist":            func(r *pb.LocalResource) { *r.Resource.File += "x" },
		"changed on src filesystem": func(r *pb.LocalResource) { *r.Timestamp++ },
		"not publicly accessible":   func(r *pb.LocalResource) { *r.Visibility = pb.LocalResourceVisibility_PUBLIC },
		"only file:// resources":    func(r *pb.LocalResource) { *r.Resource.Scheme = "hdfs" },
		"escapes":                   func(*pb.LocalResource) {},
	} {
		r := resource(t, "a.tar", pb.LocalResourceType_ARCHIVE, escaping.Bytes())
		spoil(r)
		if _, err := NewCache(t.TempDir()).Fetch(r, ann); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Fetch = %v, want an error with %q", err, want)
		}
	}
}

func TestCopiesAreSharedAsFarAsTheyAreVisible(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // unlike t.TempDir, directly in one that is open to all
	must(t, err, os.Chmod(dir, 0o755))
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	r := resource(t, "a", pb.LocalResourceType_FILE, []byte("x"))
	public := filepath.Join(dir, "a")
	must(t, os.Rename(r.GetResource().GetFile(), public), os.Chmod(public, 0o644))
	r.Resource.File = &public

	cache, copies := NewCache(t.TempDir()), map[string]bool{}
	for visibility, want := range map[pb.LocalResourceVisibility]int{
		pb.LocalResourceVisibility_APPLICATION: 3, pb.LocalResourceVisibility_PRIVATE: 2, pb.LocalResourceVisibility_PUBLIC: 1,
	} {
		before := len(copies)
		r.Visibility = &visibility
		for _, owner := range []Owner{ann, ann, {"ann", "application_1_0002"}, {"bob", "application_1_0003"}} {
			path, err := cache.Fetch(r, owner)
			must(t, err)
			copies[path] = true
		}
		if got := len(copies) - before; got != want {
			t.Errorf("%v gave %d copies, want %d", visibility, got, want)
		}
	}

	// Another's copy is no proof that a file may be public, and a directory is only if all in it is.
	must(t, os.Chmod(public, 0o640))
	info, err := os.Stat(dir)
	must(t, err)
	whole := &pb.LocalResource{Resource: &pb.URL{File: &dir}, Timestamp: new(info.ModTime().UnixMilli())}
	cache = NewCache(t.TempDir())
	for _, r := range []*pb.LocalResource{r, whole} {
		r.Visibility = pb.LocalResourceVisibility_PRIVATE.Enum()
		_, err := cache.Fetch(r, ann)
		must(t, err)
		r.Visibility = pb.LocalResourceVisibility_PUBLIC.Enum()
		if _, err := cache.Fetch(r, ann); err == nil || !strings.Contains(err.Error(), "not publicly accessible") {
			t.Errorf("%s as a public resource gave %v", r.GetResource().GetFile(), err)
		}
	}
}
