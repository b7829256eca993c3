package changelog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// In an object store a log is
//
//	DIR/log                              names the log's ID
//	DIR/log-ID/epoch-ATTEMPT-WRITER-TAG  empty; its writer may acknowledge commits for as long as it exists
//	DIR/log-ID/commit-NUMBER             consecutive from 0, and each created only if absent
//	DIR/log-ID/snapshot-NUMBER           the state after that commit
//
// The ID is random, so the writer of a log that has been deleted cannot touch a new one in the same place.
const (
	rootName       = "log"
	bodyFormat     = "log-%016x"
	commitFormat   = "commit-%020d"
	snapshotFormat = "snapshot-%020d"
)

// numberIn returns the number in a name of the given format.
func numberIn(name, format string) (number uint64, ok bool) {
	_, err := fmt.Sscanf(name, format, &number)
	return number, err == nil && fmt.Sprintf(format, number) == name
}

// compare orders epochs. The greatest has the log.
func (e epoch) compare(other epoch) int {
	return cmp.Or(cmp.Compare(e.attempt, other.attempt), cmp.Compare(e.writer, other.writer), cmp.Compare(e.tag, other.tag))
}

// An inventory is what a listing has shown of a log's objects.
type inventory struct {
	epochs    []epoch
	commits   map[uint64]int64 // sizes, by number
	last      uint64           // the highest number of a commit
	snapshots []uint64         // rising
}

func inventoryOf(infos []store.Info) inventory {
	v := inventory{commits: map[uint64]int64{}}
	for _, info := range infos {
		if number, ok := numberIn(info.Name, commitFormat); ok {
			v.commits[number], v.last = info.Size, max(v.last, number)
		} else if number, ok := numberIn(info.Name, snapshotFormat); ok {
			v.snapshots = append(v.snapshots, number)
		} else {
			v.epochs = append(v.epochs, epochsIn([]string{info.Name})...)
		}
	}
	slices.Sort(v.snapshots)
	return v
}

// base returns the number of the newest snapshot. Commit 0 stands for the empty state, and has none.
func (v inventory) base() uint64 {
	if len(v.snapshots) == 0 {
		return 0
	}
	return v.snapshots[len(v.snapshots)-1]
}

// gap returns the number of the first commit that the state needs and v lacks, and whether there is one.
func (v inventory) gap() (number uint64, ok bool) {
	for number = v.base(); ; number++ {
		if _, listed := v.commits[number]; !listed {
			return number, true
		} else if number >= v.last {
			return 0, false
		}
	}
}

// An origin is the payload of the first frame of every object that is not empty.
type origin struct {
	Number  uint64 // as in the object's name; 0 for the root
	Tag     uint64 // of the writer's epoch; the log's ID in the root and in commit 0
	Commits uint32 // how many frames of commits follow
}

// beginObject writes an object's header and origin.
func beginObject(w io.Writer, o origin) *framer {
	f := newFramer(w, objectFormat)
	payload, _ := binary.Append(nil, binary.BigEndian, o) // its size is fixed
	_ = f.add(payload)                                    // it fits the buffer
	return f
}

// encodeObject returns an object that holds commits.
func encodeObject(number, tag uint64, commits []*commit) []byte {
	data := bytes.NewBuffer(make([]byte, 0, int64(2*headerSize+binary.Size(origin{}))+framedSize(commits)))
	f := beginObject(data, origin{number, tag, uint32(len(commits))})
	for _, c := range commits {
		_ = f.add(c.payload...) // memory takes every write
	}
	_ = f.flush()
	return data.Bytes()
}

// An objectReader takes an object apart. An object appears whole or not at all, so one that ends early is damaged.
type objectReader struct {
	origin
	frames *frameReader
}

// readObject reads an object's header and origin.
func readObject(file io.Reader, number uint64) (*objectReader, error) {
	frames, err := newFrameReader(file, objectFormat)
	if errors.Is(err, errEnd) {
		err = fmt.Errorf("%w: it ends inside its header", ErrCorrupt)
	}
	if err != nil {
		return nil, err
	}
	r := &objectReader{frames: frames}
	err = r.read(func(payload []byte) error {
		_, err := binary.Decode(payload, binary.BigEndian, &r.origin)
		return err
	})
	if err == nil && r.Number != number {
		err = frames.damage(fmt.Sprintf("it was written as number %d", r.Number))
	}
	return r, err
}

func (r *objectReader) read(use func(fields []byte) error) error {
	err := r.frames.read(use)
	if errors.Is(err, errEnd) {
		return r.frames.damage("it ends early")
	}
	return err
}

// replayCommits applies the commits of an object to state. After an error state is useless.
func (r *objectReader) replayCommits(state *ledger, garbage *collector) error {
	for range r.Commits {
		err := r.read(func(fields []byte) error {
			defer func() { garbage.step(len(fields), state.size) }()
			return state.applyCommit(fields)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replaySnapshot fills an empty state. After an error state is useless.
func (r *objectReader) replaySnapshot(state *ledger, garbage *collector) error {
	for last := false; !last; {
		err := r.read(func(fields []byte) error {
			marked, err := state.applySnapshot(fields)
			last = last || marked
			garbage.step(len(fields), state.size)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
