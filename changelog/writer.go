package changelog

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/yarnam/yarnam/internal/store"
)

const (
	// defaultGrowth is how many bytes of commits a segment takes at least. It also takes as many as
	// its snapshot has, so writing snapshots costs no more than writing commits.
	defaultGrowth = 4 << 20

	// headStart is how many times its snapshot's size a segment takes while the state grows fast, as
	// the next snapshot would then drop little.
	headStart = 3

	// tidyTimeout bounds the work that nothing depends on: closing and deleting segments.
	tidyTimeout = 5 * time.Second
)

// A writer owns the files of a log. One goroutine uses it.
type writer struct {
	store   store.Store
	root    store.Location
	timeout time.Duration
	growth  int

	epoch    epoch
	created  int         // how many segments it has tried to create
	snapshot int         // the size of the last snapshot that it wrote, in bytes
	open     *segment    // nil after a failure
	obsolete []segmentID // to delete once the open segment is synced
}

// A segment is a file that is open for writing.
type segment struct {
	id     segmentID
	file   store.Writer
	frames *framer
	room   int // for further frames, in bytes
}

// takeOver makes w the log's only writer, and returns the state that it found. That state is then in a
// segment of w's own, so it stands even where it holds commits that were never acknowledged.
func (w *writer) takeOver(ctx context.Context, attempt int) (state *ledger, err error) {
	if err := w.persist(ctx, func(ctx context.Context) error { return w.claim(ctx, attempt) }); err != nil {
		return nil, err
	}
	err = w.persist(ctx, func(ctx context.Context) (err error) {
		state, err = w.recover(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return state, w.write(ctx, state, nil)
}

// persist repeats an operation until it succeeds, fails for good, or has taken the longest outage.
func (w *writer) persist(ctx context.Context, try func(context.Context) error) error {
	bounded, cancel := context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("%w for %v", ErrUnavailable, w.timeout))
	defer cancel()
	// The context is the only bound, so that the error has its cause.
	return store.Retry(bounded, math.MaxInt64, isTransient, func() error { return try(bounded) })
}

// write makes commits durable, after those that led to state.
func (w *writer) write(ctx context.Context, state *ledger, commits []commit) error {
	size := 0
	for _, c := range commits {
		size += headerSize + len(c.payload)
	}
	if w.open != nil && size > w.open.room {
		w.drop()
	}
	return w.persist(ctx, func(ctx context.Context) error {
		if w.open == nil {
			if err := w.start(ctx, state, size); err != nil {
				return err
			}
		}
		err := w.open.append(ctx, commits)
		if err != nil {
			w.drop()
			return err
		}
		w.open.room -= size
		return nil
	})
}

// start opens a new segment, with a snapshot of state and room for at least size more bytes. That is
// both how the log is compacted and how it gets past a failed write.
func (w *writer) start(ctx context.Context, state *ledger, size int) error {
	frames, err := startSegment(state)
	if err != nil {
		return err
	}
	w.created++
	id := segmentID{writer: w.epoch.writer, number: w.created}
	room := size + w.roomAfter(len(frames.pending))
	file, err := w.store.Create(ctx, w.file(id).Path, int64(len(frames.pending)+room))
	if err != nil {
		w.obsolete = append(w.obsolete, id) // it may exist all the same
		return fencedIfGone(err)
	}
	w.open, w.snapshot = &segment{id: id, file: file, frames: frames, room: room}, len(frames.pending)
	return nil
}

// roomAfter returns how many bytes of commits may follow a new snapshot of the given size.
func (w *writer) roomAfter(snapshot int) int {
	if w.snapshot > 0 && snapshot > w.snapshot*3/2 {
		snapshot *= headStart
	}
	return max(w.growth, snapshot)
}

func (s *segment) append(ctx context.Context, commits []commit) error {
	for _, c := range commits {
		s.frames.add(c.payload)
	}
	if err := s.file.Write(ctx, s.frames.take()); err != nil {
		return err
	}
	return s.file.Sync(ctx)
}

// drop gives up the open segment.
func (w *writer) drop() {
	w.open.file.Abort()
	w.obsolete = append(w.obsolete, w.open.id)
	w.open = nil
}

// prune deletes the segments that the open one has replaced, which must have been synced. What it cannot
// delete is left to the next writer: an old segment does no harm.
func (w *writer) prune(ctx context.Context) {
	if len(w.obsolete) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	for _, id := range w.obsolete {
		_ = w.store.RemoveAll(ctx, w.file(id).Path)
	}
	w.obsolete = nil
}

// close completes the open segment if it can. All commits are durable without that, but a closed file
// holds no lease and stays readable when its datanodes restart.
func (w *writer) close(ctx context.Context) {
	if w.open == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	_ = w.open.file.Close(ctx)
	w.open = nil
}
