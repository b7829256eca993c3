package changelog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
)

const (
	// defaultGrowth is how many bytes of commits follow a snapshot at least. As many as the snapshot has may
	// follow too, so writing snapshots costs no more than writing commits.
	defaultGrowth = 4 << 20

	// fastGrowthFactor is how many times its size may follow a snapshot while the state grows fast, as
	// the next snapshot would then drop little.
	fastGrowthFactor = 3

	// minShrinkage is how many bytes the state must lose before that alone is worth a new snapshot.
	minShrinkage = 8 << 20
)

// A journal is the fenced append under a Log, which each kind of storage gives in its own way. One goroutine uses it.
type journal interface {
	// takeOver makes it the log's only writer, and returns the state that it found. That state stands from then on,
	// even where it holds commits that were never acknowledged.
	takeOver(ctx context.Context, attempt int) (*ledger, error)
	// peek returns the state without becoming a writer, in place of all other calls.
	peek(ctx context.Context) (*ledger, error)
	// write makes commits durable, after those that led to state. It fails if the log has another writer.
	write(ctx context.Context, state *ledger, commits []*commit) error
	// compact follows each write, and writes a snapshot if one is due.
	compact(ctx context.Context, state *ledger) error
	// prune deletes what is no longer needed, if it can.
	prune(ctx context.Context)
	// close frees it. Nothing that was committed depends on that.
	close(ctx context.Context)
}

func newJournal(s store.Store, root store.Location, logger *zap.Logger, l limits) (journal, error) {
	switch s := s.(type) {
	case store.FileSystem:
		return &writer{limits: l, store: s, root: root, logger: logger}, nil
	case *store.Objects:
		return &objectWriter{limits: l, store: s, root: root, logger: logger}, nil
	}
	return nil, errors.ErrUnsupported
}

// limits are what every journal keeps to.
type limits struct {
	timeout time.Duration // the longest outage
	growth  int64         // see defaultGrowth
}

// retry repeats an operation until it succeeds, fails for good, or has taken the longest outage.
func (l limits) retry(ctx context.Context, op func(context.Context) error) error {
	bounded, cancel := context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("%w for %v", ErrUnavailable, l.timeout))
	defer cancel()
	// The context is the only bound, so that the error has its cause.
	return store.Retry(bounded, math.MaxInt64, isTransient, func() error { return op(bounded) })
}

// roomAfter returns how many bytes of commits may follow a new snapshot, given its size and that of the one before.
func (l limits) roomAfter(previous, snapshot int64) int64 {
	if previous > 0 && snapshot > previous*3/2 {
		snapshot *= fastGrowthFactor
	}
	return max(l.growth, snapshot)
}

// hasShrunk reports whether a state of this size is far below its peak since the last snapshot. A reader
// needs memory for the peak.
func hasShrunk(peak, size int64) bool { return peak > size+size/3+minShrinkage }

// framedSize returns how many bytes the frames of commits take.
func framedSize(commits []*commit) (size int64) {
	for _, c := range commits {
		size += int64(headerSize + c.payload.size())
	}
	return size
}
