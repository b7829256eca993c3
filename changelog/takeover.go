package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// listings is how often a log's directory is listed before it is believed to hold no epoch, or two. A local
// listing that races with a rename may show either.
const listings = 3

// claim renames the log's epoch to a new one of ours. From then on no earlier writer can create or
// delete a segment. After a rename that fails, with or without effect, a retry just renames again.
func (w *writer) claim(ctx context.Context, attempt int) error {
	current, err := w.currentEpoch(ctx)
	if err != nil {
		return err
	}
	if current.attempt > attempt {
		return errLaterAttempt(current.attempt, attempt)
	}
	next := epoch{attempt: attempt, writer: current.writer + 1, tag: rand.Uint64()}
	if err := w.store.Rename(ctx, w.root.Join(current.String()).Path, w.root.Join(next.String()).Path); err != nil {
		return err
	}
	w.epoch = next
	return nil
}

func (w *writer) currentEpoch(ctx context.Context) (epoch, error) {
	info, err := w.store.Stat(ctx, w.root.Path)
	var epochs []epoch
	for i := 0; i < listings && err == nil && info.Dir && len(epochs) != 1; i++ {
		var names []string
		names, err = w.store.List(ctx, w.root.Path)
		epochs = epochsIn(names)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return epoch{}, err
	case len(epochs) == 0:
		return epoch{}, errNoLog
	case len(epochs) > 1:
		return epoch{}, fmt.Errorf("%w: it has more than one epoch: %v", ErrCorrupt, epochs)
	}
	return epochs[0], nil
}

// recover takes the segments from their writers, and only then reads them, so that it sees every commit
// that any of them will ever acknowledge.
func (w *writer) recover(ctx context.Context) (*ledger, error) {
	names, err := w.store.List(ctx, w.dir().Path)
	if err != nil {
		return nil, fencedIfGone(err)
	}
	segments := segmentsIn(names)
	for _, id := range segments {
		if err := w.store.Seize(ctx, w.file(id).Path); err != nil {
			return nil, err
		}
	}
	// A segment whose snapshot is torn was never acknowledged, and its predecessor is still there.
	for i, id := range slices.Backward(segments) {
		if id.writer >= w.epoch.writer { // it would outrank the segments that we write
			return nil, fmt.Errorf("%s: %w: the segment is newer than its epoch", w.file(id), ErrCorrupt)
		}
		state, err := w.read(ctx, id)
		if err == nil {
			w.kept = slices.Clip(segments[:i+1])
			w.discard(segments[i+1:]...)
		}
		if !errors.Is(err, errEnd) {
			return state, err
		}
	}
	return nil, w.errNoSnapshot(segments)
}

func (w *writer) errNoSnapshot(segments []segmentID) error {
	return fmt.Errorf("%s: %w: no segment has a whole snapshot, among %v", w.dir(), ErrCorrupt, segments)
}

// read returns the state in a segment, or errEnd if it has no whole snapshot.
func (w *writer) read(ctx context.Context, id segmentID) (*ledger, error) {
	file := w.file(id)
	info, err := w.store.Stat(ctx, file.Path)
	switch {
	case err != nil:
		return nil, err
	case info.Size == 0 && id == segmentID{}:
		return newLedger(), nil
	case info.Size == 0: // never synced; its block may be on no datanode
		return nil, errEnd
	}
	return readSegment(func(read func(io.Reader) error) error {
		var damage error
		err := w.store.Scan(ctx, file.Path, func(r io.Reader) error {
			err := read(r)
			if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrVersion) {
				damage, err = fmt.Errorf("%s: %w", file, err), nil
			}
			return err
		})
		return cmp.Or(err, damage)
	}, w.garbage)
}

// fencedIfGone interprets the error of an operation that needs only our epoch's directory.
func fencedIfGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errTaken
	}
	return err
}

// dir returns the directory of our epoch.
func (w *writer) dir() store.Location { return w.root.Join(w.epoch.String()) }

func (w *writer) file(id segmentID) store.Location { return w.dir().Join(id.String()) }
