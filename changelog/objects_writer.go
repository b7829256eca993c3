package changelog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
)

const (
	// maxObjectSize is where a batch goes on in another object. A single commit may be larger.
	maxObjectSize = 8 << 20

	// objectsPerGrowth is how many objects, however small, use up [limits.growth]. Each costs a reader a request.
	objectsPerGrowth = 256
)

// An objectWriter is the journal of a log in an object store.
//
// Two things fence it. Its next commit collides with the empty one with which a successor begins. And it
// acknowledges a commit only if its epoch is still there afterwards. That holds when the collision does not, as the
// successor has deleted the number in a compaction: it deletes the epoch before anything else.
type objectWriter struct {
	limits
	store  *store.Objects
	root   store.Location
	logger *zap.Logger

	id       uint64
	epoch    epoch
	last     uint64 // the number of its last commit
	snapshot int64  // the size of the last snapshot, in bytes
	room     int64  // for commits before the next snapshot, in bytes
	peak     int64  // the largest size that the state has had since the last snapshot

	pruneDue  bool
	pruneWake chan struct{} // nil until the first call of prune
	pruneStop context.CancelFunc
	pruning   sync.WaitGroup
}

// object returns the place of one of the log's objects, or with no name that of them all.
func (w *objectWriter) object(name ...string) store.Location {
	return w.root.Join(fmt.Sprintf(bodyFormat, w.id)).Join(name...)
}

func (w *objectWriter) commit(number uint64) store.Location {
	return w.object(fmt.Sprintf(commitFormat, number))
}

// cost returns how much room an object of a size takes.
func (w *objectWriter) cost(size int64) int64 { return max(size, w.growth/objectsPerGrowth) }

func (w *objectWriter) write(ctx context.Context, _ *ledger, commits []*commit) error {
	for len(commits) > 0 {
		n, size := 1, framedSize(commits[:1])
		for ; n < len(commits); n++ {
			if size += framedSize(commits[n : n+1]); size > maxObjectSize {
				break
			}
		}
		data := encodeObject(w.last+1, w.epoch.tag, commits[:n])
		if err := w.retry(ctx, func(ctx context.Context) error { return w.create(ctx, w.last+1, data) }); err != nil {
			return err
		}
		// Another object may follow only one that is known to be a part of the log.
		if err := w.retry(ctx, w.checkEpoch); err != nil {
			return err
		}
		w.last, w.room, commits = w.last+1, w.room-w.cost(int64(len(data))), commits[n:]
	}
	return nil
}

// create makes a commit's object. One that is there already is ours if the reply to an earlier try was lost.
func (w *objectWriter) create(ctx context.Context, number uint64, data []byte) error {
	err := w.store.Claim(ctx, w.commit(number).Path, data)
	if errors.Is(err, fs.ErrExist) {
		err = scanObject(ctx, w.store, w.commit(number), number, func(r *objectReader) error {
			if r.Tag != w.epoch.tag {
				return errTaken
			}
			return nil
		})
	}
	if errors.Is(err, fs.ErrNotExist) { // a successor has deleted the object, or somebody the bucket
		if err := w.checkEpoch(ctx); err != nil {
			return err
		}
	}
	return err
}

// checkEpoch fails with [ErrFenced] if our epoch has been deleted.
func (w *objectWriter) checkEpoch(ctx context.Context) error {
	there, err := w.store.Exists(ctx, w.object(w.epoch.String()).Path)
	if err == nil && !there {
		return w.fenced(ctx)
	}
	return err
}

// fenced returns the error of a writer that has lost the log. If that is because the log has been deleted, it first
// removes what it has written since. Else the successor does.
func (w *objectWriter) fenced(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if id, err := readRoot(ctx, w.store, w.root); errors.Is(err, ErrNotFound) || err == nil && id != w.id {
		_ = w.store.RemoveAll(ctx, w.object().Path)
	}
	return errTaken
}

// compact writes a snapshot if the commits since the last have used up their room, or if the state has shrunk.
func (w *objectWriter) compact(ctx context.Context, state *ledger) error {
	if w.peak = max(w.peak, state.size); w.room > 0 && !hasShrunk(w.peak, state.size) {
		return nil
	}
	if err := w.retry(ctx, func(ctx context.Context) error { return w.writeSnapshot(ctx, state) }); err != nil {
		return err
	}
	size := state.snapshotSize()
	w.room, w.snapshot, w.peak, w.pruneDue = w.roomAfter(w.snapshot, size), size, state.size, true
	return nil
}

// writeSnapshot needs no fence: the state after an acknowledged commit is the same whoever writes it, and whenever.
func (w *objectWriter) writeSnapshot(ctx context.Context, state *ledger) error {
	content, sink := io.Pipe()
	var encoding sync.WaitGroup
	defer encoding.Wait()
	defer content.Close()
	encoding.Go(func() {
		frames := beginObject(sink, origin{Number: w.last, Tag: w.epoch.tag})
		err := state.writeSnapshot(frames, nil)
		if err == nil {
			err = frames.flush()
		}
		sink.CloseWithError(err)
	})
	return w.store.Put(ctx, w.object(fmt.Sprintf(snapshotFormat, w.last)).Path, content)
}

// prune has the objects that a snapshot has replaced deleted. That takes a request for each, so no commit waits for it.
func (w *objectWriter) prune(ctx context.Context) {
	if w.pruneWake == nil {
		ctx, w.pruneStop = context.WithCancel(context.WithoutCancel(ctx))
		w.pruneWake, w.pruneDue = make(chan struct{}, 1), true // an earlier writer may have left some
		w.pruning.Go(func() {
			for range w.pruneWake {
				if err := w.deleteObsolete(ctx); err != nil && ctx.Err() == nil {
					w.logger.Warn("cannot delete old objects of the change log; will try again after the next snapshot", zap.Error(err))
				}
			}
		})
	}
	if w.pruneDue {
		w.pruneDue = false
		select {
		case w.pruneWake <- struct{}{}:
		default:
		}
	}
}

// deleteObsolete deletes what is older than the newest snapshot, which is safe for any writer at any time. The commit
// of the snapshot's own number stays, so that the last commit is never deleted.
func (w *objectWriter) deleteObsolete(ctx context.Context) error {
	found, err := w.list(ctx)
	if err != nil {
		return err
	}
	var obsolete []string
	for number := range found.commits {
		if number < found.base() {
			obsolete = append(obsolete, w.commit(number).Path)
		}
	}
	for _, number := range found.snapshots {
		if number < found.base() {
			obsolete = append(obsolete, w.object(fmt.Sprintf(snapshotFormat, number)).Path)
		}
	}
	return w.store.Delete(ctx, obsolete...)
}

// close gives the deletions that are due a little time. The epoch stays, to keep earlier attempts out.
func (w *objectWriter) close(context.Context) {
	if w.pruneWake == nil {
		return
	}
	close(w.pruneWake)
	defer w.pruneStop()
	defer time.AfterFunc(cleanupTimeout, w.pruneStop).Stop()
	w.pruning.Wait()
}
