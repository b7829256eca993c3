package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service"
)

// Main plays the process's role, and exits. The code is 0 after success, which
// for a client is the application's. Otherwise Main prints the error, and the
// code is 1.
//
// SIGINT and SIGTERM end the role's context, and a second one ends the process.
// A client then kills its application, and a master leaves it to the next attempt.
// A master or a task then exits with 128 plus the signal's number, whatever it
// returns, so that work which was cut short never counts as done.
func Main(spec Spec, job func(context.Context, *master.Master) error) {
	service.RunAgent()
	ctx := untilSignal()
	isClient := master.RoleOf(nil) == master.RoleClient
	if isClient {
		// Output that nobody reads, as after "| head", must not end it before it has tidied up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	code := 0
	if err := Run(ctx, Process{Args: os.Args[1:]}, spec, job); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", cmp.Or(spec.Name, spec.Submit.Name, filepath.Base(os.Args[0])), err)
		code = 1
	}
	if got, ok := errors.AsType[signalError](context.Cause(ctx)); ok && !isClient {
		code = 128 + int(got.signal)
	}
	os.Exit(code)
}

type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return e.signal.String() + " signal received" }
func (signalError) Unwrap() error   { return context.Canceled }

// untilSignal returns a context that the first signal ends, with a signalError.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		got := <-signals
		signal.Stop(signals)
		cancel(signalError{got.(syscall.Signal)})
	}()
	return ctx
}

// Run is [Main] without the signals and the exit, for a program that has more to
// do, or a process that is only simulated.
func Run(ctx context.Context, p Process, spec Spec, job func(context.Context, *master.Master) error) error {
	if job == nil {
		return errors.New("app: the job is nil")
	}
	p.fill()
	switch master.RoleOf(p.getenv()) {
	case master.RoleMaster:
		return runMaster(ctx, p, spec, job)
	case master.RoleTask:
		return runTask(ctx, p, spec)
	default:
		return runClient(ctx, p, spec)
	}
}
