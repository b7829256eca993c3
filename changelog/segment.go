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

const (
	// snapshotFrameSize is the size at which a snapshot goes on in another frame.
	snapshotFrameSize = 1 << 20
	// usualEntry is the room to make for a record, container or task. Growing by steps would leave
	// several times a buffer's size as garbage.
	usualEntry = 128
)

// A commit is one call's changes, ready to be written.
type commit struct {
	payload []byte   // of its frame
	changes []Record // as a reader of the payload gets them
}

func encodeCommit(changes []Record) (_ commit, err error) {
	var e encoder
	c := commit{payload: make([]byte, 0, usualEntry*len(changes)), changes: make([]Record, len(changes))}
	part := &logpb.Commit{Records: make([]*logpb.Record, 1)} // encoded messages that are joined read as one
	for i, change := range changes {
		if isNil(change) {
			return commit{}, fmt.Errorf("record %d is nil", i)
		}
		record := e.encodeRecord(change)
		if err := checkLimits(record); err != nil {
			return commit{}, err
		}
		part.Records[0], c.changes[i] = record, decodeRecord(record)
		if c.payload, err = (proto.MarshalOptions{}).MarshalAppend(c.payload, part); err != nil {
			return commit{}, err
		}
	}
	if len(c.payload) > MaxCommitSize {
		return commit{}, fmt.Errorf("%w: a commit of %d bytes, and the limit is %d", ErrTooLarge, len(c.payload), MaxCommitSize)
	}
	return c, nil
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
	for _, record := range m.GetRecords() {
		if change := decodeRecord(record); change != nil {
			change.apply(l)
		}
	}
	return nil
}

// startSegment returns a framer that holds the start of a segment: its header, and a snapshot of l.
func startSegment(l *ledger) (*framer, error) {
	var (
		f       = newFramer()
		e       encoder
		payload []byte
		err     error
	)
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
	live, tasks := &logpb.Snapshot{Live: make([]*logpb.Container, 1)}, &logpb.Snapshot{Tasks: make([]*logpb.Task, 1)}
	for _, c := range l.live {
		live.Live[0] = e.encodeContainer(*c)
		add(live)
	}
	for name, entry := range l.tasks {
		tasks.Tasks[0] = e.encodeTask(entry.task(name))
		add(tasks)
	}
	for _, g := range l.groups {
		add(&logpb.Snapshot{Groups: []*logpb.Group{e.encodeGroup(g)}})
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
