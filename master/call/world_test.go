package call_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A world is one application on virtual time. The test plays its masters and tasks.
type world struct {
	*testing.T
	ctx     context.Context
	cluster *yarntest.Cluster
	app     *rm.Application
	client  *call.Client
	logs    *observer.ObservedLogs
	masters chan *master.Master
	restart chan struct{} // has the attempt return ErrRestart
	tries   chan *yarntest.Container
	succeed chan struct{} // has a try exit with 0
}

func inWorld(t *testing.T, body func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		core, logs := observer.New(zap.WarnLevel)
		w := &world{
			T: t, ctx: ctx, logs: logs, restart: make(chan struct{}), succeed: make(chan struct{}),
			masters: make(chan *master.Master, 8), tries: make(chan *yarntest.Container, 8),
		}
		w.cluster = yarntest.New(t, yarntest.Options{InMemory: true, Run: w.run, Logger: zap.New(core)})
		submitter, err := rm.New(w.cluster.Dialer())
		w.must(err)
		defer submitter.Close()
		program := filepath.Join(t.TempDir(), "am")
		w.must(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o600))
		w.app, err = submitter.Submit(ctx, rm.Spec{Program: program})
		w.must(err)
		w.client = call.NewClient(w.app)
		defer w.client.Close()
		body(w)
	})
}

func (w *world) run(ctx context.Context, c *yarntest.Container) int {
	if !c.Master {
		w.tries <- c
		select {
		case <-w.succeed:
			return 0
		case <-ctx.Done():
			return yarntest.Idle(ctx, c)
		}
	}
	_ = master.Run(ctx, master.Options{Dialer: c.Dialer()}, func(ctx context.Context, m *master.Master) error {
		w.masters <- m
		select {
		case <-w.restart:
		case <-ctx.Done():
		}
		return master.ErrRestart
	})
	return 1
}

func receive[T any](w *world, from <-chan T) (value T) {
	w.Helper()
	select {
	case value = <-from:
	case <-w.ctx.Done():
		w.Fatalf("no %T came", value)
	}
	return value
}

// tell waits for an attempt or a try to take an order.
func (w *world) tell(to chan<- struct{}) {
	w.Helper()
	select {
	case to <- struct{}{}:
	case <-w.ctx.Done():
		w.Error("nobody took the order")
	}
}

// master waits for the next attempt.
func (w *world) master() *master.Master { return receive(w, w.masters) }

func (w *world) start(m *master.Master, name string) *master.Task {
	w.Helper()
	self, err := m.Self()
	w.must(err)
	task, err := m.Start(w.ctx, master.Spec{
		Name: name, Launch: self, Retry: master.Retry{Backoff: time.Minute},
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
	})
	w.must(err)
	return task
}

// A try has a client that outlives its container, as a process may.
type try struct {
	*yarntest.Container
	client *call.Client
}

// try waits for the next one to be launched, and for its node to tell the ResourceManager.
// Before that, it would be killed with its master.
func (w *world) try() try {
	w.Helper()
	c := receive(w, w.tries)
	time.Sleep(5 * time.Second)
	own := c.Dialer()
	d, err := rpc.NewDialer(rpc.Options{
		Config: own.Config(), Credentials: own.Credentials(), Getenv: own.Getenv, Logger: w.cluster.Dialer().Logger(), Dial: w.cluster.Dialer().DialContext,
	})
	w.must(err)
	client, err := call.Current(d)
	w.must(err)
	w.Cleanup(func() { w.must(client.Close()) })
	return try{c, client}
}

func (w *world) logged() string {
	var all strings.Builder
	for _, entry := range w.logs.All() {
		fmt.Fprintln(&all, entry.Message, entry.ContextMap())
	}
	return all.String()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Errorf("got %v, want an error with %q", err, text)
	}
}
