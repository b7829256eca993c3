package dfs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rpc"
)

func seededBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// backEnds runs a test in an empty directory of each back end that needs no server.
func backEnds(t *testing.T, test func(t *testing.T, files *dfs.FS, dir string)) {
	t.Run("local", func(t *testing.T) { test(t, newFS(t, "file:///"), t.TempDir()) })
	t.Run("objects", func(t *testing.T) {
		d := must(rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("ann")}))
		files := must(dfs.New(storetest.BucketDialer(d, storetest.NewBucket(), nil)))
		defer files.Close()
		test(t, files, "s3a://bucket/dir")
	})
}

func TestStreamInAndOut(t *testing.T) {
	backEnds(t, func(t *testing.T, files *dfs.FS, dir string) {
		ctx, name, content := t.Context(), dir+"/a/b", seededBytes(1<<20+7)
		w := must(files.Create(ctx, name))
		defer w.Abort()
		must(io.Copy(w, iotest.HalfReader(bytes.NewReader(content))))
		_, err := files.Stat(ctx, name)
		wantError(t, "before Close", err, fs.ErrNotExist)
		check(t, errors.Join(w.Close(), w.Close()))
		_, err = w.Write([]byte{1})
		wantError(t, "Write after Close", err, fs.ErrClosed)

		r := must(files.Open(ctx, name))
		if got := must(io.ReadAll(r)); !bytes.Equal(got, content) || r.Info().Size != int64(len(content)) {
			t.Errorf("read %d bytes of %+v", len(got), r.Info())
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			offset, got := random.IntN(len(content)+50_000), make([]byte, 1+random.IntN(100_000))
			n, err := r.ReadAt(got, int64(offset))
			want := content[min(offset, len(content)):min(offset+len(got), len(content))]
			if !bytes.Equal(got[:n], want) || err != nil && err != io.EOF || n < len(got) && err == nil { //nolint:errorlint // As io.Reader has it.
				t.Fatalf("%d bytes at %d: got %d, %v", len(got), offset, n, err)
			}
		}
		_, err = r.Seek(-1, io.SeekStart)
		wantError(t, "Seek before the start", err, fs.ErrInvalid)
		check(t, errors.Join(r.Close(), r.Close()))
		_, err = r.Read(make([]byte, 1))
		wantError(t, "Read after Close", err, fs.ErrClosed)

		check(t, files.WriteFrom(ctx, name, bytes.NewReader(content[:300])))
		r = must(files.Open(ctx, name))
		defer r.Close()
		check(t, iotest.TestReader(r, content[:300]))
	})
}

func TestUnfinishedWriteLeavesTheOldFile(t *testing.T) {
	backEnds(t, func(t *testing.T, files *dfs.FS, dir string) {
		name, large, broken := dir+"/a", seededBytes(1<<20), errors.New("broken")
		check(t, files.WriteFile(t.Context(), name, []byte("old")))
		wantError(t, "failing content", files.WriteFrom(t.Context(), name, io.MultiReader(bytes.NewReader(large), iotest.ErrReader(broken))), broken)

		w := must(files.Create(t.Context(), name))
		must(w.Write(large))
		w.Abort()
		wantError(t, "Close after Abort", w.Close(), fs.ErrClosed)

		ctx, cancel := context.WithCancel(t.Context())
		w = must(files.Create(ctx, name))
		must(w.Write(large))
		cancel()
		wantError(t, "Close after the context's end", w.Close(), context.Canceled)

		if got, all := must(files.ReadFile(t.Context(), name)), must(files.List(t.Context(), dir)); string(got) != "old" || len(all) != 1 {
			t.Errorf("the file has %d bytes, and its directory %v", len(got), all)
		}
	})
}

func TestWriterTellsWhyItFailed(t *testing.T) {
	files, file := newFS(t, "file:///"), filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	w := must(files.Create(t.Context(), file+"/below"))
	_, err := w.Write(seededBytes(1 << 20))
	wantError(t, "Write", err, syscall.ENOTDIR)
	wantError(t, "Close", w.Close(), syscall.ENOTDIR)
}

func TestWriteFromStartsWhereTheContentIs(t *testing.T) {
	files, name, content := newFS(t, "file:///"), t.TempDir()+"/a", strings.NewReader("head,rest")
	must(content.Seek(5, io.SeekStart))
	check(t, files.WriteFrom(t.Context(), name, content))
	if got := must(files.ReadFile(t.Context(), name)); string(got) != "rest" {
		t.Errorf("wrote %q", got)
	}
}

func TestReaderNeverMixesTwoFiles(t *testing.T) {
	files, name := newFS(t, "file:///"), t.TempDir()+"/a"
	check(t, files.WriteFile(t.Context(), name, []byte("old content")))
	check(t, os.Chtimes(name, time.Time{}, time.Unix(1, 0)))
	r, got := must(files.Open(t.Context(), name)), make([]byte, 3)
	defer r.Close()
	must(r.ReadAt(got, 4))
	check(t, files.WriteFile(t.Context(), name, []byte("new content")))
	if _, err := r.ReadAt(got, 0); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestList(t *testing.T) {
	backEnds(t, func(t *testing.T, files *dfs.FS, dir string) {
		ctx := t.Context()
		dir = must(files.Resolve(dir))
		check(t, errors.Join(files.WriteFile(ctx, dir+"/"+url.PathEscape("b #1%"), []byte("four")), files.WriteFile(ctx, dir+"/a/c", nil)))
		all := must(files.List(ctx, dir))
		if len(all) != 2 || all[0].Name != "a" || !all[0].Dir || all[0].Size != 0 || all[1].Name != "b #1%" || all[1].Dir || all[1].Size != 4 {
			t.Fatalf("listed %+v", all)
		}
		if one := must(files.List(ctx, all[1].URL)); len(one) != 1 || one[0] != all[1] || must(files.Stat(ctx, all[1].URL)) != all[1] {
			t.Errorf("the file's own listing is %+v, want %+v", one, all[1])
		}
		if blocks := must(files.Blocks(ctx, dir+"/a/c")); len(blocks) != 0 {
			t.Errorf("an empty file has the blocks %v", blocks)
		}
		for name, want := range map[string]error{dir + "/none": fs.ErrNotExist, dir + "/a": syscall.EISDIR} {
			_, err := files.Open(ctx, name)
			wantError(t, "Open", err, want)
			_, err = files.Blocks(ctx, name)
			wantError(t, "Blocks", err, want)
		}
		_, err := files.List(ctx, dir+"/none")
		wantError(t, "List", err, fs.ErrNotExist)
	})
}

func TestBlocksOfALocalFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "sparse")
	check(t, errors.Join(os.WriteFile(name, nil, 0o600), os.Truncate(name, 64<<20+5)))
	want := []dfs.Block{{Size: 32 << 20}, {Offset: 32 << 20, Size: 32 << 20}, {Offset: 64 << 20, Size: 5}}
	if got := must(newFS(t, "file:///").Blocks(t.Context(), name)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
