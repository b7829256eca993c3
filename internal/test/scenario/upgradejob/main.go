//go:build unix

// Upgradejob is a program whose copies differ by their last byte, which is their version.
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
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

var (
	dir   = os.Args[1]
	small = records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}}
	forGo = records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}}
)

func main() {
	spec := app.Spec{
		Submit: rm.Spec{MaxAttempts: 2},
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
	if err := errors.Join(selfErr, longErr, pendingErr, ownErr); err != nil {
		return err
	}
	if _, err := own.Wait(ctx); err != nil {
		return err
	}
	note("attempt", m.Attempt().Number, "runs version", version())
	_, err := long.Wait(ctx)
	return errors.Join(err, await(ctx, "finish"))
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
