package pool_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// A world is one application on virtual time. The test plays its masters, and its workers are goroutines.
type world struct {
	*testing.T
	ctx     context.Context
	cluster *yarntest.Cluster
	app     *rm.Application
	submit  func(resume records.ApplicationID)
	worker  pool.Worker
	masters chan *master.Master
	m       *master.Master // the latest
	mute    string         // the task of a worker that never calls

	mu   sync.Mutex
	runs map[string][]run // by item
}

// A run is a try that a function has noted.
type run struct {
	pool.Try
	container records.ContainerID
	node      string
	at        time.Time
}

func inWorld(t *testing.T, body func(*world)) { inWorldWith(t, master.Options{}, body) }

func inWorldWith(t *testing.T, opts master.Options, body func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		w := &world{T: t, ctx: ctx, masters: make(chan *master.Master, 8), runs: map[string][]run{}}
		w.cluster = yarntest.New(t, yarntest.Options{
			Nodes: 3, InMemory: true, Run: func(ctx context.Context, c *yarntest.Container) int { return w.run(ctx, c, opts) },
			Site: map[string]string{"yarn.resourcemanager.am.max-attempts": "10", "yarn.scheduler.include-port-in-node-name": "true"},
		})
		submitter, err := rm.New(w.cluster.Dialer())
		w.must(err)
		defer submitter.Close()
		program := filepath.Join(t.TempDir(), "am")
		w.must(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o600))
		w.submit = func(resume records.ApplicationID) {
			w.app, err = submitter.Submit(ctx, rm.Spec{Program: program, MaxAttempts: 10, Keep: time.Hour, Resume: resume})
			w.must(err)
			w.nextMaster()
		}
		w.submit(records.ApplicationID{})
		body(w)
	})
}

func (w *world) run(ctx context.Context, c *yarntest.Container, opts master.Options) int {
	var err error
	switch {
	case c.Master:
		opts.Dialer = c.Dialer()
		err = master.Run(ctx, opts, func(ctx context.Context, m *master.Master) error {
			w.masters <- m
			<-ctx.Done()
			return master.ErrRestart
		})
	case c.Getenv(master.EnvTask) == w.mute:
		return yarntest.Idle(ctx, c)
	default:
		w.mu.Lock()
		worker := w.worker
		w.mu.Unlock()
		err = worker.Run(ctx, c.Dialer(), "")
	}
	if err != nil {
		return 1
	}
	return 0
}

func (w *world) nextMaster() {
	w.Helper()
	select {
	case w.m = <-w.masters:
	case <-w.ctx.Done():
		w.Fatal("no master came")
	}
}

// crash kills the master, and waits for the next.
func (w *world) crash() {
	w.Helper()
	w.must(w.cluster.KillMaster(w.app.ID()))
	w.nextMaster()
}

// resume fails the application, and has a new one go on with its log.
func (w *world) resume() {
	w.must(w.m.Finish(w.ctx, records.FinalFailed, "to be resumed"))
	_, err := w.app.Wait(w.ctx)
	w.must(err)
	w.submit(w.app.ID())
}

func (w *world) start(spec pool.Spec) *pool.Pool {
	w.Helper()
	p, err := pool.Start(w.ctx, w.m, spec)
	w.must(err)
	return p
}

// define returns a function that the workers have, and whose runs are noted.
func define[In, Out any](w *world, name string, f func(context.Context, In) (Out, error)) pool.Function[In, Out] {
	noting := pool.Func(name, func(ctx context.Context, in In) (Out, error) {
		t := pool.TryOf(ctx)
		item := fmt.Sprint(t.Name, t.Index)
		w.mu.Lock()
		w.runs[item] = append(w.runs[item], run{t, containerOf(ctx), t.Dialer.Getenv("NM_HOST") + ":" + t.Dialer.Getenv("NM_PORT"), time.Now()})
		w.mu.Unlock()
		return f(ctx, in)
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.worker.Funcs = append(w.worker.Funcs, noting)
	return noting
}

// sleeper defines a function that squares a number, which takes some time.
func (w *world) sleeper(takes func(n int) time.Duration) pool.Function[int, int] {
	return define(w, "square", func(ctx context.Context, n int) (int, error) { return n * n, sleep(ctx, takes(n)) })
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func containerOf(ctx context.Context) records.ContainerID {
	id, _ := records.ParseContainerID(pool.TryOf(ctx).Dialer.Getenv(master.EnvContainer))
	return id
}

func (w *world) runsOf(name string, index int) []run {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[fmt.Sprint(name, index)]
}

// awaitRun waits for an item's first run.
func (w *world) awaitRun(name string, index int) run {
	w.Helper()
	for len(w.runsOf(name, index)) == 0 {
		w.must(sleep(w.ctx, 10*time.Millisecond))
	}
	return w.runsOf(name, index)[0]
}

func (w *world) wantRuns(name string, items, runs int) {
	w.Helper()
	for i := range items {
		if got := len(w.runsOf(name, i)); got != runs {
			w.Fatalf("item %d of %s has run %d times, want %d", i, name, got, runs)
		}
	}
}

// wantSquares runs a map to its end.
func (w *world) wantSquares(f pool.Function[int, int], p *pool.Pool, n int) {
	w.Helper()
	next := 0
	for r, err := range f.Map(w.ctx, p, upTo(n)) {
		if err != nil || r != (pool.Result[int, int]{Index: next, Arg: next, Value: next * next}) {
			w.Fatalf("result %d is %+v, %v", next, r, err)
		}
		next++
	}
	if next != n {
		w.Fatalf("%d results, want %d", next, n)
	}
}

func (w *world) containers() int {
	app, err := w.cluster.Application(w.app.ID())
	w.must(err)
	return len(app.Containers) + app.Pending
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func submit[In, Out any](w *world, f pool.Function[In, Out], p *pool.Pool, name string, arg In) *pool.Item[Out] {
	w.Helper()
	item, err := f.Submit(w.ctx, p, name, arg)
	w.must(err)
	return item
}

func errorOf[Out any](w *world, item *pool.Item[Out]) error {
	_, err := item.Wait(w.ctx)
	return err
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// wantError checks that err has a text, and matches target unless that is nil.
func (w *world) wantError(err, target error, text string) {
	w.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		w.Errorf("got %v, want %v with %q", err, target, text)
	}
}
