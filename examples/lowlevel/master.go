package main

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// runManaged is the master in a container that YARN has started.
func runManaged(ctx context.Context, j job) error {
	d, err := rpc.NewDialer(rpc.Options{})
	if err != nil {
		return err
	}
	return runMaster(ctx, d, j)
}

// runUnmanaged is the master in the client's own process.
func runUnmanaged(ctx context.Context, app *rm.Application, j job) error {
	d, err := app.Dialer(ctx)
	if err != nil {
		return err
	}
	return runMaster(ctx, d, j)
}

// runMaster is one attempt. If it returns an error, the application is still
// registered and its containers run on, for the next attempt to take over.
func runMaster(ctx context.Context, d *rpc.Dialer, j job) error {
	submission, err := amrm.OpenSubmission(ctx, d)
	if err != nil {
		return err
	}
	defer submission.Close()
	files, err := dfs.New(d)
	if err != nil {
		return err
	}
	defer files.Close()
	nodes, err := nm.New(d, nm.Options{})
	if err != nil {
		return err
	}
	defer nodes.Close()

	// With ManualAck the ResourceManager keeps each exit until it is in our log.
	am, err := amrm.Register(ctx, d, amrm.Options{ManualAck: true})
	if err != nil {
		return err
	}
	defer am.Close()
	attempt := am.Registration().Attempt
	log, err := changelog.Open(ctx, files, submission.ChangeLog, changelog.Options{Attempt: attempt.Number})
	if err != nil {
		return err
	}
	defer log.Close()

	fmt.Println("registered", attempt)
	reports, err := am.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range reports {
		showNode(node)
	}
	s := &scheduler{job: j, submission: submission, am: am, nodes: nodes, log: log}
	return s.run(ctx)
}
