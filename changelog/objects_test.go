package changelog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
)

const (
	objectDir     = "s3a://bucket/log"
	objectFixture = "../testdata/changelog/format-2"
	fixtureBody   = "log/log-00000000c0ffee00/"
)

// A bucketPlace is a place for a log in an object store whose listings take many pages.
type bucketPlace struct {
	*place
	bucket *storetest.Bucket
}

func inBucket(t testing.TB) bucketPlace {
	p := bucketPlace{newPlace(t, nil, objectDir), storetest.NewBucket()}
	p.bucket.PageSize = 3
	return p
}

func (p bucketPlace) files(hook storetest.Hook) *dfs.FS {
	files, err := dfs.New(storetest.BucketDialer(p.dialer, p.bucket, hook))
	check(p.t, err)
	return files
}

func (p bucketPlace) create() bucketPlace {
	check(p.t, Create(p.t.Context(), p.files(nil), p.dir))
	return p
}

// tryOpen opens the log with so little room that every other commit brings a snapshot.
func (p bucketPlace) tryOpen(attempt int, hook storetest.Hook) (*Log, error) {
	return open(p.t.Context(), p.files(hook), p.dir, Options{Attempt: attempt}, 200)
}

// write opens the log, commits the keys PREFIX0 up to the count, and closes it. It returns those that were acknowledged.
func (p bucketPlace) write(attempt int, hook storetest.Hook, prefix string, count int) (keys []string, _ error) {
	l, err := p.tryOpen(attempt, hook)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	for i := range count {
		key := fmt.Sprint(prefix, i)
		if err := l.Commit(p.t.Context(), Put{Key: key, Value: make([]byte, 40)}); err != nil {
			return keys, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (p bucketPlace) state(attempt int) State {
	p.t.Helper()
	l, err := p.tryOpen(attempt, nil)
	check(p.t, err)
	defer l.Close()
	return l.State()
}

func (p bucketPlace) keys(attempt int) []string {
	p.t.Helper()
	return slices.Sorted(maps.Keys(p.state(attempt).Values))
}

// atStep returns a hook that has the n-th request, from 1, go through special, and a way to tell if there was one.
func atStep(n int64, special func(do func() error) error) (hook storetest.Hook, reached func() bool) {
	var steps atomic.Int64
	return func(_ context.Context, _ storetest.Op, do func() error) error {
		if steps.Add(1) == n {
			return special(do)
		}
		return do()
	}, func() bool { return steps.Load() >= n }
}

// A writer stops at each of its requests in turn, from the first of Open on, just before the request or just after it.
// Meanwhile others take the log over, compact it, and one of them stays.
func TestObjectWriterPausedAtEveryRequest(t *testing.T) {
	for _, sent := range []bool{false, true} {
		for step, more := int64(1), true; more; step++ {
			synctest.Test(t, func(t *testing.T) {
				p := inBucket(t).create()
				want, err := p.write(1, nil, "a", 2)
				check(t, err)
				resume := make(chan struct{})
				hook, reached := atStep(step, func(do func() error) error {
					if sent {
						defer func() { <-resume }()
					} else {
						<-resume
					}
					return do()
				})
				var acknowledged []string
				ended := make(chan error, 1)
				go func() {
					var err error
					acknowledged, err = p.write(2, hook, "paused", 4)
					ended <- err
				}()
				synctest.Wait()
				more = reached()

				later, err := p.write(3, nil, "b", 6)
				check(t, err)
				live, err := p.tryOpen(4, nil)
				check(t, err)
				defer live.Close()
				inherited := slices.Sorted(maps.Keys(live.State().Values))
				close(resume)
				if err := <-ended; err != nil && !errors.Is(err, ErrFenced) {
					t.Fatalf("paused at request %d: %v", step, err)
				}
				check(t, live.Commit(t.Context(), Put{Key: "z"}))

				for _, key := range slices.Concat(want, acknowledged, later) {
					if !slices.Contains(inherited, key) {
						t.Fatalf("paused at request %d: %s was acknowledged, and the log has %v", step, key, inherited)
					}
				}
				if got := p.keys(5); !slices.Equal(got, append(inherited, "z")) {
					t.Fatalf("paused at request %d: the log had %v, and now has %v", step, inherited, got)
				}
			})
		}
	}
}

// Each request fails in turn: it is throttled, its reply is lost, or it arrives only after the log has moved on.
func TestObjectRequestsFailInTurn(t *testing.T) {
	for _, fault := range []string{"throttled", "lost", "late"} {
		for step, more := int64(1), true; more; step++ {
			synctest.Test(t, func(t *testing.T) {
				p, late := inBucket(t), func() error { return nil }
				hook, reached := atStep(step, func(do func() error) error {
					switch fault {
					case "throttled":
						return &bucket.StatusError{Status: 503, Code: "SlowDown"}
					case "lost":
						_ = do()
					default:
						late = do
					}
					return errors.New("connection reset")
				})
				check(t, Create(t.Context(), p.files(hook), p.dir))
				first, err := p.write(1, hook, "a", 4)
				check(t, err)
				second, err := p.write(2, hook, "b", 4)
				check(t, err)
				more = reached()

				live, err := p.tryOpen(3, nil)
				check(t, err)
				defer live.Close()
				_ = late()
				check(t, live.Commit(t.Context(), Put{Key: "c"}))
				if got, want := p.keys(4), slices.Concat(first, second, []string{"c"}); !slices.Equal(got, want) {
					t.Fatalf("request %d %s: the log has %v, want %v", step, fault, got, want)
				}
			})
		}
	}
}

// While a new writer reads the log, its predecessor's snapshot arrives and has the commits deleted. A writer that has
// slept since before then creates one of their numbers again.
func TestNumberCreatedAgainDuringTakeover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := inBucket(t).create()
		var writers sync.WaitGroup
		// start runs f until it makes a request of a kind for an object. The function lets it run to its end.
		start := func(kind storetest.Kind, object string, f func(storetest.Hook)) (finish func()) {
			resume, held := make(chan struct{}), new(atomic.Bool)
			writers.Go(func() {
				f(func(_ context.Context, op storetest.Op, do func() error) error {
					if op.Kind == kind && strings.HasSuffix(op.Path, object) {
						held.Store(true)
						<-resume
					}
					return do()
				})
			})
			if synctest.Wait(); !held.Load() {
				t.Errorf("no request for %s was made", object)
			}
			return func() {
				close(resume)
				synctest.Wait()
			}
		}
		contested := fmt.Sprintf(commitFormat, 2)
		sleeper := start(storetest.Create, contested, func(hook storetest.Hook) {
			if _, err := p.write(1, hook, "fenced", 1); !errors.Is(err, ErrFenced) {
				t.Errorf("the sleeper got %v", err)
			}
		})
		predecessor := start(storetest.Create, fmt.Sprintf(snapshotFormat, 3), func(hook storetest.Hook) {
			if _, err := p.write(2, hook, "a", 1); err != nil {
				t.Errorf("the predecessor got %v", err)
			}
		})
		reader := start(storetest.Read, contested, func(hook storetest.Hook) {
			if _, err := p.write(3, hook, "b", 1); err != nil {
				t.Errorf("the new writer got %v", err)
			}
		})
		predecessor()
		sleeper()
		reader()
		writers.Wait()
		if got, want := p.keys(4), []string{"a0", "b0"}; !slices.Equal(got, want) {
			t.Errorf("the log has %v, want %v", got, want)
		}
	})
}

// Before each request of ReadHistory in turn, a writer commits, compacts and deletes.
func TestHistoryOfObjectsThatMove(t *testing.T) {
	for step, more := int64(1), true; more; step++ {
		p := inBucket(t).create()
		l, err := p.tryOpen(1, nil)
		check(t, err)
		check(t, l.Commit(t.Context(), TaskEnded{Name: "a", Outcome: Succeeded}))
		check(t, l.Close())
		hook, reached := atStep(step, func(do func() error) error {
			if _, err := p.write(2, nil, "b", 6); err != nil {
				t.Error(err)
			}
			return do()
		})
		history, err := ReadHistory(t.Context(), p.files(hook), p.dir)
		if _, ok := history.Task("a"); !ok || err != nil {
			t.Fatalf("with a writer before request %d: got %v, %v", step, history, err)
		}
		more = reached()
	}
}

// The collision fences a writer even while its epoch stands.
func TestObjectWriterIsFencedByCollision(t *testing.T) {
	p := inBucket(t).create()
	old, err := p.tryOpen(1, nil)
	check(t, err)
	defer old.Close()
	epochs := p.bucket.Objects()
	p.state(2)
	for key, data := range epochs { // as if the successor had not ended the epoch
		p.bucket.Set(key, data)
	}
	if err := old.Commit(t.Context(), Put{Key: "k"}); !errors.Is(err, ErrFenced) {
		t.Errorf("got %v, want ErrFenced", err)
	}
}

func TestStoreThatIgnoresTheCondition(t *testing.T) {
	p := inBucket(t)
	p.bucket.IgnoreConditions = true
	err := Create(t.Context(), p.files(nil), p.dir)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "no conditional writes") || len(p.bucket.Objects()) > 0 {
		t.Errorf("got %v, and %d objects are left", err, len(p.bucket.Objects()))
	}
}

func TestRivalCreatorsInObjectStore(t *testing.T) {
	p := inBucket(t)
	err := Create(t.Context(), p.files(func(_ context.Context, op storetest.Op, do func() error) error {
		if op == (storetest.Op{Kind: storetest.Create, Path: "/log/log"}) {
			p.create()
		}
		return do()
	}), p.dir)
	if !errors.Is(err, fs.ErrExist) || len(p.bucket.Objects()) != 2 {
		t.Errorf("the loser got %v, and there are %d objects", err, len(p.bucket.Objects()))
	}
}

func TestObjectStoreOutage(t *testing.T) {
	for status, want := range map[int]error{503: ErrUnavailable, 403: fs.ErrPermission, 400: fs.ErrInvalid} {
		synctest.Test(t, func(t *testing.T) {
			var down atomic.Bool
			p := inBucket(t).create()
			l, err := p.tryOpen(1, func(_ context.Context, _ storetest.Op, do func() error) error {
				if down.Load() {
					return &bucket.StatusError{Status: status, Code: "TheCause"}
				}
				return do()
			})
			check(t, err)
			defer l.Close()
			check(t, l.Commit(t.Context(), Put{Key: "a"}))
			down.Store(true)
			began := time.Now()
			err = l.Commit(t.Context(), Put{Key: "b"})
			if waited := time.Since(began); !errors.Is(err, want) || !strings.Contains(err.Error(), "TheCause") || (waited == DefaultOutageLimit) != (status == 503) {
				t.Errorf("with %d: %v, after %v", status, err, waited)
			}
			if got := p.keys(2); !slices.Equal(got, []string{"a"}) {
				t.Errorf("the log has %v", got)
			}
		})
	}
}

func TestObjectsFollowTheState(t *testing.T) {
	p := inBucket(t).create()
	p.bucket.PageSize = 0
	for attempt := range 4 {
		l, err := Open(t.Context(), p.files(nil), p.dir, Options{Attempt: attempt})
		check(t, err)
		for range 3 * objectsPerGrowth / (attempt + 1) {
			check(t, l.Commit(t.Context(), Put{Key: "k"}))
		}
		check(t, l.Close())
		if n := len(p.bucket.Objects()); n > objectsPerGrowth+4 {
			t.Fatalf("attempt %d has left %d objects", attempt, n)
		}
	}
}

func TestLargeBatchTakesSeveralObjects(t *testing.T) {
	p := inBucket(t).create()
	s, root, err := locate(p.files(nil), p.dir)
	check(t, err)
	w := &objectWriter{limits: limits{time.Minute, defaultGrowth}, store: s.(*store.Objects), root: root}
	_, err = w.takeOver(t.Context(), 1)
	check(t, err)
	var commits []*commit
	for i := range 10 {
		c, err := encodeCommit([]Record{Put{fmt.Sprint(i), make([]byte, MaxValueLen)}})
		check(t, err)
		commits = append(commits, c)
	}
	check(t, w.write(t.Context(), nil, commits))
	if keys := p.keys(2); w.last != 3 || len(keys) != 10 {
		t.Errorf("the last object is %d, and the log has %v", w.last, keys)
	}
}

// fromFixture returns a bucket with the files of the fixture.
func fromFixture(t testing.TB) bucketPlace {
	p := inBucket(t)
	check(t, fs.WalkDir(os.DirFS(objectFixture), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(objectFixture, name))
		p.bucket.Set("log/"+name, data)
		return err
	}))
	return p
}

// fixtureHistory is what the fixture holds. It stays as it is when records get new fields.
func fixtureHistory() [][]Record {
	running := Container{ID: containerID(1), Task: "a", Version: "v1", Try: 1, Time: time.Unix(1700000000, 0)}
	return [][]Record{
		{ContainerAdded{running}, Put{"k", []byte("one")}, Put{"gone", nil}},
		{TaskEnded{"b", "v2", Stopped, "on request"}},
		{Put{"k", []byte("two")}, Delete{"gone"}},
		{GroupChanged{Group{Name: "g", Members: []string{"a"}}}},
	}
}

func TestFormat2Fixture(t *testing.T) {
	p, sum := fromFixture(t), sha256.New()
	for _, key := range slices.Sorted(maps.Keys(p.bucket.Objects())) {
		fmt.Fprintf(sum, "%s %x\n", key, p.bucket.Objects()[key])
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != "a86329b2c2c34cccba66a31150869064309b0a577f2ae39c75ef577596fb7e0b" {
		t.Errorf("the fixture must never change, and has the checksum %s: restore it from git", got)
	}
	if _, err := p.tryOpen(1, nil); !errors.Is(err, ErrFenced) {
		t.Errorf("an attempt before the fixture's: %v", err)
	}
	wantState(t, p.state(2), stateAfter(fixtureHistory()))

	// What is written today is the same, byte for byte.
	var commits []*commit
	for _, changes := range fixtureHistory()[2:] {
		c, err := encodeCommit(changes)
		check(t, err)
		commits = append(commits, c)
	}
	stored := fromFixture(t).bucket.Objects()
	if !bytes.Equal(stored[fixtureBody+fmt.Sprintf(commitFormat, 5)], encodeObject(5, 0xbeef, commits)) ||
		!bytes.Equal(stored["log/log"], encodeObject(0, 0xc0ffee00, nil)) {
		t.Error("the encoding has changed")
	}
}

func TestDamagedObjects(t *testing.T) {
	refused := func(what, key string, want error, damage func(*storetest.Bucket)) {
		t.Helper()
		p := fromFixture(t)
		damage(p.bucket)
		before := p.bucket.Objects()
		if _, err := ReadHistory(t.Context(), p.files(nil), p.dir); !errors.Is(err, want) || !strings.Contains(err.Error(), key) {
			t.Fatalf("%s %s: its history gave %v, want %v", key, what, err, want)
		}
		if _, err := p.tryOpen(3, nil); !errors.Is(err, want) || !strings.Contains(err.Error(), key) {
			t.Fatalf("%s %s: got %v, want %v", key, what, err, want)
		}
		after := p.bucket.Objects()
		for key, data := range before {
			if got, ok := after[key]; !strings.Contains(key, "epoch") && (!ok || !bytes.Equal(got, data)) {
				t.Fatalf("%s has been changed", key)
			}
		}
	}
	stored := fromFixture(t).bucket.Objects()
	commit := func(n int) string { return fixtureBody + fmt.Sprintf(commitFormat, n) }
	snapshot := fixtureBody + fmt.Sprintf(snapshotFormat, 3)
	for _, key := range []string{"log/log", snapshot, commit(4), commit(5)} {
		for i := range stored[key] {
			refused("cut", key, ErrCorrupt, func(b *storetest.Bucket) { b.Set(key, stored[key][:i]) })
			flipped := bytes.Clone(stored[key])
			flipped[i] ^= 0x10
			refused("flipped", key, ErrCorrupt, func(b *storetest.Bucket) { b.Set(key, flipped) })
		}
		var newer bytes.Buffer
		check(t, newFramer(&newer, objectFormat+1).flush())
		refused("of a later version", key, ErrVersion, func(b *storetest.Bucket) { b.Set(key, newer.Bytes()) })
	}
	refused("in another's place", commit(5), ErrCorrupt, func(b *storetest.Bucket) { b.Set(commit(5), stored[commit(4)]) })
	refused("deleted", commit(4), ErrCorrupt, func(b *storetest.Bucket) { b.Remove(commit(4)) })
	refused("needed without the snapshot", commit(0), ErrCorrupt, func(b *storetest.Bucket) { b.Remove(snapshot) })
}

func FuzzObject(f *testing.F) {
	for key, data := range fromFixture(f).bucket.Objects() {
		f.Add(data, strings.Contains(key, "snapshot"), uint64(key[len(key)-1]-'0'))
	}
	f.Fuzz(func(t *testing.T, data []byte, snapshot bool, number uint64) {
		err := parseObject(bytes.NewReader(data), store.Location{}, number, func(r *objectReader) error {
			if snapshot {
				return r.replaySnapshot(newLedger(), nil)
			}
			return r.replayCommits(newLedger(), nil)
		})
		if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrVersion) {
			t.Fatal(err)
		}
	})
}
