package changelog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/storage/store"
)

const (
	// Commits are fetched in rounds of prefetched, side by side. One larger than prefetchedSize is streamed in its turn.
	prefetched     = 4 * store.ObjectRequests
	prefetchedSize = 128 << 10
)

func (w *objectWriter) takeOver(ctx context.Context, attempt int) (state *ledger, err error) {
	steps := []func(context.Context) error{
		func(ctx context.Context) (err error) {
			w.id, err = readRoot(ctx, w.store, w.root)
			return err
		},
		func(ctx context.Context) error { return w.beginEpoch(ctx, attempt) },
		w.endOtherEpochs,
		func(ctx context.Context) (err error) {
			state, err = w.recover(ctx)
			return err
		},
	}
	for _, step := range steps {
		if err := w.retry(ctx, step); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (w *objectWriter) list(ctx context.Context) (inventory, error) {
	infos, err := w.store.ReadDir(ctx, w.object().Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return inventoryOf(infos), err
}

// beginEpoch creates an epoch that is greater than any that it sees. Each try has a name of its own, so that a
// request which was given up cannot bring ours back after a successor has deleted it.
func (w *objectWriter) beginEpoch(ctx context.Context, attempt int) error {
	found, err := w.list(ctx)
	if err != nil {
		return err
	}
	writer := w.epoch.writer
	for _, e := range found.epochs {
		if e.attempt > attempt {
			return errLaterAttempt(e.attempt, attempt)
		}
		writer = max(writer, e.writer)
	}
	w.epoch = epoch{attempt: attempt, writer: writer + 1, tag: rand.Uint64()}
	return w.store.Claim(ctx, w.object(w.epoch.String()).Path, nil)
}

// endOtherEpochs deletes the lesser epochs, unless there is a greater one. Of two writers that open the log at
// once, at least one sees the other here. Afterwards no earlier writer acknowledges a new commit.
func (w *objectWriter) endOtherEpochs(ctx context.Context) error {
	found, err := w.list(ctx)
	if err != nil {
		return err
	}
	var lesser []string
	for _, e := range found.epochs {
		switch order := e.compare(w.epoch); {
		case order > 0:
			store.Discard(ctx, w.store, w.object(w.epoch.String()).Path)
			return w.fenced(ctx)
		case order < 0:
			lesser = append(lesser, w.object(e.String()).Path)
		}
	}
	return w.store.Delete(ctx, lesser...)
}

// recover takes the next number with an empty commit, and only then reads the state. A commit that an earlier
// writer still has under way either comes before ours, and is read, or collides with it.
func (w *objectWriter) recover(ctx context.Context) (*ledger, error) {
	found, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	// If we have a successor already, the number after the last could be the one that it needs.
	if err := w.checkEpoch(ctx); err != nil {
		return nil, err
	}
	if _, ok := found.commits[found.base()]; !ok {
		return nil, w.explainMissing(ctx, found, fmt.Errorf("%s: %w", w.commit(found.base()), fs.ErrNotExist))
	}
	w.last = found.last + 1
	if err := w.store.Claim(ctx, w.commit(w.last).Path, encodeObject(w.last, w.epoch.tag, nil)); err != nil {
		return nil, err
	}
	state, err := w.replay(ctx, found)
	if errors.Is(err, fs.ErrNotExist) {
		err = w.explainMissing(ctx, found, err)
	}
	if err != nil {
		return nil, err
	}
	return state, w.checkEpoch(ctx)
}

// explainMissing interprets the absence of an object that the state needs. That is no damage if the log has been
// taken or deleted, or if an earlier writer has completed a snapshot since the listing.
func (w *objectWriter) explainMissing(ctx context.Context, found inventory, absence error) error {
	now, err := w.list(ctx)
	if err != nil {
		return err
	}
	if err := w.checkEpoch(ctx); err != nil {
		return err
	}
	switch id, err := readRoot(ctx, w.store, w.root); {
	case errors.Is(err, ErrNotFound), err == nil && id != w.id:
		return w.fenced(ctx)
	case err != nil:
		return err
	case now.base() != found.base():
		return absence
	}
	return fmt.Errorf("%w: %s", ErrCorrupt, absence.Error())
}

// replay returns the state after the last of the commits that were found. Its error matches [fs.ErrNotExist] if
// one of them is gone, or may have been.
func (w *objectWriter) replay(ctx context.Context, found inventory) (*ledger, error) {
	state, garbage, base := newLedger(), newCollector(), found.base()
	var size int64
	if base > 0 {
		err := scanObject(ctx, w.store, w.object(fmt.Sprintf(snapshotFormat, base)), base, func(r *objectReader) error {
			defer func() { size = r.frames.offset }()
			return r.replaySnapshot(state, garbage)
		})
		if err != nil {
			return nil, err
		}
	}
	// Commits that outweigh their snapshot are not replayed twice: our first brings a new one.
	w.room, w.snapshot, w.peak = size, size, state.size
	apply := func(r *objectReader) error {
		err := r.replayCommits(state, garbage)
		w.room, w.peak = w.room-w.cost(r.frames.offset), max(w.peak, state.size)
		return err
	}
	for first := base + 1; first <= found.last; first += prefetched {
		round, err := w.prefetch(ctx, found, first)
		if err != nil {
			return nil, err
		}
		for i, data := range round {
			number := first + uint64(i)
			if data == nil {
				err = scanObject(ctx, w.store, w.commit(number), number, apply)
			} else {
				err = parseObject(bytes.NewReader(data), w.commit(number), number, apply)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return state, w.checkBase(ctx, base)
}

// checkBase fails if a snapshot has followed that of base. The commits below it may then have been deleted, and
// what was read in the place of one may be a fenced writer's, which has created that number again.
func (w *objectWriter) checkBase(ctx context.Context, base uint64) error {
	now, err := w.list(ctx)
	if err == nil && now.base() != base {
		return fmt.Errorf("it was compacted while it was being read: %w", fs.ErrNotExist)
	}
	return err
}

// prefetch returns the next round of commits, with nil for each that is to be streamed.
func (w *objectWriter) prefetch(ctx context.Context, found inventory, first uint64) ([][]byte, error) {
	round := make([][]byte, min(prefetched, found.last-first+1))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.ObjectRequests)
	for i := range round {
		number := first + uint64(i)
		if size, listed := found.commits[number]; listed && size <= prefetchedSize {
			group.Go(func() (err error) {
				round[i], err = w.store.Read(ctx, w.commit(number).Path)
				return err
			})
		}
	}
	return round, group.Wait()
}

// scanObject streams an object to use.
func scanObject(ctx context.Context, s *store.Objects, object store.Location, number uint64, use func(*objectReader) error) error {
	return s.Scan(ctx, object.Path, func(file io.Reader) error { return parseObject(file, object, number, use) })
}

func parseObject(file io.Reader, object store.Location, number uint64, use func(*objectReader) error) error {
	r, err := readObject(file, number)
	if err == nil {
		err = use(r)
	}
	if errors.Is(err, ErrCorrupt) || errors.Is(err, ErrVersion) {
		return fmt.Errorf("%s: %w", object, err)
	}
	return err
}
