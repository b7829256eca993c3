package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/rm"
)

// A client feeds the master its lines, and prints the outputs.
type client struct {
	stdin  io.Reader
	input  *input
	failed int
}

func newClient(stdin io.Reader) *client { return &client{stdin: stdin, input: newInput()} }

// run returns once all is printed, or the application has ended. Its error kills the application.
func (c *client) run(ctx context.Context, a *app.Client) error {
	ctx, cancel := context.WithCancel(ctx)
	var pings sync.WaitGroup
	defer pings.Wait()
	defer cancel()
	pings.Go(func() { keepPinging(ctx, a.Master) })
	go c.input.read(c.stdin, a.Stderr) // nothing can interrupt a read of the terminal
	// The master takes the total from the first request, and by the time that it is up a file has been read.
	_, _ = ping.Call(ctx, a.Master, call.None{}) // the next call meets the same error

	progress := progress{out: a.Stderr}
	for next := 0; ; {
		req, inputErr := c.input.offer(next)
		req.Failed = c.failed
		complete := req.Ended && req.Printed == req.Total
		if complete {
			if progress.finish(req); inputErr != nil {
				return inputErr
			}
		}
		rep, err := exchange.Call(ctx, a.Master, req)
		switch {
		case errors.Is(err, rm.ErrEnded) || ctx.Err() != nil: // the verdict or the signal says why
			return nil
		case err != nil:
			return err
		case complete:
			confirm(ctx, a, req)
			return nil
		}
		if err := c.print(a, rep.Outputs); err != nil {
			return fmt.Errorf("write the output: %w", err)
		}
		next = rep.Next
		progress.update(time.Now(), req, rep)
	}
}

// confirm repeats the last request until the application has ended. A master that dies before
// then leaves a successor that waits for it.
func confirm(ctx context.Context, a *app.Client, last request) {
	for {
		waiting, cancel := context.WithTimeout(ctx, 2*time.Second)
		_, err := a.Application.Wait(waiting)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return
		}
		if _, err := exchange.Call(ctx, a.Master, last); err != nil {
			return
		}
	}
}

func (c *client) print(a *app.Client, outputs []output) error {
	stdout := bufio.NewWriter(a.Stdout)
	for _, o := range outputs {
		line, number := c.input.drop()
		if _, _ = stdout.Write(o.Stdout); len(o.Stderr) > 0 || o.Failure != "" { // Flush returns the error
			if err := stdout.Flush(); err != nil {
				return err
			}
			_, _ = a.Stderr.Write(o.Stderr) // there is nowhere else to complain
		}
		if o.Failure != "" {
			c.failed++
			fmt.Fprintf(a.Stderr, "parallel: line %d (%.100q) failed: %s\n", number, line, o.Failure)
		}
	}
	return stdout.Flush()
}

func keepPinging(ctx context.Context, master *call.Client) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(pingInterval):
			_, _ = ping.Call(ctx, master, call.None{}) // the other call meets the same error
		}
	}
}
