package changelog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/internal/test/effort"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestReopen(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		for i, commit := range history() {
			l := p.open(i, nil)
			wantState(t, l.State(), stateAfter(history()[:i]))
			check(t, l.Commit(t.Context(), commit...))
			wantState(t, l.State(), stateAfter(history()[:i+1]))
			check(t, l.Close())
		}
		l := p.open(len(history()), nil)
		if live := l.Live(); len(live) != 2 || live[0].ID != containerID(2) || live[1].ID != containerID(3) {
			t.Errorf("live: %v", live)
		}
		if value, ok := l.Get("k"); !ok || string(value) != "two" {
			t.Errorf("k is %q, %v", value, ok)
		}
		if _, ok := l.Get("gone"); ok {
			t.Error("a deleted key is there")
		}
	})
}

func TestStateSharesNothingWithCallers(t *testing.T) {
	l, value := inMemory(t).create().open(1, nil), []byte("v")
	c, members := container(1, "a"), []string{"a"}
	check(t, l.Commit(t.Context(), &Put{"k", value}, ContainerAdded{c}, GroupChanged{Group{Name: "g", Members: members}}))
	value[0], members[0], c.Resource.Custom[records.GPU] = 'x', "x", 9
	if s := l.State(); s.Groups["g"].Members[0] != "a" || s.Live[c.ID].Resource.Custom[records.GPU] != 1 {
		t.Errorf("the state has changed: %+v", s)
	}
	got, _ := l.Get("k")
	got[0] = 'y'
	clear(l.State().Values)
	if got, _ := l.Get("k"); string(got) != "v" {
		t.Errorf("k is %q", got)
	}
}

func TestWrongPlace(t *testing.T) {
	onBoth(t, func(t *testing.T, p *place) {
		ctx := t.Context()
		opening := func(dir string, o Options) error {
			_, err := Open(ctx, p.files(nil), dir, o)
			return err
		}
		check(t, p.files(nil).WriteFile(ctx, p.dir+"/other/file", nil))
		check(t, p.files(nil).MkdirAll(ctx, p.dir+"/two/epoch-1-1-a"))
		check(t, p.files(nil).MkdirAll(ctx, p.dir+"/two/epoch-2-2-b"))
		check(t, p.files(nil).MkdirAll(ctx, p.dir+"/emptied/epoch-1-1-a"))
		for _, test := range []struct {
			err, want error
			says      string
		}{
			{Create(ctx, p.files(nil), p.dir), fs.ErrExist, p.dir},
			{Create(ctx, p.files(nil), "s3a://bucket/log"), errors.ErrUnsupported, "s3a://bucket/log"},
			{opening("gs://bucket/log", Options{}), errors.ErrUnsupported, "gs://bucket/log"},
			{opening(p.dir+"/none", Options{}), ErrNotFound, "/none"},
			{opening(p.dir+"/other", Options{}), ErrNotFound, "/other"},
			{opening(p.dir+"/other/file", Options{}), ErrNotFound, "/other/file"},
			{opening(p.dir+"/two", Options{Attempt: 3}), ErrCorrupt, "epoch-2-2-b"},
			{opening(p.dir+"/emptied", Options{Attempt: 3}), ErrCorrupt, "no segment"},
		} {
			if !errors.Is(test.err, test.want) || !strings.Contains(test.err.Error(), test.says) {
				t.Errorf("got %v, want %v and %q", test.err, test.want, test.says)
			}
		}
		if err := Create(ctx, p.files(nil), p.dir+"/other"); err == nil || !strings.Contains(err.Error(), `holds "file"`) {
			t.Errorf("a directory with a file in it gave %v", err)
		}
		if opening(p.dir, Options{Attempt: -1}) == nil || Create(ctx, nil, p.dir) == nil {
			t.Error("bad arguments were accepted")
		}
	})
}

func TestLimits(t *testing.T) {
	l := inMemory(t).create().open(1, nil)
	name, value := strings.Repeat("n", MaxNameLen), make([]byte, MaxValueLen)
	for i, commit := range [][]Record{
		{Put{name + "n", nil}},
		{Put{"k", append(value, 0)}},
		{ContainerAdded{Container{Task: name + "n"}}},
		{GroupChanged{Group{Members: []string{name + "n"}}}},
		slices.Repeat([]Record{Put{"k", value}}, MaxCommitSize/MaxValueLen),
	} {
		if err := l.Commit(t.Context(), append(commit, Put{Key: "small"})...); !errors.Is(err, ErrTooLarge) {
			t.Errorf("commit %d: %v", i, err)
		}
	}
	if l.Commit(t.Context(), nil) == nil || l.Commit(t.Context(), (*Put)(nil)) == nil {
		t.Error("a nil record was accepted")
	}
	check(t, l.Commit(t.Context(), Put{name, value}))
	if n := len(l.State().Values); n != 1 {
		t.Errorf("%d keys, want 1", n)
	}
}

// A gate is a hook that counts the operations of one kind, and holds them while it is shut.
type gate struct {
	kind storetest.Kind
	shut atomic.Bool
	seen atomic.Int64
	pass chan struct{}
}

func newGate(kind storetest.Kind) *gate { return &gate{kind: kind, pass: make(chan struct{})} }

func (g *gate) hook(ctx context.Context, op storetest.Op, do func() error) error {
	if op.Kind == g.kind && g.shut.Load() {
		g.seen.Add(1)
		select {
		case <-g.pass:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return do()
}

func TestGroupCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, syncs := inMemory(t).create(), newGate(storetest.Sync)
		l := p.open(1, syncs.hook)
		syncs.shut.Store(true)
		var callers sync.WaitGroup
		for i := range 1000 {
			callers.Go(func() {
				if err := l.Commit(t.Context(), Put{"last", fmt.Append(nil, i)}, Put{Key: fmt.Sprint(i)}); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		if len(l.State().Values) != 0 {
			t.Error("a commit shows before it is durable")
		}
		close(syncs.pass)
		callers.Wait()

		values := p.open(2, nil).State().Values
		if n := syncs.seen.Load(); n != 2 || len(values) != 1001 || string(values["last"]) != "999" {
			t.Errorf("%d syncs for %d keys, the last from call %s", n, len(values), values["last"])
		}
	})
}

func TestCommitOutlivesItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		syncs := newGate(storetest.Sync)
		l := inMemory(t).create().open(1, syncs.hook)
		syncs.shut.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), 1)
		defer cancel()
		for _, key := range []string{"in flight", "never begun"} {
			if err := l.Commit(ctx, Put{Key: key}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}
		close(syncs.pass)
		check(t, l.Commit(t.Context()))
		wantState(t, l.State(), stateAfter([][]Record{{Put{Key: "in flight"}}}))
	})
}

func TestCloseEndsCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		syncs := newGate(storetest.Sync)
		l := inMemory(t).create().open(1, syncs.hook)
		syncs.shut.Store(true)
		results := make(chan error, 3)
		for range 2 { // one is being written, and one waits
			go func() { results <- l.Commit(t.Context()) }()
			synctest.Wait()
		}
		check(t, errors.Join(l.Close(), l.Close()))
		results <- l.Commit(t.Context())
		for range 3 {
			if err := <-results; !errors.Is(err, rpc.ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
	})
}

// A NameNode counts each unfinished block against its datanodes' space, and so would soon find none with room.
func TestEverySegmentIsCompleted(t *testing.T) {
	ops := map[storetest.Kind]int{}
	l := inMemory(t).create().open(1, func(_ context.Context, op storetest.Op, do func() error) error {
		ops[op.Kind]++
		return do()
	})
	const values = 16
	for n := range values { // segments fill up
		check(t, l.Commit(t.Context(), Put{fmt.Sprint(n), make([]byte, 900_000)}))
	}
	for n := range values { // and the state shrinks
		check(t, l.Commit(t.Context(), Delete{fmt.Sprint(n)}))
	}
	check(t, l.Close())
	if created, closed := ops[storetest.Create], ops[storetest.Close]; created < 3 || closed != created {
		t.Errorf("%d of %d segments were closed", closed, created)
	}
}

// With 100,000 tasks, compaction must cost a constant factor, and end with a log that is small again.
func TestCompaction(t *testing.T) {
	const perCommit = 1000
	tasks := effort.Pick(20_000, 100_000)
	p := inMemory(t).create()
	written := 0 // the size of the segments that have been deleted
	l := p.open(1, func(_ context.Context, op storetest.Op, do func() error) error {
		if op.Kind == storetest.RemoveAll {
			info, _ := p.disk.Stat(t.Context(), op.Path)
			written += int(info.Size)
		}
		return do()
	})
	committed := 0
	each := func(l *Log, record func(n int) Record) {
		for first := 0; first < tasks; first += perCommit {
			commit := make([]Record, perCommit)
			for i := range commit {
				commit[i] = record(first + i)
			}
			encoded, err := encodeCommit(commit)
			check(t, errors.Join(err, l.Commit(t.Context(), commit...)))
			committed += encoded.payload.size()
		}
	}
	each(l, func(n int) Record { return TaskEnded{Name: fmt.Sprint("task-", n), Outcome: Succeeded} })
	check(t, l.Close())
	if written == 0 || written > 6*committed {
		t.Errorf("wrote %d bytes for %d of commits", written, committed)
	}

	l = p.open(2, nil)
	if got := l.State().Tasks; len(got) != tasks || got[fmt.Sprint("task-", tasks-1)].Outcome != Succeeded {
		t.Fatalf("%d tasks came back", len(got))
	}
	each(l, func(n int) Record { return TaskForgotten{fmt.Sprint("task-", n)} })
	for range 10 {
		check(t, l.Commit(t.Context(), Put{"k", make([]byte, 200_000)}, Delete{"k"}))
	}
	check(t, l.Close())
	for name, data := range p.disk.Files() {
		if len(data) > 250_000 {
			t.Errorf("%s has %d bytes for an empty state", name, len(data))
		}
	}
}

func TestRoomAfterASnapshot(t *testing.T) {
	for _, c := range []struct{ before, size, want int64 }{
		{before: 0, size: 1000, want: 1000}, // a writer's first
		{before: 1000, size: 1500, want: 1500},
		{before: 1000, size: 1600, want: 4800},
		{before: 1000, size: 10, want: 100},
		{before: 10, size: 30, want: 100},
	} {
		if got := (limits{growth: 100}).roomAfter(c.before, c.size); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestList(t *testing.T) {
	l := inMemory(t).create().open(1, nil)
	check(t, l.Commit(t.Context(), Put{"b/2", []byte("two")}, Put{"a", nil}, Put{"b/1", []byte("one")}, Put{"b/3", nil}, Delete{"b/3"}))
	var got []string
	for key, value := range l.List("b/") {
		got = append(got, key+"="+string(value))
		clear(value)
		check(t, l.Commit(t.Context(), Put{"b/4", nil}))
	}
	if value, _ := l.Get("b/1"); strings.Join(got, " ") != "b/1=one b/2=two" || string(value) != "one" {
		t.Errorf("listed %q, and then got %q", got, value)
	}
}
