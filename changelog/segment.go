package changelog

import (
	"context"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// A segment is a file that is open for writing.
type segment struct {
	id     segmentID
	file   store.Writer
	frames *framer
	ctx    context.Context // of the write that is under way
	room   int64           // for further frames, in bytes
	peak   int64           // the largest size that the state has had in it
	synced bool            // it has been synced, and so stands for all earlier segments
}

// Write is for the segment's framer.
func (s *segment) Write(data []byte) (int, error) {
	if err := s.file.Write(s.ctx, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// append makes commits durable. In a new segment, a snapshot of state goes before them.
func (s *segment) append(ctx context.Context, state *ledger, commits []*commit, garbage *collector) error {
	s.ctx = ctx
	if !s.synced {
		if err := state.writeSnapshot(s.frames, garbage); err != nil {
			return err
		}
	}
	for _, c := range commits {
		if err := s.frames.add(c.payload...); err != nil {
			return err
		}
	}
	if err := s.frames.flush(); err != nil {
		return err
	}
	if err := s.file.Sync(ctx); err != nil {
		return err
	}
	s.synced = true
	return nil
}
