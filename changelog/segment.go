package changelog

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/changelog/internal/logpb"
)

// The size limits, in bytes.
const (
	MaxNameLen    = 1 << 10  // of the name of a task or group, and of a key
	MaxValueLen   = 1 << 20  // of the value of a [Put]
	MaxCommitSize = 64 << 20 // of the records of one commit, encoded; a container takes about 150
)

// snapshotFrameSize is the size at which a snapshot goes on in another frame.
const snapshotFrameSize = 1 << 20

// A commit is one call's changes, ready to be written.
type commit struct {
	payload []byte   // of its frame
	changes []Record // as a reader of the payload gets them
}

func encodeCommit(changes []Record) (commit, error) {
	m := &logpb.Commit{Records: make([]*logpb.Record, len(changes))}
	for i, change := range changes {
		if isNil(change) {
			return commit{}, fmt.Errorf("record %d is nil", i)
		}
		m.Records[i] = change.encode()
		if err := checkLimits(m.Records[i]); err != nil {
			return commit{}, err
		}
	}
	payload, err := proto.Marshal(m)
	if len(payload) > MaxCommitSize {
		return commit{}, fmt.Errorf("%w: a commit of %d bytes, and the limit is %d", ErrTooLarge, len(payload), MaxCommitSize)
	}
	return commit{payload: payload, changes: decodeCommit(m)}, err
}

// isNil allows for a pointer to a record being a Record too.
func isNil(r Record) bool {
	v := reflect.ValueOf(r)
	return r == nil || v.Kind() == reflect.Pointer && v.IsNil()
}

func checkLimits(r *logpb.Record) error {
	names := []string{
		r.GetContainerAdded().GetTask(), r.GetTaskRetried().GetName(), r.GetStopRequested(),
		r.GetTaskEnded().GetName(), r.GetGroupChanged().GetName(), r.GetPut().GetKey(),
	}
	for _, name := range append(names, r.GetGroupChanged().GetMembers()...) {
		if len(name) > MaxNameLen {
			return fmt.Errorf("%w: the name %.40q... has %d bytes, and the limit is %d", ErrTooLarge, name, len(name), MaxNameLen)
		}
	}
	if put := r.GetPut(); len(put.GetValue()) > MaxValueLen {
		return fmt.Errorf("%w: the value of %q has %d bytes, and the limit is %d", ErrTooLarge, put.GetKey(), len(put.GetValue()), MaxValueLen)
	}
	return nil
}

// applyCommit changes l by the payload of a commit's frame.
func (l *ledger) applyCommit(payload []byte) error {
	var m logpb.Commit
	if err := proto.Unmarshal(payload, &m); err != nil {
		return err
	}
	l.apply(decodeCommit(&m))
	return nil
}

// startSegment returns a framer that holds the start of a segment: its header, and a snapshot of l.
func startSegment(l *ledger) (*framer, error) {
	var (
		f       = newFramer()
		payload []byte
		err     error
	)
	const usualEntry = 128 // bytes; growing by steps would leave several times the snapshot as garbage
	f.pending = slices.Grow(f.pending, usualEntry*(len(l.live)+len(l.tasks)))
	// Encoded messages that are joined read as one, so the entries are encoded singly.
	add := func(part *logpb.Snapshot) {
		if err == nil {
			payload, err = proto.MarshalOptions{}.MarshalAppend(payload, part)
		}
		if len(payload) >= snapshotFrameSize || part.GetLast() {
			f.add(payload)
			payload = payload[:0]
		}
	}
	for _, c := range l.live {
		add(&logpb.Snapshot{Live: []*logpb.Container{encodeContainer(*c)}})
	}
	for name, e := range l.tasks {
		add(&logpb.Snapshot{Tasks: []*logpb.Task{encodeTask(e.task(name))}})
	}
	for _, g := range l.groups {
		add(&logpb.Snapshot{Groups: []*logpb.Group{encodeGroup(g)}})
	}
	for key, value := range l.values {
		add(&logpb.Snapshot{Values: []*logpb.Value{{Key: key, Value: value}}})
	}
	add(&logpb.Snapshot{Last: true})
	return f, err
}

// applySnapshot adds the payload of a snapshot's frame to l, and reports whether it was the last.
func (l *ledger) applySnapshot(payload []byte) (last bool, err error) {
	var part logpb.Snapshot
	if err := proto.Unmarshal(payload, &part); err != nil {
		return false, err
	}
	for _, m := range part.GetLive() {
		c := decodeContainer(m)
		l.live[c.ID] = &c
	}
	for _, m := range part.GetTasks() {
		l.restore(decodeTask(m))
	}
	for _, m := range part.GetGroups() {
		l.groups[m.GetName()] = decodeGroup(m)
	}
	for _, m := range part.GetValues() {
		l.values[m.GetKey()] = m.GetValue()
	}
	return part.GetLast(), nil
}

// readSegment returns the state at a segment's last whole frame. It returns errEnd if the segment
// ends before its snapshot does.
func readSegment(data []byte) (*ledger, error) {
	r, err := newFrameReader(data)
	if err != nil {
		return nil, err
	}
	state, whole := newLedger(), false
	for {
		payload, err := r.read()
		switch {
		case errors.Is(err, errEnd) && whole:
			return state, nil
		case err != nil:
			return nil, err
		case whole:
			err = state.applyCommit(payload)
		default:
			whole, err = state.applySnapshot(payload)
		}
		if err != nil {
			return nil, r.damage(err.Error())
		}
	}
}
