package changelog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
)

// readings is how often ReadHistory starts over because a writer has moved the files under it.
const readings = 10

// ReadHistory returns the history in the directory of a log, or in a file from [Log.SaveHistory]. It changes
// nothing, so the log may have a writer. The history then has every commit that was acknowledged before the
// call. It reads a log's whole state, and fails as [Open] would for one that is missing or damaged.
func ReadHistory(ctx context.Context, files *dfs.FS, name string) (History, error) {
	s, root, err := locate(files, name)
	if err != nil {
		return History{}, err
	}
	var state *ledger
	for range readings {
		if state, err = peek(ctx, files, s, root); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return History{}, nameLog(root, err)
	}
	return state.history(), nil
}

// peek returns the state at root. Its error matches [fs.ErrNotExist] if a writer got in the way.
func peek(ctx context.Context, files *dfs.FS, s store.Store, root store.Location) (*ledger, error) {
	if info, err := s.Stat(ctx, root.Path); err == nil && !info.Dir {
		state, err := readSegment(func(read func(io.Reader) error) error { return s.Scan(ctx, root.Path, read) }, nil)
		if errors.Is(err, errEnd) {
			err = fmt.Errorf("%w: it ends early", ErrCorrupt)
		}
		return state, err
	}
	j, err := newJournal(s, root, (*store.Mounts)(files).Dialer().Logger(), limits{DefaultOutageLimit, defaultGrowth})
	if err != nil {
		return nil, err
	}
	return j.peek(ctx)
}

func (w *writer) peek(ctx context.Context) (_ *ledger, err error) {
	if w.epoch, err = w.currentEpoch(ctx); err != nil {
		return nil, err
	}
	names, err := w.store.List(ctx, w.dir().Path)
	if err != nil {
		return nil, err
	}
	segments := segmentsIn(names)
	for _, id := range slices.Backward(segments) {
		if state, err := w.read(ctx, id); !errors.Is(err, errEnd) {
			return state, err
		}
	}
	return nil, w.errNoSnapshot(segments)
}

func (w *objectWriter) peek(ctx context.Context) (_ *ledger, err error) {
	if w.id, err = readRoot(ctx, w.store, w.root); err != nil {
		return nil, err
	}
	found, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	missing, ok := found.gap()
	if !ok {
		return w.replay(ctx, found)
	}
	// A writer may have created or deleted it between two pages of the listing. Or the whole log is being deleted.
	now, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	id, err := readRoot(ctx, w.store, w.root)
	if err != nil {
		return nil, err
	}
	absence := fmt.Errorf("%s: %w", w.commit(missing), fs.ErrNotExist)
	if _, there := now.commits[missing]; there || now.base() != found.base() || id != w.id {
		return nil, absence
	}
	return nil, fmt.Errorf("%w: %s", ErrCorrupt, absence.Error())
}

// SaveHistory writes the history to a file, for [ReadHistory] to read once the log is gone. The file has none of
// the values and results. It works on a log that is closed too.
func (l *Log) SaveHistory(ctx context.Context, files *dfs.FS, name string) error {
	l.mu.Lock()
	kept := l.ledger.onlyHistory()
	l.mu.Unlock()

	file, err := files.Create(ctx, name)
	if err != nil {
		return fmt.Errorf("change log: save the history: %w", err)
	}
	defer file.Abort()
	frames := newFramer(file, fileFormat)
	if err := errors.Join(kept.writeSnapshot(frames, nil), frames.flush()); err != nil {
		return fmt.Errorf("change log: save the history: %w", err)
	}
	return file.Close()
}

// onlyHistory returns a ledger with the history of l, which l's later changes leave as it is.
func (l *ledger) onlyHistory() *ledger {
	kept := &ledger{tasks: make(map[string]*entry, len(l.tasks)), past: l.past}
	kept.past.troubled.items, kept.past.untroubled.items = slices.Clone(l.past.troubled.items), slices.Clone(l.past.untroubled.items)
	for name, e := range l.tasks {
		kept.tasks[name] = new(e.withoutResult())
	}
	return kept
}
