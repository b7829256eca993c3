package changelog

import (
	"context"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// A writer is the journal of a log on HDFS or a local disk.
//
// Each of its segments is open, kept or obsolete. Every acknowledged commit is in the open one if that
// has been synced, and else in the last that is kept.
type writer struct {
	limits
	store   store.FileSystem
	root    store.Location
	logger  *zap.Logger
	garbage *collector // nil once the log is open

	epoch    epoch
	created  int         // how many segments it has tried to create
	snapshot int64       // the size of the last snapshot that it wrote, in bytes
	open     *segment    // nil after a failure
	kept     []segmentID // needed until the open segment is synced; oldest first
	obsolete []segmentID // can be deleted at any time
	pruneDue bool        // there are obsolete segments that it has not yet tried to delete
}

// takeOver makes w the log's only writer, and returns the state that it found. That state is then in a
// segment of w's own, so it stands even where it holds commits that were never acknowledged.
func (w *writer) takeOver(ctx context.Context, attempt int) (state *ledger, err error) {
	w.garbage = newCollector()
	defer func() { w.garbage = nil }()
	if err := w.retry(ctx, func(ctx context.Context) error { return w.claim(ctx, attempt) }); err != nil {
		return nil, err
	}
	err = w.retry(ctx, func(ctx context.Context) (err error) {
		state, err = w.recover(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return state, w.write(ctx, state, nil)
}

// write makes commits durable, after those that led to state.
func (w *writer) write(ctx context.Context, state *ledger, commits []*commit) error {
	size := framedSize(commits)
	if w.open != nil && size > w.open.room {
		w.retire(ctx)
	}
	madeRoom := false // once is enough, and Hadoop 2 would begin its recovery of the file anew each time
	return w.retry(ctx, func(ctx context.Context) error {
		err := w.writeOnce(ctx, state, commits, size)
		if isFull(err) && !madeRoom {
			w.logger.Warn("no room for the change log; waiting for some", zap.Duration("limit", w.timeout), zap.Error(err))
			madeRoom = w.makeRoom(ctx) == nil
		}
		if err != nil {
			w.prune(ctx) // a partial segment must not hold space during the pause
		}
		return err
	})
}

func (w *writer) writeOnce(ctx context.Context, state *ledger, commits []*commit, size int64) error {
	if w.open == nil {
		if err := w.start(ctx, state, size); err != nil {
			return err
		}
	}
	if err := w.open.append(ctx, state, commits, w.garbage); err != nil {
		w.drop()
		return err
	}
	w.open.room -= size
	w.discard(w.kept...)
	w.kept = nil
	return nil
}

// compact starts a new segment if state, which the open one holds, has become much smaller than it was.
func (w *writer) compact(ctx context.Context, state *ledger) error {
	if w.open.peak = max(w.open.peak, state.size); !hasShrunk(w.open.peak, state.size) {
		return nil
	}
	w.retire(ctx)
	return w.write(ctx, state, nil)
}

// start opens a new segment, for a snapshot of state and at least size more bytes. That is both how
// the log is compacted and how it gets past a failed write.
func (w *writer) start(ctx context.Context, state *ledger, size int64) error {
	w.deleteObsolete(ctx)
	w.created++
	id, snapshot := segmentID{writer: w.epoch.writer, number: w.created}, state.snapshotSize()
	room := size + w.roomAfter(w.snapshot, snapshot)
	file, err := w.store.Create(ctx, w.file(id).Path, snapshot+room)
	if err != nil {
		w.discard(id) // it may exist all the same
		return fencedIfGone(err)
	}
	w.open, w.snapshot = &segment{id: id, file: file, room: room, peak: state.size}, snapshot
	w.open.frames = newFramer(w.open, fileFormat)
	return nil
}

// retire completes the open segment if it can, and gives it up. A NameNode counts a block that is never
// finished against its datanodes' space for up to 20 minutes, even once the file is deleted.
func (w *writer) retire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	_ = w.open.file.Close(ctx) // its commits are durable without that
	w.drop()
}

// drop gives up the open segment.
func (w *writer) drop() {
	w.open.file.Abort()
	if w.open.synced {
		w.kept = append(w.kept, w.open.id)
	} else {
		w.discard(w.open.id)
	}
	w.open = nil
}

// close completes the open segment and deletes the obsolete ones, if it can. All commits are durable
// without that, but a closed file holds no lease and stays readable when its datanodes restart.
func (w *writer) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if w.open != nil {
		_ = w.open.file.Close(ctx)
		w.open = nil
	}
	w.deleteObsolete(ctx)
}
