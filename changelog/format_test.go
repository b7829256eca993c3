package changelog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/yarnam/yarnam/records"
)

const (
	// inSnapshot is how many commits of the history are in the snapshot of the sample segment.
	inSnapshot  = 5
	sampleEpoch = "/log/epoch-1-1-c0ffee"
	fixture     = "../testdata/changelog/format-1"
)

// sample returns a segment with the history, and its length after the snapshot and after each commit.
func sample(t testing.TB) (data []byte, ends []int) {
	var file bytes.Buffer
	f := newFramer(&file, fileFormat)
	check(t, errors.Join(ledgerAfter(history()[:inSnapshot]).writeSnapshot(f, nil), f.flush()))
	ends = []int{file.Len()}
	for _, changes := range history()[inSnapshot:] {
		c, err := encodeCommit(changes)
		check(t, err)
		check(t, errors.Join(f.add(c.payload...), f.flush()))
		ends = append(ends, file.Len())
	}
	return file.Bytes(), ends
}

// framed returns a segment with a frame for each payload.
func framed(t testing.TB, payloads ...[]byte) []byte {
	var file bytes.Buffer
	f := newFramer(&file, fileFormat)
	for _, p := range payloads {
		check(t, f.add(p))
	}
	check(t, f.flush())
	return file.Bytes()
}

// snapshotOf returns a segment that holds only a snapshot, and the number of its frames.
func snapshotOf(t testing.TB, l *ledger) (data []byte, frames uint32) {
	var file bytes.Buffer
	f := newFramer(&file, fileFormat)
	check(t, errors.Join(l.writeSnapshot(f, nil), f.flush()))
	if size := l.snapshotSize(); int64(file.Len()) > size {
		t.Errorf("a snapshot of at most %d bytes has %d", size, file.Len())
	}
	return file.Bytes(), f.next
}

func readBytes(data []byte) (*ledger, error) {
	return readSegment(func(read func(io.Reader) error) error { return read(bytes.NewReader(data)) }, nil)
}

// openFile opens a log whose only segment is data. If that fails, the error must name the file, and
// the file must be as it was.
func openFile(t *testing.T, data []byte) (State, error) {
	t.Helper()
	p := inMemory(t)
	p.disk.SetFile(sampleEpoch+"/segment-1-1", data)
	l, err := p.tryOpen(2, nil)
	if err == nil {
		return l.State(), l.Close()
	}
	if !strings.Contains(err.Error(), "segment-1-1") {
		t.Fatalf("%q does not name the file", err)
	}
	files := p.disk.Files()
	if names := slices.Collect(maps.Keys(files)); len(names) != 1 || path.Base(names[0]) != "segment-1-1" || !bytes.Equal(files[names[0]], data) {
		t.Fatalf("after %q the files have changed", err)
	}
	return State{}, err
}

func TestCutAtEveryByte(t *testing.T) {
	data, ends := sample(t)
	for size := range len(data) + 1 {
		got, err := openFile(t, data[:size])
		whole, _ := slices.BinarySearch(ends, size+1) // the snapshot and commits that are left
		if whole == 0 {
			if !errors.Is(err, ErrCorrupt) {
				t.Fatalf("cut to %d bytes, inside the snapshot: %v", size, err)
			}
			continue
		}
		check(t, err)
		wantState(t, got, stateAfter(history()[:inSnapshot+whole-1]))
	}
}

func TestEveryByteFlipped(t *testing.T) {
	data, _ := sample(t)
	for i := range data {
		for _, mask := range []byte{1, 2, 4, 8, 16, 32, 64, 128, 255} {
			damaged := bytes.Clone(data)
			damaged[i] ^= mask
			_, err := readBytes(damaged)
			if mask == 255 {
				_, err = openFile(t, damaged)
			}
			if !errors.Is(err, ErrCorrupt) {
				t.Fatalf("byte %d flipped by %#x: %v", i, mask, err)
			}
		}
	}
}

func TestFramesOutOfPlace(t *testing.T) {
	data, ends := sample(t)
	head, first, rest := data[:ends[0]], data[ends[0]:ends[1]], data[ends[1]:]
	for name, damaged := range map[string][]byte{
		"missing":  slices.Concat(head, rest),
		"repeated": slices.Concat(head, first, first, rest),
		"zeroed":   slices.Concat(head, make([]byte, len(first)+len(rest))),
	} {
		if _, err := openFile(t, damaged); !errors.Is(err, ErrCorrupt) {
			t.Errorf("a frame %s: %v", name, err)
		}
	}
}

// A newer segment is passed over if it is torn in its snapshot, and never if it is damaged.
func TestOlderSegment(t *testing.T) {
	data, ends := sample(t)
	openWith := func(newer []byte) (*Log, error) {
		p := inMemory(t)
		p.disk.SetFile(sampleEpoch+"/segment-1-9", data)
		p.disk.SetFile(sampleEpoch+"/segment-1-10", newer)
		return p.tryOpen(2, nil)
	}
	for size := range ends[0] {
		l, err := openWith(data[:size])
		check(t, err)
		check(t, l.Close())
		wantState(t, l.State(), stateAfter(history()))

		damaged := bytes.Clone(data)
		damaged[size] ^= 0x80
		if _, err := openWith(damaged); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("byte %d flipped: %v", size, err)
		}
	}
}

// With its epoch set back by hand, a log would get new segments that rank below the old one.
func TestSegmentAheadOfItsEpoch(t *testing.T) {
	p := inMemory(t)
	data, _ := sample(t)
	p.disk.SetFile(sampleEpoch+"/segment-2-1", data)
	l, err := p.tryOpen(2, nil)
	if err == nil {
		check(t, l.Close())
	}
	if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), "segment-2-1") {
		t.Errorf("got %v", err)
	}
}

func TestNewerVersion(t *testing.T) {
	data := sealHeader(binary.BigEndian.AppendUint32([]byte(magic), fileFormat+1))
	if _, err := openFile(t, data); !errors.Is(err, ErrVersion) {
		t.Errorf("got %v", err)
	}
}

func TestUnknownFieldsAreSkipped(t *testing.T) {
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	unknown := field(99, []byte("from the future"))
	snapshot := slices.Concat(unknown, []byte{5 << 3, 1}) // the last frame of a snapshot
	put := field(9, slices.Concat(field(1, []byte("k")), unknown, field(2, []byte("v"))))
	commit := slices.Concat(unknown, field(1, unknown), field(1, put))

	got, err := openFile(t, framed(t, snapshot, commit))
	check(t, err)
	wantState(t, got, stateAfter([][]Record{{Put{"k", []byte("v")}}}))
}

// The fixture is never written again: logs of format 1 must open for ever. What a record does to the
// state is part of the format, so the result is spelled out.
func TestFormat1(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	check(t, os.CopyFS(dir, os.DirFS(fixture)))
	exit := records.Exit{Reason: records.ExitPreempted, Code: -102, Diagnostics: "not UTF-8: \xff"}
	want := State{
		Live: map[records.ContainerID]Container{containerID(2): container(2, "b"), containerID(3): container(3, "")},
		Tasks: map[string]Task{
			"a": {
				Name: "a", Version: "v1", Retries: Retries{Failures: 1, Interruptions: 2}, Last: container(1, "a"), Exit: exit, Exited: time.Unix(1700000009, 0),
				StopRequested: true, Outcome: Stopped, Cause: "on request",
			},
			"c": {
				Name: "c", Version: "v1", Retries: Retries{Failures: 5, Interruptions: 6}, Last: container(4, "c"), Exit: exit, Exited: time.Unix(1700000010, 0),
				StopRequested: true,
			},
			"d": {Name: "d", Version: "v3", Outcome: Refused, Cause: "too big"},
		},
		Groups: map[string]Group{
			"g": {"g", "v2", []string{"b", "c"}, Retries{Failures: 3, Interruptions: 4}},
			"i": {"i", "v4", []string{"d"}, Retries{Failures: 7, Interruptions: 8}},
		},
		Values: map[string][]byte{"k": []byte("two"), "": {0}},
	}
	wantState(t, newPlace(t, nil, dir).open(3, nil).State(), want)
}

// Logs hold these constants as numbers.
func TestFormat1Numbers(t *testing.T) {
	for number, outcome := range []Outcome{Unfinished, Succeeded, Failed, Stopped, Refused, TimedOut, Unsupported} {
		if int(outcome) != number {
			t.Errorf("the outcome %q is %d, and was %d", outcome, outcome, number)
		}
	}
	for number, reason := range []records.ExitReason{
		records.ExitUnknown, records.ExitSucceeded, records.ExitFailed, records.ExitSignaled,
		records.ExitStopped, records.ExitReleased, records.ExitPreempted, records.ExitLost,
		records.ExitOverMemory, records.ExitDiskFailed, records.ExitNotLocalized, records.ExitNotStarted,
		records.ExitBadLaunch, records.ExitKilled, records.ExitEvicted, records.ExitExcessLogs,
		records.ExitLaunchFailed, records.ExitOverTime, records.ExitFailedByMaster,
	} {
		if int(reason) != number {
			t.Errorf("the reason %q is %d, and was %d", reason, reason, number)
		}
	}
}

// A field that is added to the state must be added to the format, and to this test's sample.
func TestSampleSetsEveryField(t *testing.T) {
	s := stateAfter(history()[:inSnapshot])
	for _, value := range []reflect.Value{reflect.ValueOf(s.Tasks["a"]), reflect.ValueOf(s.Tasks["a"].Last), reflect.ValueOf(s.Tasks["a"].Retries), reflect.ValueOf(s.Groups["g"])} {
		for field, v := range value.Fields() {
			if v.IsZero() {
				t.Errorf("%v.%s is not set", value.Type(), field.Name)
			}
		}
	}
}

// FuzzReadSegment reads the input as a file, and as the payloads of frames with good checksums.
func FuzzReadSegment(f *testing.F) {
	data, ends := sample(f)
	f.Add(data, data[2*headerSize:ends[0]], data[ends[0]+headerSize:ends[1]])
	f.Fuzz(func(t *testing.T, file, snapshot, commit []byte) {
		for _, data := range [][]byte{file, framed(t, snapshot, commit)} {
			state, err := readBytes(data)
			if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrVersion) || errors.Is(err, errEnd) {
				continue
			}
			check(t, err)
			again, _ := snapshotOf(t, state)
			reread, err := readBytes(again)
			check(t, err)
			wantState(t, reread.state(), state.state())
			if reread.size != state.size {
				t.Errorf("a state of %d bytes came back with %d", state.size, reread.size)
			}
		}
	})
}

func TestLargeSnapshotIsSplit(t *testing.T) {
	const count = 5
	l := newLedger()
	for i := range count {
		Put{strconv.Itoa(i), make([]byte, MaxValueLen)}.apply(l)
	}
	data, frames := snapshotOf(t, l)
	if frames < count {
		t.Errorf("%d MiB went in %d frames", count, frames)
	}
	read, err := readBytes(data)
	check(t, err)
	if !maps.EqualFunc(read.values, l.values, bytes.Equal) {
		t.Error("other values came back")
	}
}
