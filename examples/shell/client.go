package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/rm"
)

const (
	// farewellTimeout bounds killing the application and removing its files.
	farewellTimeout = time.Minute
	// explainAfter is how long the master may take to start before the client
	// shows what the ResourceManager says it is waiting for.
	explainAfter = 10 * time.Second
)

// runClient submits the job and follows it to its end.
func runClient(ctx context.Context, j job) (err error) {
	ctx, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, release) // a second Ctrl-C ends the client at once
	// Output that nobody reads, as after "| head", must not end the client before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	spec := rm.Spec{
		Name: "shell", Queue: j.queue, Program: j.program, Args: j.args, Files: j.files,
		Keytab: j.keytab, Principal: j.principal,
	}
	if j.timeout > 0 {
		spec.Lifetime = j.timeout + farewellTimeout // in case the client is gone by then
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.timeout, fmt.Errorf("timed out after %v", j.timeout))
		defer cancel()
	}

	d, stop, err := connect(j)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	client, err := rm.New(d)
	if err != nil {
		return err
	}
	defer client.Close()

	app, err := client.Submit(ctx, spec)
	if err != nil {
		return err
	}
	fmt.Println("submitted", app.ID())
	report, err := follow(ctx, app)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s may still be running: %w", app.ID(), err)
	}
	return conclude(ctx, app, report)
}

// follow shows the application's progress, and returns its last report.
func follow(ctx context.Context, app *rm.Application) (last rm.Report, err error) {
	explain := time.AfterFunc(explainAfter, func() {
		if r, err := app.Report(ctx); err == nil && r.State == rm.Accepted {
			fmt.Fprintln(os.Stderr, "still waiting for the master to start:", r.Diagnostics)
		}
	})
	defer explain.Stop()
	shown := ""
	for r, err := range app.Watch(ctx) {
		if err != nil {
			return last, err
		}
		line := fmt.Sprintf("%v %.0f%%", r.State, 100*r.Progress)
		if r.Attempt > 1 {
			line += fmt.Sprintf(" (attempt %d)", r.Attempt)
		}
		if line != shown && !r.State.Ended() {
			fmt.Fprintln(os.Stderr, line)
		}
		last, shown = r, line
	}
	return last, nil
}

// conclude kills the application unless it has ended, removes its files, and
// gives the verdict.
func conclude(interrupted context.Context, app *rm.Application, report rm.Report) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(interrupted), farewellTimeout)
	defer cancel()
	if !report.State.Ended() {
		fmt.Fprintf(os.Stderr, "%v: killing %s\n", context.Cause(interrupted), app.ID())
		err := app.Kill(ctx)
		if err == nil {
			report, err = app.Report(ctx)
		}
		if err != nil {
			return err
		}
	}
	if err := app.Cleanup(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "warn:", err)
	}
	if report.State != rm.Finished {
		return report.Err()
	}
	fmt.Printf("%s\n%s %v\n", report.Diagnostics, app.ID(), report.FinalStatus)
	if report.Err() != nil {
		return errors.New("the job failed")
	}
	return nil
}
