package conformance

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
)

func (p *place) createLog() {
	p.Helper()
	p.check(changelog.Create(p.ctx, p.files, p.dir))
}

func (p *place) tryOpen(files *dfs.FS, attempt int) (*changelog.Log, error) {
	log, err := changelog.Open(p.ctx, files, p.dir, changelog.Options{Attempt: attempt})
	if err == nil {
		p.Cleanup(func() { _ = log.Close() })
	}
	return log, err
}

func (p *place) open(files *dfs.FS, attempt int) *changelog.Log {
	p.Helper()
	log, err := p.tryOpen(files, attempt)
	p.check(err)
	return log
}

func (p *place) put(log *changelog.Log, key string) error {
	return log.Commit(p.ctx, changelog.Put{Key: key})
}

// wantKeys checks that a log has these keys and no other.
func (p *place) wantKeys(log *changelog.Log, keys ...string) {
	p.Helper()
	values := log.State().Values
	for _, key := range keys {
		if _, ok := values[key]; !ok {
			p.Fatalf("the log lacks %q", key)
		}
		delete(values, key)
	}
	for key := range values {
		p.Fatalf("the log has %q", key)
	}
}

// churn commits more than the log keeps without a compaction, and leaves the state as it was.
func (p *place) churn(log *changelog.Log) {
	p.Helper()
	for range 6 {
		p.check(log.Commit(p.ctx, changelog.Put{Key: "churn", Value: make([]byte, changelog.MaxValueLen)}, changelog.Delete{Key: "churn"}))
	}
}

// stored returns the bytes of all files below a directory.
func (p *place) stored(dir string) (size int64) {
	infos, err := p.files.List(p.ctx, dir)
	p.check(err)
	for _, info := range infos {
		if size += info.Size; info.Dir {
			size += p.stored(info.URL)
		}
	}
	return size
}

func testLogLife(p *place) {
	p.want(changelog.ErrNotFound, failure(p.tryOpen(p.files, 1)), "a log that was never created")
	p.write("occupied/file", nil)
	if err := changelog.Create(p.ctx, p.files, p.url("occupied")); err == nil || errors.Is(err, fs.ErrExist) {
		p.Fatalf("a log among other files: %v", err)
	}
	p.dir = p.url("log")
	p.createLog()
	p.want(fs.ErrExist, changelog.Create(p.ctx, p.files, p.dir), "a second log")

	log := p.open(p.files, 2)
	p.check(p.put(log, "a"))
	p.want(changelog.ErrFenced, failure(p.tryOpen(p.files, 1)), "an earlier attempt")
	p.check(p.put(log, "b"))
	p.check(log.Close())
	p.want(changelog.ErrFenced, failure(p.tryOpen(p.files, 1)), "an earlier attempt, after Close")

	// A state that takes several parts comes back from its snapshot.
	log = p.open(p.files, 2)
	keys := []string{"a", "b"}
	var values []changelog.Record
	for i := range 10 {
		keys = append(keys, strconv.Itoa(i))
		values = append(values, changelog.Put{Key: strconv.Itoa(i), Value: noise(byte(i), changelog.MaxValueLen)})
	}
	p.check(log.Commit(p.ctx, values...))
	p.check(log.Commit(p.ctx))
	log = p.open(p.files, 3)
	p.wantKeys(log, keys...)
	if got, _ := log.Get("9"); string(got) != string(noise(9, changelog.MaxValueLen)) {
		p.Fatal("a value has changed")
	}
}

// testRivalOpeners has writers of one attempt open the log at once. Exactly one is left.
func testRivalOpeners(p *place) {
	p.createLog()
	var acknowledged []string
	for round := range 5 {
		logs, errs := make([]*changelog.Log, 4), make([]error, 4)
		var opening sync.WaitGroup
		for i := range logs {
			opening.Go(func() { logs[i], errs[i] = p.tryOpen(p.files, 1) })
		}
		opening.Wait()
		for i, err := range errs {
			key := fmt.Sprint(round, "-", i)
			if err == nil {
				err = p.put(logs[i], key)
			}
			if err == nil {
				acknowledged = append(acknowledged, key)
			} else {
				p.want(changelog.ErrFenced, err, "a rival")
			}
		}
		if len(acknowledged) != round+1 {
			p.Fatalf("after round %d these writers have committed: %q", round, acknowledged)
		}
	}
	p.wantKeys(p.open(p.files, 1), acknowledged...)
}

// window is how many keys a counter keeps.
const window = 4

// A counter commits the keys 1, 2, 3... without a pause, until a commit fails. Each commit also deletes the key that
// leaves the window, so one that is lost leaves a gap, or a key that stays for ever.
type counter struct {
	log      *changelog.Log
	advanced chan struct{} // closed after its first commit
	done     chan struct{}

	// These are for after done is closed.
	acknowledged int
	err          error
}

// count opens the log, and goes on from the number that it holds.
func (p *place) count(files *dfs.FS, attempt int) (c *counter, found int) {
	p.Helper()
	c = &counter{log: p.open(files, attempt), advanced: make(chan struct{}), done: make(chan struct{})}
	for key := range c.log.List("") {
		n, _ := strconv.Atoi(key)
		found = max(found, n)
	}
	var keys []string
	for n := found; n > max(0, found-window); n-- {
		keys = append(keys, strconv.Itoa(n))
	}
	p.wantKeys(c.log, keys...)
	go func() {
		defer close(c.done)
		for c.acknowledged = found; ; c.acknowledged++ {
			n := c.acknowledged + 1
			if c.err = c.log.Commit(p.ctx, changelog.Put{Key: strconv.Itoa(n)}, changelog.Delete{Key: strconv.Itoa(n - window)}); c.err != nil {
				return
			}
			if c.acknowledged == found {
				close(c.advanced)
			}
		}
	}()
	return c, found
}

// takeOvers opens the log again and again under a running counter, which must be fenced out and lose nothing.
func (p *place) takeOvers(times int, clients ...*dfs.FS) {
	old, _ := p.count(clients[0], 0)
	for i := 1; i <= times; i++ {
		select {
		case <-old.advanced:
		case <-old.done:
			p.Fatalf("writer %d: %v", i, old.err)
		}
		next, found := p.count(clients[i%len(clients)], i/2) // every other one keeps the attempt's number
		<-old.done
		p.want(changelog.ErrFenced, old.err, "the old writer")
		if found < old.acknowledged || found > old.acknowledged+1 {
			p.Fatalf("%d commits were acknowledged, and the next writer found %d", old.acknowledged, found)
		}
		p.check(old.log.Close())
		old = next
	}
	p.check(old.log.Close())
	<-old.done
}

func testTakeovers(p *place) {
	p.createLog()
	p.takeOvers(200, p.files, p.connect(nil))
}

func testLogFaults(p *place) {
	p.createLog()
	faults := newFaults(12)
	files := p.connect(faults.hook)
	p.takeOvers(10, files)

	log := p.open(files, 10)
	var keys []string
	for key := range log.List("") {
		keys = append(keys, key)
	}
	for i := range 30 {
		keys = append(keys, fmt.Sprint("key", i))
		p.check(p.put(log, keys[len(keys)-1]))
	}
	p.churn(log)
	p.wantKeys(p.open(p.files, 10), keys...)
	faults.wantBothKinds(p)
}

// pausedWriter returns once a writer that has committed "before" is held in its next commit. The function lets it go
// on, and returns the result.
func (p *place) pausedWriter() (resume func() error) {
	pause := newPause(p)
	log := p.open(p.connect(pause.hook), 1)
	p.Cleanup(pause.resume) // before the log is closed
	p.check(p.put(log, "before"))
	pause.armed.Store(true)
	result := make(chan error, 1)
	go func() { result <- p.put(log, "paused") }()
	select {
	case <-pause.reached:
	case err := <-result:
		p.Fatalf("the commit was not held: %v", err)
	}
	return func() error {
		pause.resume()
		return <-result
	}
}

func testPausedWriter(p *place) {
	p.createLog()
	resume := p.pausedWriter()
	for attempt := 2; attempt <= 3; attempt++ {
		log := p.open(p.files, attempt)
		p.churn(log)
		p.check(log.Close())
	}
	live := p.open(p.files, 4)
	// Of 12 MiB of commits the first are deleted, and with them whatever stood in the paused writer's way.
	for p.stored(p.dir) > 4*changelog.MaxValueLen {
		time.Sleep(50 * time.Millisecond) // until the context ends
	}
	p.want(changelog.ErrFenced, resume(), "the paused writer")
	p.check(p.put(live, "after"))
	p.wantKeys(p.open(p.files, 5), "before", "after")
}

// testDeletedLog has a writer wake up when its log is gone, and a new one is in its place.
func testDeletedLog(p *place) {
	p.createLog()
	resume := p.pausedWriter()
	p.check(p.files.RemoveAll(p.ctx, p.dir))
	p.want(changelog.ErrNotFound, failure(p.tryOpen(p.files, 2)), "a log that was deleted")
	p.createLog()
	live := p.open(p.files, 1)
	p.check(p.put(live, "first"))
	before, err := p.store.List(p.ctx, p.at.Path)
	p.check(err)
	p.want(changelog.ErrFenced, resume(), "the writer of the deleted log")
	if after, err := p.store.List(p.ctx, p.at.Path); err != nil || !slices.Equal(after, before) {
		p.Fatalf("the directory held %q, and after the writer of the deleted log %q, %v", before, after, err)
	}
	p.check(p.put(live, "second"))
	p.wantKeys(p.open(p.files, 2), "first", "second")
}
