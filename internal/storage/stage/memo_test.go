//go:build linux || darwin

package stage

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// settle waits until a note may be kept of what has just been written.
func settle(t *testing.T, path string) {
	info, err := os.Stat(path)
	must(t, err)
	for _, _, changed := changeOf(info); !isSettled(changed); {
		time.Sleep(10 * time.Millisecond)
	}
}

func zipOf(t *testing.T, fill byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: `back\slash`, Method: zip.Store})
	must(t, err)
	_, err = entry.Write(bytes.Repeat([]byte{fill}, worthANote))
	must(t, err, archive.Close())
	return packed.Bytes()
}

func TestWhatIsUnchangedIsNotReadAgain(t *testing.T) {
	for _, kind := range []string{"file", "archive", "directory"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir, home := t.TempDir(), t.TempDir()
			file := filepath.Join(dir, "a.zip")
			c, opened := newClient(t, dialer(t, home), "file://"+t.TempDir()), 0
			ship := func(app string) (*Source, string) {
				t.Helper()
				var s *Source
				var err error
				switch kind {
				case "file":
					s, err = c.memo.File(file)
				case "archive":
					s, err = c.memo.Archive(t.Context(), file)
				default:
					s, err = c.memo.Archive(t.Context(), dir)
				}
				must(t, err)
				open := s.open
				s.open = func(ctx context.Context) (io.ReadSeekCloser, error) {
					opened++
					return open(ctx)
				}
				resource, err := c.ship(t.Context(), app, s)
				must(t, err)
				return s, resource.URL
			}
			write := func(fill byte) {
				must(t, os.WriteFile(file, zipOf(t, fill), 0o600), os.Chtimes(file, time.Time{}, time.Unix(1e9, 0)))
				settle(t, file)
			}

			write('a')
			inspected, first := ship("first")
			recalled, second := ship("second")
			if second != first || opened != 1 {
				t.Errorf("got %s and %s, after %d readings", first, second, opened)
			}
			if diff := cmp.Diff(inspected.warnings, recalled.warnings); diff != "" || kind == "archive" && (recalled.packing == nil || recalled.warnings == nil) {
				t.Errorf("the faults are forgotten: %v %s", recalled.packing, diff)
			}

			write('b') // with the same size and time of modification
			if _, changed := ship("changed"); changed == first {
				t.Error("a change has gone unnoticed")
			}

			// Without its copy, with damaged notes, or with notes that others could have written, it is read again.
			notes, err := filepath.Glob(filepath.Join(c.memo.dir, "*"))
			must(t, err)
			for i, spoil := range []func() error{
				func() error { return os.RemoveAll(c.path(filesDir)) },
				func() error {
					for _, note := range notes {
						must(t, os.Truncate(note, 10))
					}
					return nil
				},
				func() error { return os.Chmod(c.memo.dir, 0o777) },
			} {
				must(t, spoil())
				before := opened
				if ship("again"); opened != before+1 {
					t.Errorf("after fault %d it was read %d times", i, opened-before)
				}
			}
		})
	}
}
