package service

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

// ErrNotFound means that the application has no service of the name, and started none within ten seconds.
var ErrNotFound = errors.New("no such service")

// startWait is how long a question about a service waits for that to be started.
const startWait = 10 * time.Second

// A board holds the latest committed view of each service, which anyone may read without waiting for the engine.
type board struct {
	m *master.Master

	mu    sync.Mutex
	views map[string]*view
	added chan struct{} // closed, and replaced, when a service is added
	stall error
}

// A view is a service at one moment. It never changes.
type view struct {
	Status  // without Replicas
	rows    []row
	failure string
	*listing
	outdated chan struct{} // closed once there is a later view
}

type row struct {
	*instance
	shown    *Replica
	phase    Phase
	detail   string
	failures int
}

// A listing holds the ready replicas. Views share it for as long as those are the same.
type listing struct {
	ready      []*Replica
	superseded chan struct{} // closed once there is a later listing
	variables  func() map[string]string
	encoded    func() (revision string, reply []byte)
}

func (b *board) init(m *master.Master) {
	b.m, b.views, b.added = m, map[string]*view{}, make(chan struct{})
}

// show makes a service's present state the one that all see.
func (e *engine) show(s *reconcile.Service) {
	state, problem := s.State()
	v := &view{
		Status: Status{Name: s.Name(), State: State(state), Problem: problem, Wanted: s.Wanted(), Version: s.Version, RolledBack: s.RolledBack},
		rows:   make([]row, 0, len(s.All())), failure: s.Failure, outdated: make(chan struct{}),
	}
	ready := make([]*Replica, 0, len(s.All()))
	for _, r := range s.All() {
		for _, i := range r.Instances {
			if i.Stage == reconcile.Ended {
				continue
			}
			in := e.instanceOf(i)
			phase, detail := i.Phase()
			v.rows = append(v.rows, row{in, in.shown.Load(), Phase(phase), detail, r.Failures})
			if phase == reconcile.PhaseReady {
				ready = append(ready, in.shown.Load())
			}
		}
	}
	v.Ready = len(ready)
	e.board.put(v, ready)
}

func (b *board) put(v *view, ready []*Replica) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name, old := v.Name, b.views[v.Name]
	b.views[name] = v
	if old == nil {
		v.listing = newListing(name, ready)
		b.m.AddSummary(func() master.Summary { return b.summary(name) })
		close(b.added)
		b.added = make(chan struct{})
		return
	}
	if v.listing = old.listing; !slices.Equal(ready, old.ready) {
		v.listing = newListing(name, ready)
		close(old.superseded)
	}
	close(old.outdated)
}

func newListing(service string, ready []*Replica) *listing {
	l := &listing{ready: ready, superseded: make(chan struct{})}
	l.variables = sync.OnceValue(func() map[string]string { return needVariables(service, l.replicas()) })
	l.encoded = sync.OnceValues(func() (string, []byte) {
		// A revision stands for the content, and so means the same to every attempt.
		replicas, digest := encode(ready), fnv.New64a()
		_, _ = digest.Write(replicas) // it never fails
		revision := strconv.FormatUint(digest.Sum64(), 36)
		return revision, fmt.Appendf(nil, `{"revision":%q,"replicas":%s}`, revision, replicas)
	})
	return l
}

func (l *listing) replicas() []Replica {
	replicas := make([]Replica, len(l.ready))
	for i, r := range l.ready {
		replicas[i] = *r
	}
	return replicas
}

// current returns the view of a service, or nil.
func (b *board) current(name string) *view {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.views[name]
}

// shows reports whether the replica in a task has that address.
func (b *board) shows(task, name, address string) bool {
	service, _ := serviceOfTask(task)
	v := b.current(service)
	return v != nil && slices.ContainsFunc(v.rows, func(r row) bool { return r.name == task && r.shown.Addresses[name] == address })
}

// find returns the view of a service, which may be about to be started.
func (b *board) find(ctx context.Context, name string) (*view, error) {
	for deadline := time.Now().Add(startWait); ; {
		b.mu.Lock()
		v, added := b.views[name], b.added
		b.mu.Unlock()
		if v != nil {
			return v, nil
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Until(deadline)):
			b.mu.Lock()
			defer b.mu.Unlock()
			return nil, fmt.Errorf("%w; the application has %.1000s", ErrNotFound, strings.Join(slices.Sorted(maps.Keys(b.views)), ", "))
		}
	}
}

// wait waits for changed to be closed, or returns why ctx or the master ended.
func (b *board) wait(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
		return nil
	case <-b.m.Done():
		return b.m.Err()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *board) setStall(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stall = err
}

// stalled returns why no replica can start, if that is so.
func (b *board) stalled() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stall
}

// status returns a view's status with some of its rows.
func (b *board) status(v *view, rows []row) Status {
	status := v.Status
	if err := b.stalled(); err != nil {
		status.Problem = err.Error()
	}
	status.Replicas = make([]ReplicaStatus, len(rows))
	for n, row := range rows {
		r := ReplicaStatus{Replica: *row.shown, Phase: row.phase, Detail: row.detail, Failures: row.failures}
		if t := row.task.Load(); t != nil {
			task := t.Status()
			r.Container, r.Node = task.Container.ID, task.Container.Node
			if r.Phase == PhasePending && task.Waiting > 0 {
				r.Detail = task.WaitReason.String()
			}
		}
		status.Replicas[n] = r
	}
	return status
}
