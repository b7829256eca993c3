package changelog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/internal/wire/sentinel"
	"github.com/yarnam/yarnam/rpc"
)

// DefaultOutageLimit is the default of [Options.OutageLimit]. It is a third of the 15 minutes after
// which, by default, the ResourceManager gives up on a silent AM. Older versions of Hadoop wait for 10.
const DefaultOutageLimit = 5 * time.Minute

// DefaultMaxStateSize is the default of [Options.MaxStateSize]. It suits an AM of 1024 MB, the default,
// and is room for 100,000 running tasks.
const DefaultMaxStateSize = 224 << 20

// Options configure [Open].
type Options struct {
	// Attempt is the number of the AM's attempt. Open fences out the writers of this and earlier
	// attempts, and fails with [ErrFenced] if a later attempt has opened the log.
	Attempt int

	// OutageLimit is the longest outage of the file system that the log waits out, before it fails with
	// [ErrUnavailable]. A full disk or quota is such an outage. The default is [DefaultOutageLimit].
	OutageLimit time.Duration

	// MaxStateSize limits [Log.Size]: see [Log.Commit]. A log that is larger still opens. Give the AM
	// four times as much memory. The default is [DefaultMaxStateSize]; math.MaxInt64 is no limit.
	MaxStateSize int64

	// History keeps earlier tries and forgotten tasks for [Log.History], in up to 8 MiB beside the state.
	History bool
	// NoForgotten has a task leave that history when it is forgotten, so that nothing grows with the number of such tasks.
	NoForgotten bool
}

// A Log is a change log that is open for writing. It is safe for concurrent use.
type Log struct {
	writer journal // belongs to run
	root   store.Location
	limit  int64 // of the state's size
	dialer *rpc.Dialer
	stop   context.CancelCauseFunc
	wake   chan struct{} // signals a new batch
	done   chan struct{} // closed when run has returned

	mu     sync.Mutex
	ledger *ledger // only run changes it, so run may read it without the lock
	next   *batch  // the commits that wait for the next write, if any
	err    error   // why the log is dead
}

// A batch is the commits that share one write and one sync.
type batch struct {
	commits []*commit
	done    chan struct{}
	err     error // set before done is closed
}

// Open takes over the log that [Create] made in dir. Once it has returned, no earlier writer can commit,
// even one that is still running, and the state holds every commit that any of them acknowledged. ctx
// governs only the opening. The caller must close the Log before files.
//
// Open takes at most twice [Log.Size] and 50 MB of memory. To that end it runs the garbage collector
// a few times if the log is large.
func Open(ctx context.Context, files *dfs.FS, dir string, options Options) (*Log, error) {
	return open(ctx, files, dir, options, defaultGrowth)
}

func open(ctx context.Context, files *dfs.FS, dir string, options Options, growth int64) (*Log, error) {
	if options.Attempt < 0 || options.OutageLimit < 0 || options.MaxStateSize < 0 {
		return nil, fmt.Errorf("change log: Attempt, OutageLimit and MaxStateSize must not be negative: %+v", options)
	}
	s, root, err := locate(files, dir)
	if err != nil {
		return nil, err
	}
	dialer := (*store.Mounts)(files).Dialer()
	w, err := newJournal(s, root, dialer.Logger().Named("changelog"), limits{cmp.Or(options.OutageLimit, DefaultOutageLimit), growth})
	if err != nil {
		return nil, nameLog(root, err)
	}
	state, err := w.takeOver(ctx, options.Attempt)
	if err != nil {
		w.close(ctx)
		return nil, nameLog(root, err)
	}
	if w.prune(ctx); !options.History {
		state.past = past{unwanted: true}
	} else if options.NoForgotten {
		state.past.shedForgotten()
	}

	life, stop := context.WithCancelCause(callback.Background(ctx))
	l := &Log{writer: w, root: root, stop: stop, wake: make(chan struct{}, 1), done: make(chan struct{}), ledger: state}
	l.dialer, l.limit = dialer, cmp.Or(options.MaxStateSize, DefaultMaxStateSize)
	go l.run(life)
	return l, nil
}

// Commit writes changes as one atomic unit, and returns once they are durable and show in the state.
// Commits take effect in the order of the calls, and concurrent ones share a sync. One without changes
// checks that the log is still ours.
//
// If ctx ends first, Commit returns its error, and the changes may still be written. Changes that are
// nil or too large ([ErrTooLarge]) are refused, and that does no harm. After any other error the log is
// dead: every later Commit returns that error, and the next writer may or may not find these changes.
//
// A commit is also too large if it grows the state past [Options.MaxStateSize] by a [Put], a
// [ContainerAdded] or a [GroupChanged]. One that holds none of those, or does not grow the state, is
// never refused for the state's size.
func (l *Log) Commit(ctx context.Context, changes ...Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	began := time.Now()
	size := 0
	c, err := encodeCommit(changes)
	if err = nameLog(l.root, err); err == nil {
		size = c.payload.size()
		err = l.commit(ctx, c)
	}
	l.dialer.Hooks().Commit(rpc.CommitInfo{Records: len(changes), Bytes: size, Duration: time.Since(began), Err: err})
	callback.Await(ctx, l.dialer)
	return err
}

func (l *Log) commit(ctx context.Context, c *commit) error {
	b, err := l.enqueue(c)
	if err != nil {
		return err
	}
	select {
	case <-b.done:
		return cmp.Or(b.err, nameLog(l.root, c.refusal))
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Log) enqueue(c *commit) (*batch, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return nil, l.err
	}
	if l.next == nil {
		l.next = &batch{done: make(chan struct{})}
		l.wake <- struct{}{} // has room: run takes one signal for each batch
	}
	l.next.commits = append(l.next.commits, c)
	return l.next, nil
}

// run writes batches until the log fails or is closed.
func (l *Log) run(ctx context.Context) {
	defer close(l.done)
	defer l.writer.close(ctx)
	for {
		select {
		case <-ctx.Done():
			l.fail(context.Cause(ctx), nil)
			return
		case <-l.wake:
		}
		l.mu.Lock()
		b := l.next
		l.next = nil
		l.mu.Unlock()

		if err := l.flush(ctx, b); err != nil {
			l.fail(err, b)
			return
		}
		// The commits are durable even if compact fails. They wait for it so that, if the log is closed right
		// after them, the next Open does not have to replay a much larger state.
		err := l.writer.compact(ctx, l.ledger)
		close(b.done)
		if err != nil {
			l.fail(err, nil)
			return
		}
		l.writer.prune(ctx)
	}
}

func (l *Log) flush(ctx context.Context, b *batch) error {
	commits := b.commits
	if l.limit < math.MaxInt64 {
		l.mu.Lock()
		commits = l.ledger.admit(commits, l.limit)
		l.mu.Unlock()
	}
	if len(commits) == 0 {
		return nil
	}
	if err := l.writer.write(ctx, l.ledger, commits); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range commits {
		l.ledger.apply(c.changes)
	}
	return nil
}

// fail ends the log, the batch that was being written, if any, and the one that waits.
func (l *Log) fail(err error, writing *batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// ErrTooLarge tells the caller that the log is still usable. Hide one that comes from a NameNode call.
	l.err = nameLog(l.root, sentinel.Except(err, ErrTooLarge))
	for _, b := range []*batch{writing, l.next} {
		if b != nil {
			b.err = l.err
			close(b.done)
		}
	}
	l.next = nil
}

// State returns a copy of what has been committed. Its cost grows with the state.
func (l *Log) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ledger.state()
}

// Size returns the size of the state, in bytes. It counts keys, values, names and texts by their
// length, and adds what an entry takes in an AM's memory besides: 256 bytes for each value, and 1 KiB
// for each task, group and live container.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ledger.size
}

// Live returns the containers that have been added and not removed, in the order of their ids.
func (l *Log) Live() []Container {
	l.mu.Lock()
	live := slices.Grow([]Container(nil), len(l.ledger.live))
	for _, c := range l.ledger.live {
		live = append(live, c.unpack())
	}
	l.mu.Unlock()
	slices.SortFunc(live, func(a, b Container) int { return a.ID.Compare(b.ID) })
	return live
}

// Get returns a copy of the committed value of one of the caller's keys, and whether there is one.
func (l *Log) Get(key string) ([]byte, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	value, ok := l.ledger.values[key]
	return bytes.Clone(value), ok
}

// List yields, in the order of their keys, a copy of each committed value whose key has the prefix. They
// are those of the moment at which the loop begins. Its cost grows with the number of all keys.
func (l *Log) List(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		found := map[string][]byte{}
		l.mu.Lock()
		for key, value := range l.ledger.values {
			if strings.HasPrefix(key, prefix) {
				found[key] = value
			}
		}
		l.mu.Unlock()
		for _, key := range slices.Sorted(maps.Keys(found)) {
			if !yield(key, bytes.Clone(found[key])) {
				return
			}
		}
	}
}

// Close ends the Log and leaves its files for the next writer. Commits that are under way, and later
// ones, fail with [rpc.ErrClosed]. The state stays readable. Close may be repeated, and always returns nil:
// nothing that was committed depends on it.
func (l *Log) Close() error {
	l.stop(rpc.ErrClosed)
	<-l.done
	l.dialer.AwaitHooks(context.Background())
	return nil
}
