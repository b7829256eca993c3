package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// explainAfter is how long the master may take to start before the client shows
// what the ResourceManager says it is waiting for.
const explainAfter = 10 * time.Second

// A Client is what [Spec.Client] knows of the application that it has submitted.
type Client struct {
	Process
	// Application is the one that was submitted.
	Application *rm.Application
	// Master calls the application's master.
	Master *call.Client

	embedded Cluster   // nil on a real cluster
	notices  io.Writer // for what the client itself prints as output
}

func runClient(ctx context.Context, p Process, spec Spec) (err error) {
	switch {
	case spec.Submit.Unmanaged:
		return errors.New("app: Spec.Submit.Unmanaged is set: use rm.Client.Submit and master.Run")
	case spec.Timeout < 0:
		return errors.New("app: Spec.Timeout is negative")
	case spec.Timeout > 0:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, spec.Timeout, fmt.Errorf("timed out after %v", spec.Timeout))
		defer cancel()
	}
	c := &Client{Process: p, notices: p.Stdout}
	if spec.OwnOutput {
		c.notices = p.Stderr
	}
	if c.Dialer == nil && spec.Embedded != nil {
		if c.embedded, err = spec.Embedded.Start(c.notices, c.Stderr); err != nil {
			return err
		}
	}
	if c.embedded != nil {
		defer func() { err = errors.Join(err, c.embedded.Close()) }()
		c.Dialer = c.embedded.Dialer()
	}
	if err := c.fillDialer(spec.credentials()); err != nil {
		return err
	}
	cluster, err := rm.New(c.Dialer)
	if err != nil {
		return err
	}
	defer cluster.Close()

	submit := spec.submission(p.Args)
	if submit.Progress == nil {
		submit.Progress = func(u rm.Upload) { fmt.Fprintln(c.Stderr, u) }
	}
	if c.Application, err = cluster.Submit(ctx, submit); err != nil {
		return err
	}
	fmt.Fprintln(c.notices, "submitted", c.Application)
	if spec.Detach && c.embedded != nil {
		fmt.Fprintf(c.notices, "To reach this cluster from another terminal:\n  export HADOOP_CONF_DIR=%s\n", c.embedded.SiteDir())
	}
	c.Master = call.NewClient(c.Application)
	defer c.Master.Close()
	return c.follow(ctx, spec)
}

// credentials returns the client's, or nil for those of the environment.
func (s Spec) credentials() *rpc.Credentials {
	if s.Submit.Keytab == "" {
		return nil
	}
	return rpc.KeytabCredentials(s.Submit.Keytab, s.Submit.Principal)
}

// submission returns Submit with its defaults.
func (s Spec) submission(args []string) rm.Spec {
	submit := s.Submit
	submit.Name = cmp.Or(submit.Name, s.Name)
	submit.Keep = cmp.Or(submit.Keep, rm.DefaultKeep)
	if submit.Args == nil {
		submit.Args = args
	}
	if s.Timeout > 0 {
		submit.Lifetime = cmp.Or(submit.Lifetime, s.Timeout+time.Minute)
	}
	return submit
}

// follow runs [Spec.Client], and sees the application through unless it detaches.
func (c *Client) follow(ctx context.Context, spec Spec) error {
	ctx, kill := context.WithCancelCause(ctx)
	var own, progress sync.WaitGroup
	defer func() {
		kill(nil)
		own.Wait()
		progress.Wait()
	}()
	var ownErr error
	if spec.Client != nil {
		own.Go(func() {
			if ownErr = spec.Client(ctx, c); ownErr != nil {
				kill(ownErr)
			}
		})
	}
	if spec.Detach && c.embedded == nil {
		if own.Wait(); ctx.Err() == nil {
			return nil
		}
	}
	watching, ended := context.WithCancel(ctx)
	progress.Go(func() { showProgress(watching, c.Application, c.Stderr, !spec.OwnOutput) })
	report, err := c.Application.Supervise(ctx)
	ended()
	if !report.State.Ended() {
		return errors.Join(context.Cause(ctx), err)
	}
	own.Wait()
	progress.Wait()
	if err != nil {
		fmt.Fprintln(c.Stderr, "warn:", err)
	}
	fmt.Fprintln(c.notices, c.Application, report.FinalStatus)
	if _, err := c.notices.Write(report.Result); err != nil {
		return fmt.Errorf("app: print the result: %w", err)
	}
	if err := report.Err(); err != nil {
		if spec.ResumeFlag != "" && spec.Submit.Keep >= 0 && !spec.Submit.NoChangeLog && c.embedded == nil {
			err = fmt.Errorf("%w\nTo do only what is left, run it again with %s %s", err, spec.ResumeFlag, c.Application)
		}
		return errors.Join(context.Cause(ctx), err)
	}
	if report.Diagnostics != "" {
		fmt.Fprintln(c.notices, report.Diagnostics)
	}
	return ownErr
}

// showProgress prints each change of the application's state, and where its status page is.
func showProgress(ctx context.Context, application *rm.Application, out io.Writer, withPercent bool) {
	ctx, cancel := context.WithCancel(ctx)
	var explaining sync.WaitGroup
	defer explaining.Wait()
	defer cancel()
	explaining.Go(func() {
		select {
		case <-ctx.Done():
		case <-time.After(explainAfter):
			if r, err := application.Report(ctx); err == nil && r.State == rm.Accepted {
				fmt.Fprintln(out, "still waiting for the master to start:", r.Diagnostics)
			}
		}
	})
	shown, linked := "", false
	for r, err := range application.Watch(ctx) {
		if err != nil || r.State.Ended() {
			return
		}
		line := r.State.String()
		if withPercent {
			line += fmt.Sprintf(" %.0f%%", 100*r.Progress)
		}
		if r.Attempt > 1 {
			line += fmt.Sprintf(" (attempt %d)", r.Attempt)
		}
		if line != shown {
			fmt.Fprintln(out, line)
		}
		if shown = line; !linked && r.OriginalTrackingURL != "" {
			linked = true
			fmt.Fprintln(out, "status page:", r.TrackingURL)
		}
	}
}
