package aggregated_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
)

func TestNumbers(t *testing.T) {
	for encoded, want := range map[string]int64{
		"\x00": 0, "\x7f": 127, "\xe0": -32, "\xcc\x80": 128, "\xdf\xff": 5119, "\xb8\x00": -5120, "\xa8\x14\x00": 5120, "\x98\x00\x00": -1 << 20,
		"\x90\x10\x00\x00": 1 << 20, "\x88\x00\x00\x00": -1 << 27, "\x83\x08\x00\x00\x00": 1 << 27, "\x83\x80\x00\x00\x00": math.MinInt32,
		"\x84\x01\x00\x00\x00\x00": 1 << 32, "\x87\x7f\xff\xff\xff\xff\xff\xff\xff": math.MaxInt64,
	} {
		if got, err := aggregated.Number(strings.NewReader(encoded), int64(len(encoded))); got != want || err != nil {
			t.Errorf("%x is %d, %v; want %d", encoded, got, err, want)
		}
	}
}

func container(n int64) records.ContainerID {
	return records.ContainerID{Attempt: records.AttemptID{Application: records.ApplicationID{ClusterTimestamp: 7, ID: 1}, Number: 1}, ID: n}
}

// A countingReader notes how much is read of a file.
type countingReader struct {
	io.ReaderAt
	n int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.n += len(p)
	return r.ReaderAt.ReadAt(p, offset)
}

// read reads a container's logs, and fails the test if that allocates a megabyte.
func read(t *testing.T, w io.Writer, file []byte, id records.ContainerID) (fetched int, err error) {
	t.Helper()
	var before, after runtime.MemStats
	r := &countingReader{ReaderAt: bytes.NewReader(file)}
	runtime.ReadMemStats(&before)
	err = aggregated.ReadAll(w, r, int64(len(file)), id)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("reading allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
	return r.n, err
}

// A comparer takes only the text that it has left.
type comparer struct{ left string }

func (c *comparer) Write(p []byte) (int, error) {
	if len(p) > len(c.left) || c.left[:len(p)] != string(p) {
		return 0, errors.New("other bytes")
	}
	c.left = c.left[len(p):]
	return len(p), nil
}

func TestLargeLogsAreStreamedOrSkipped(t *testing.T) {
	large := strings.Repeat("0123456789\n", 8<<20/11)
	for _, k := range kinds() {
		file := k.file(entry{container: container(1), name: "stdout", content: large}, entry{container: container(2), name: "stdout", content: "small"})
		w := &comparer{large}
		if _, err := read(t, w, file, container(1)); err != nil || w.left != "" {
			t.Errorf("%v: %d bytes are missing: %v", k, len(w.left), err)
		}
		w = &comparer{"small"}
		if fetched, err := read(t, w, file, container(2)); err != nil || w.left != "" || fetched > 100<<10 {
			t.Errorf("%v: fetched %d bytes for a small log behind a large one: %v", k, fetched, err)
		}
	}
}

func TestFalseLengths(t *testing.T) {
	for _, k := range kinds() {
		for _, claimed := range []int64{-1, 1 << 31, math.MaxInt64, math.MinInt64} {
			file := k.file(entry{container: container(1), name: "stdout", content: "hello", claimed: claimed})
			if _, err := read(t, io.Discard, file, container(1)); !errors.Is(err, aggregated.ErrCorrupt) {
				t.Errorf("%v with the length %d: %v", k, claimed, err)
			}
		}
	}
}

// TestDamage cuts a file at each place, and overwrites each with a large number.
func TestDamage(t *testing.T) {
	for _, k := range kinds() {
		file := k.file(entry{container: container(1), name: "stdout", content: "hello"})
		for at := range file {
			if _, err := read(t, io.Discard, file[:at], container(1)); !errors.Is(err, aggregated.ErrUnfinished) {
				t.Errorf("%v cut at %d: %v", k, at, err)
			}
			damaged := bytes.Clone(file)
			copy(damaged[at:], "\x7f\xff\xff\xff")
			var got strings.Builder
			_, err := read(t, &got, damaged, container(1))
			if wantRefusal(t, err); err == nil && k == (kind{"TFile", "gz"}) && got.Len() > 0 && got.String() != "hello" {
				t.Errorf("%v damaged at %d gives %q", k, at, &got)
			}
		}
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, aggregated.ErrCorrupt) && !errors.Is(err, aggregated.ErrUnfinished) && !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("an error of no known kind: %v", err)
	}
}
