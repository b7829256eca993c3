package changelog

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/changelog/internal/logpb"
	"github.com/yarnam/yarnam/internal/storage/logsize"
)

// snapshotFrameSize is the size at which a snapshot goes on in another frame.
const snapshotFrameSize = 1 << 20

// snapshotParts yields a message for each entry of l, and then one that ends the snapshot. Encoded
// messages that are joined read as one. Each is valid until the next.
func (l *ledger) snapshotParts(yield func(*logpb.Snapshot) bool) {
	var e encoder
	part := &logpb.Snapshot{Live: make([]*logpb.Container, 1)}
	for _, c := range l.live {
		if part.Live[0] = e.encodeContainer(c.unpack()); !yield(part) {
			return
		}
	}
	part = &logpb.Snapshot{Tasks: make([]*logpb.Task, 1)}
	for name, entry := range l.tasks {
		if part.Tasks[0] = e.encodeTask(entry.task(name)); !yield(part) {
			return
		}
	}
	part = &logpb.Snapshot{Groups: make([]*logpb.Group, 1)}
	for _, g := range l.groups {
		if part.Groups[0] = e.encodeGroup(g); !yield(part) {
			return
		}
	}
	value := &logpb.Value{}
	part = &logpb.Snapshot{Values: []*logpb.Value{value}}
	for value.Key, value.Value = range l.values {
		if !yield(part) {
			return
		}
	}
	past := &logpb.PastTask{}
	part = &logpb.Snapshot{Past: []*logpb.PastTask{past}}
	for _, p := range slices.Concat(l.past.troubled.items, l.past.untroubled.items) {
		if past.Task, past.Forgotten = e.encodeTask(p.entry.task(p.name)), p.forgotten; !yield(part) {
			return
		}
	}
	yield(&logpb.Snapshot{Last: true, PastDropped: int64(l.past.dropped)})
}

// snapshotSize returns how many bytes a segment has at most, up to the end of a snapshot of l.
func (l *ledger) snapshotSize() (size int64) {
	for part := range l.snapshotParts {
		size += int64(proto.Size(part))
	}
	return size + headerSize*(2+size/snapshotFrameSize)
}

// writeSnapshot holds one frame at a time.
func (l *ledger) writeSnapshot(f *framer, garbage *collector) (err error) {
	var frame []byte
	for part := range l.snapshotParts {
		if frame, err = (proto.MarshalOptions{}).MarshalAppend(frame, part); err != nil {
			return err
		}
		if len(frame) >= snapshotFrameSize || part.GetLast() {
			if err := f.add(frame); err != nil {
				return err
			}
			garbage.step(len(frame), l.size)
			frame = frame[:0]
		}
	}
	return nil
}

// applySnapshot adds fields of a snapshot's payload to l, and reports whether they mark its last frame.
func (l *ledger) applySnapshot(fields []byte) (last bool, err error) {
	var part logpb.Snapshot
	if err := proto.Unmarshal(fields, &part); err != nil {
		return false, err
	}
	for _, m := range part.GetLive() {
		c := pack(decodeContainer(m))
		set(l, l.live, c.id, c, liveSize)
	}
	for _, m := range part.GetTasks() {
		l.restore(decodeTask(m))
	}
	for _, m := range part.GetGroups() {
		set(l, l.groups, m.GetName(), decodeGroup(m), groupSize)
	}
	for _, m := range part.GetValues() {
		set(l, l.values, m.GetKey(), m.GetValue(), logsize.Value)
	}
	for _, m := range part.GetPast() {
		t := decodeTask(m.GetTask())
		l.remember(t.Name, newEntry(t, pack(t.Last)), m.GetForgotten())
	}
	l.past.dropped += int(part.GetPastDropped())
	return part.GetLast(), nil
}
