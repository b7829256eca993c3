//go:build unix

// Upgradejob is a program whose copies differ by their last byte, which is their version. It has tasks, a
// service and a pool.
//
//	upgradejob DIR
//
// Every part notes what happens as a line of DIR/notes. Its work ends once DIR/finish exists. Version X
// exits at once, and version L cannot read its log.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

var (
	dir   = os.Args[1]
	small = records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}}
	forGo = records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}}
)

// item takes its time until the work is to end, so that the pool is always busy.
var item = pool.Func("item", func(ctx context.Context, n int) (int, error) {
	note("item", n, "ran")
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_ = await(ctx, "finish")
	return n, nil
})

const items = 1000

func main() {
	spec := app.Spec{
		Submit: rm.Spec{MaxAttempts: 2},
		Pool: pool.Worker{Funcs: pool.Funcs{item}, Setup: func(context.Context) error {
			note("a worker began")
			return nil
		}},
		Worker: func(_ context.Context, t *app.Task) error {
			note(t.Name, "runs version", version())
			return nil
		},
	}
	switch version() {
	case "X":
		log.Fatal("version X is broken")
	case "L":
		spec.Master.ChangeLog = "file://" + dir
	}
	app.Main(spec, job)
}

func job(ctx context.Context, m *master.Master) error {
	waiting := launch.Shell(`echo $YARNAM_TASK began >>"$1/notes"; until [ -e "$1/finish" ]; do sleep .2; done`).WithArgs(dir)
	nowhere := small
	nowhere.Placement = records.Placement{Hosts: []string{"absent.invalid:1"}, Required: true}
	self, selfErr := m.Self(dir)
	long, longErr := m.Start(ctx, master.Spec{Name: "long", Request: small, Launch: waiting, AtMostOnce: true})
	_, pendingErr := m.Start(ctx, master.Spec{Name: "pending", Request: nowhere, Launch: waiting})
	own, ownErr := m.Start(ctx, master.Spec{Name: "own-" + version(), Request: forGo, Launch: self})
	web, webErr := service.Start(ctx, m, service.Spec{
		Name: "web", Request: small, Launch: launch.Shell(`echo a replica began >>"$1/notes"; exec sleep 600`).WithArgs(dir),
	})
	workers, poolErr := pool.Start(ctx, m, pool.Spec{Min: 1, Slots: 2, Launch: self})
	if err := errors.Join(selfErr, longErr, pendingErr, ownErr, webErr, poolErr); err != nil {
		return err
	}
	mapped := make(chan error, 1)
	go func() { mapped <- mapItems(ctx, workers) }()
	if err := web.WaitReady(ctx); err != nil {
		return err
	}
	if _, err := own.Wait(ctx); err != nil {
		return err
	}
	note("attempt", m.Attempt().Number, "runs version", version())
	_, err := long.Wait(ctx)
	return errors.Join(err, <-mapped)
}

func mapItems(ctx context.Context, workers *pool.Pool) error {
	numbers := func(yield func(int) bool) {
		for n := 0; n < items && yield(n); n++ {
		}
	}
	for _, err := range item.Map(ctx, workers, numbers) {
		if err != nil {
			return err
		}
	}
	return nil
}

func version() string {
	self, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		log.Fatal(err)
	}
	return string(binary[len(binary)-1:])
}

func note(words ...any) {
	notes, err := os.OpenFile(filepath.Join(dir, "notes"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(notes, words...)
	}
	if err := errors.Join(err, notes.Close()); err != nil {
		log.Fatal(err)
	}
}

func await(ctx context.Context, file string) error {
	for ctx.Err() == nil {
		if _, err := os.Stat(filepath.Join(dir, file)); err == nil {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return context.Cause(ctx)
}
