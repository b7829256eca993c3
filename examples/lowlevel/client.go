package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// classes is the name of the class path in a container's working directory.
const classes = "classes"

// runClient submits the job and waits for its end. Ctrl-C kills it.
func runClient(ctx context.Context, j job) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	cluster, err := embedded.Cluster{Always: j.embedded}.Start(os.Stdout, os.Stderr)
	if err != nil {
		return err
	}
	var d *rpc.Dialer // nil is the host's own cluster
	if cluster != nil {
		defer cluster.Close()
		d = cluster.Dialer()
	}
	client, err := rm.New(d)
	if err != nil {
		return err
	}
	defer client.Close()

	spec := rm.Spec{Name: "lowlevel", Files: []rm.File{{Name: classes, Path: j.classPath}}, Unmanaged: j.unmanaged}
	spec.Progress = func(u rm.Upload) { fmt.Fprintln(os.Stderr, u) }
	if !j.unmanaged {
		spec.Args = append([]string{"-master"}, os.Args[1:]...)
	}
	app, err := client.Submit(ctx, spec)
	if err != nil {
		return err
	}
	fmt.Println("submitted", app)

	var masterErr error
	if j.unmanaged {
		if masterErr = runUnmanaged(ctx, app, j); masterErr != nil {
			stop() // no other attempt will come, so have Supervise kill the application
		}
	}
	report, err := app.Supervise(ctx)
	if err := errors.Join(masterErr, err, report.Err()); err != nil {
		return err
	}
	fmt.Printf("%v %v: %s\n", app, report.FinalStatus, report.Diagnostics)
	return nil
}
