package dfs_test

import (
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/rpc"
)

func linesOf(t *testing.T, files *dfs.FS, s dfs.Split) (lines []string, err error) {
	for line, err := range files.Lines(t.Context(), s) {
		if err != nil {
			return lines, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func TestSplitsOfAnySizeYieldEachLineOnce(t *testing.T) {
	backEnds(t, func(t *testing.T, files *dfs.FS, dir string) {
		for text, want := range map[string][]string{
			"\ufeffone\r\n\n\nt\rwo \xff\n\r\nlast": {"one", "", "", "t\rwo \xff", "", "last"},
			"\na\n":                                 {"", "a"},
		} {
			check(t, files.WriteFile(t.Context(), dir+"/text", []byte(text)))
			for size := 1; size <= len(text); size++ {
				var got []string
				for offset := 0; offset < len(text); offset += size {
					got = append(got, must(linesOf(t, files, dfs.Split{URL: dir + "/text", Offset: int64(offset), Size: int64(min(size, len(text)-offset))}))...)
				}
				if !slices.Equal(got, want) {
					t.Errorf("splits of %d bytes give %q, want %q", size, got, want)
				}
			}
		}
		_, err := linesOf(t, files, dfs.Split{URL: dir + "/absent"})
		wantError(t, "a missing file", err, fs.ErrNotExist)
	})
}

func TestSplitsLeaveOutWhatIsHidden(t *testing.T) {
	backEnds(t, func(t *testing.T, files *dfs.FS, dir string) {
		ctx := t.Context()
		for name, text := range map[string]string{"b": "12", "a": "1", "empty": "", ".a.crc": "1", "_temporary/c": "1"} {
			check(t, files.WriteFile(ctx, dir+"/"+name, []byte(text)))
		}
		for name, want := range map[string][]string{dir: {"a", "b"}, dir + "/b": {"b"}, dir + "/.a.crc": {".a.crc"}} {
			var got []string
			for _, s := range must(files.Splits(ctx, name)) {
				got = append(got, path.Base(s.URL))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s has splits of %q, want %q", name, got, want)
			}
		}
		check(t, files.WriteFile(ctx, dir+"/below/d", nil))
		_, err := files.Splits(ctx, dir)
		wantError(t, "a subdirectory", err, syscall.EISDIR)
	})
}

func TestASplitsHostsAreNoPartOfAnArgument(t *testing.T) {
	if text := string(must(json.Marshal(dfs.Split{Hosts: []string{"node1"}}))); strings.Contains(text, "node1") {
		t.Error(text)
	}
}

func TestALineHasALimit(t *testing.T) {
	name := filepath.Join(t.TempDir(), "long")
	check(t, os.WriteFile(name, []byte("short\n"), 0o600))
	check(t, os.Truncate(name, 6+dfs.MaxReadSize+1))
	lines, err := linesOf(t, newFS(t, "file:///"), dfs.Split{URL: name, Size: math.MaxInt64})
	if wantError(t, "a long line", err, rpc.ErrTooLarge); !slices.Equal(lines, []string{"short"}) || !strings.Contains(err.Error(), "at byte 6") {
		t.Errorf("got %.20q, and %v", lines, err)
	}
}
