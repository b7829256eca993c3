package changelog

import (
	"errors"
	"fmt"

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

// encodeCommit returns the payload of the frame that holds changes.
func encodeCommit(changes []Record) ([]byte, error) {
	commit := &logpb.Commit{Records: make([]*logpb.Record, len(changes))}
	for i, change := range changes {
		if change == nil {
			return nil, fmt.Errorf("record %d is nil", i)
		}
		commit.Records[i] = change.encode()
		if err := checkLimits(commit.Records[i]); err != nil {
			return nil, err
		}
	}
	payload, err := proto.Marshal(commit)
	if len(payload) > MaxCommitSize {
		return nil, fmt.Errorf("%w: a commit of %d bytes, and the limit is %d", ErrTooLarge, len(payload), MaxCommitSize)
	}
	return payload, err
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

// applyCommit changes s by the payload of a commit's frame.
func (s *State) applyCommit(payload []byte) error {
	var commit logpb.Commit
	if err := proto.Unmarshal(payload, &commit); err != nil {
		return err
	}
	for _, m := range commit.GetRecords() {
		if r := decodeRecord(m); r != nil {
			r.apply(s)
		}
	}
	return nil
}

// startSegment returns a framer that holds the start of a segment: its header, and a snapshot of s.
func startSegment(s State) (*framer, error) {
	var (
		f       = newFramer()
		payload []byte
		err     error
	)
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
	for _, c := range s.Live {
		add(&logpb.Snapshot{Live: []*logpb.Container{encodeContainer(c)}})
	}
	for _, t := range s.Tasks {
		add(&logpb.Snapshot{Tasks: []*logpb.Task{encodeTask(t)}})
	}
	for _, g := range s.Groups {
		add(&logpb.Snapshot{Groups: []*logpb.Group{encodeGroup(g)}})
	}
	for key, value := range s.Values {
		add(&logpb.Snapshot{Values: []*logpb.Value{{Key: key, Value: value}}})
	}
	add(&logpb.Snapshot{Last: true})
	return f, err
}

// applySnapshot adds the payload of a snapshot's frame to s, and reports whether it was the last.
func (s *State) applySnapshot(payload []byte) (last bool, err error) {
	var part logpb.Snapshot
	if err := proto.Unmarshal(payload, &part); err != nil {
		return false, err
	}
	for _, m := range part.GetLive() {
		c := decodeContainer(m)
		s.Live[c.ID] = c
	}
	for _, m := range part.GetTasks() {
		s.Tasks[m.GetName()] = decodeTask(m)
	}
	for _, m := range part.GetGroups() {
		s.Groups[m.GetName()] = decodeGroup(m)
	}
	for _, m := range part.GetValues() {
		s.Values[m.GetKey()] = m.GetValue()
	}
	return part.GetLast(), nil
}

// readSegment returns the state at a segment's last whole frame. It returns errEnd if the segment
// ends before its snapshot does.
func readSegment(data []byte) (State, error) {
	r, err := newFrameReader(data)
	if err != nil {
		return State{}, err
	}
	state, whole := newState(), false
	for {
		payload, err := r.read()
		switch {
		case errors.Is(err, errEnd) && whole:
			return state, nil
		case err != nil:
			return State{}, err
		case whole:
			err = state.applyCommit(payload)
		default:
			whole, err = state.applySnapshot(payload)
		}
		if err != nil {
			return State{}, r.damage(err.Error())
		}
	}
}
