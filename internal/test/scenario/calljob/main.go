//go:build unix

// Calljob is a program on packages app and call, with one task that is made with Self.
//
//	calljob hold DIR     the worker makes one call, which only the third attempt answers, and returns a result
//	calljob orphan DIR   the first try leaves a process behind, which calls again once DIR/gate exists
//	calljob idle DIR     there is no Spec.Worker
//
// Every part notes what happens as a line of DIR/notes. The job ends once DIR/finish exists.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/records"
)

const (
	// who tells a caller who it is.
	who = call.Method[call.None, string]("who")
	// hold is who, but for the first two attempts, which never answer.
	hold = call.Method[call.None, string]("hold")
	// terminate has the attempt of that number send itself SIGTERM. A later one answers with its own.
	terminate = call.Method[int, int]("terminate")
)

// patience bounds the life of a process that YARN does not know of.
const patience = 3 * time.Minute

type job struct{ mode, dir string }

func main() {
	j := job{os.Args[1], os.Args[2]}
	workers := map[string]func(context.Context, *app.Task) error{"hold": j.holdOn, "orphan": j.leaveOrphan, "child": j.callTwice}
	app.Main(app.Spec{Worker: workers[j.mode]}, j.run)
}

func (j job) run(ctx context.Context, m *master.Master) error {
	attempt := m.Attempt().Number
	describe := func(_ context.Context, from call.Caller, _ call.None) (string, error) {
		return fmt.Sprintf("attempt %d knows %q try %d in %v", attempt, from.Task, from.Try, from.Container), nil
	}
	self, err := m.Self(j.mode, j.dir)
	err = errors.Join(err, who.Handle(ctx, m, describe),
		hold.Handle(ctx, m, func(ctx context.Context, from call.Caller, none call.None) (string, error) {
			if attempt < 3 {
				j.note("attempt", attempt, "holds", from.Container)
				<-ctx.Done()
			}
			text, _ := describe(ctx, from, none)
			return text, ctx.Err()
		}),
		terminate.Handle(ctx, m, func(ctx context.Context, _ call.Caller, victim int) (int, error) {
			if attempt == victim {
				terminateSelf(ctx)
			}
			return attempt, ctx.Err()
		}))
	if err != nil {
		return err
	}
	task, err := m.Start(ctx, master.Spec{
		Name: "worker", Launch: self, Retry: master.Retry{Failures: 1, Backoff: time.Millisecond},
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
	})
	if err != nil {
		return err
	}
	if _, err := task.Wait(ctx); err != nil {
		return err
	}
	if err := m.SetResult(task.Result()); err != nil {
		return err
	}
	return j.await(ctx, "finish")
}

func (j job) holdOn(ctx context.Context, t *app.Task) error {
	answer, err := hold.Call(ctx, t.Master, call.None{})
	j.note(answer, err)
	return errors.Join(err, call.Return(ctx, t.Master, "the worker's result"))
}

// leaveOrphan has its first try start a child outside its session, and then return nil at SIGTERM.
func (j job) leaveOrphan(ctx context.Context, t *app.Task) error {
	if t.Try > 1 {
		answer, err := who.Call(ctx, t.Master, call.None{})
		j.note("successor:", answer, err)
		return errors.Join(err, j.await(ctx, "finish"))
	}
	child := exec.Command(os.Args[0], "child", j.dir)
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, out); err != nil { // until it has made its first call
		return err
	}
	terminateSelf(ctx)
	return nil
}

func (j job) callTwice(ctx context.Context, t *app.Task) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := who.Call(ctx, t.Master, call.None{})
	j.note("child:", answer, err)
	if err := errors.Join(os.Stdout.Close(), j.await(ctx, "gate")); err != nil {
		return err
	}
	_, err = who.Call(ctx, t.Master, call.None{})
	j.note("orphan: replaced is", errors.Is(err, call.ErrReplaced), "for", err)
	return nil
}

func terminateSelf(ctx context.Context) {
	if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
		log.Fatal(err)
	}
	<-ctx.Done()
}

func (j job) note(words ...any) {
	notes, err := os.OpenFile(filepath.Join(j.dir, "notes"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(notes, words...)
	}
	if err := errors.Join(err, notes.Close()); err != nil {
		log.Fatal(err)
	}
}

func (j job) await(ctx context.Context, file string) error {
	for ctx.Err() == nil {
		if _, err := os.Stat(filepath.Join(j.dir, file)); err == nil {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return context.Cause(ctx)
}
