package rm

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// ErrNotEnded means that an application's files cannot be removed yet.
var ErrNotEnded = errors.New("the application has not ended")

// An Application is a handle on a submitted application. It is safe for
// concurrent use, and works until its [Client] is closed.
type Application struct {
	client    *Client
	id        records.ApplicationID
	place     place  // zero if attached
	root      string // of an attached one's directory; empty for the default
	hangUps   *hangUps
	secret    rpc.AppSecret // zero if attached
	filesOnly bool          // the caller has nothing that the ResourceManager accepts
	toServer  bool          // look-ups are for the AM's shared server
	unmanaged *unmanaged    // nil if attached or managed
}

// ID returns the application's id.
func (a *Application) ID() records.ApplicationID { return a.id }

// String returns the application's id.
func (a *Application) String() string { return a.id.String() }

// Report returns where the application stands now.
func (a *Application) Report(ctx context.Context) (Report, error) {
	wire, err := a.fetch(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("rm: report on %s: %w", a.id, err)
	}
	return reportFromPB(wire), nil
}

// Watch yields a report at once, and another each time that the state, attempt,
// progress, diagnostics, tracking URL or number of containers is seen to change.
// The last is that of the application's end, or an error. Watch polls, quickly at
// first and then less often, down to once a second.
func (a *Application) Watch(ctx context.Context) iter.Seq2[Report, error] {
	return func(yield func(Report, error) bool) {
		var last *Report
		_, err := a.await(ctx, func(wire *pb.ApplicationReport) bool {
			r := reportFromPB(wire)
			if last != nil && !r.differs(last) {
				return false
			}
			last = &r
			return !yield(r, nil) || r.State.Ended()
		})
		if err != nil {
			yield(Report{}, fmt.Errorf("rm: watch %s: %w", a.id, err))
		}
	}
}

func (r Report) differs(other *Report) bool {
	return r.State != other.State || r.Attempt != other.Attempt || r.Progress != other.Progress ||
		r.Diagnostics != other.Diagnostics || r.Containers != other.Containers || r.OriginalTrackingURL != other.OriginalTrackingURL
}

// Wait waits for the application to end, and returns its last report. The error
// is only that of waiting: [Report.Err] tells whether the application succeeded.
// If ctx ends, the application runs on.
func (a *Application) Wait(ctx context.Context) (report Report, err error) {
	for r, err := range a.Watch(ctx) {
		if err != nil {
			return report, err
		}
		report = r
	}
	return report, nil
}

// Kill ends the application and all its containers, and waits until the
// ResourceManager has recorded that. An application that has ended stays as it is.
func (a *Application) Kill(ctx context.Context) error {
	request := &pb.KillApplicationRequest{ApplicationId: convert.ApplicationIDToPB(a.id)}
	err := a.poll(ctx, func() (bool, error) {
		var response pb.KillApplicationResponse
		err := a.client.call(ctx, "forceKillApplication", request, &response)
		return response.GetIsKillCompleted(), err
	})
	if err == nil { // for an unmanaged AM the reply comes first
		_, err = a.await(ctx, func(r *pb.ApplicationReport) bool { return stateFromPB(r.GetYarnApplicationState()).Ended() })
	}
	if err != nil {
		return fmt.Errorf("rm: kill %s: %w", a.id, err)
	}
	return nil
}

// Cleanup removes the staged files and the change log of an application that has
// ended, or that the ResourceManager no longer knows, whatever its [Spec.Keep]. Otherwise it fails with
// [ErrNotEnded]. Its files in the user's cache stay, until they are old. An AM on
// package master cleans up by itself when it finishes, but cannot when it is killed or
// runs out of attempts. Cleanup may be repeated.
func (a *Application) Cleanup(ctx context.Context) error {
	if err := a.cleanup(ctx); err != nil {
		return fmt.Errorf("rm: clean up after %s: %w", a.id, err)
	}
	return nil
}

func (a *Application) cleanup(ctx context.Context) error {
	wire, err := a.fetch(ctx)
	switch state := stateFromPB(wire.GetYarnApplicationState()); {
	case errors.Is(err, rpc.ErrApplicationNotFound):
	case err != nil:
		return err
	case !state.Ended():
		return fmt.Errorf("%w: it is %v; wait for it, or kill it", ErrNotEnded, state)
	}
	return a.removeFiles(ctx)
}

func (a *Application) removeFiles(ctx context.Context) error {
	if a.place.root != "" { // only Submit knows all of it
		return a.client.remove(ctx, a.place)
	}
	dir, found, err := a.findDirectory(ctx)
	if !found {
		return err
	}
	log, err := a.client.findLog(ctx, dir, a.id.String())
	if err != nil {
		return err
	}
	return a.client.remove(ctx, place{dir: dir, log: log})
}

// directory returns the URL of the application's private directory, which may be gone.
func (a *Application) directory(ctx context.Context) (string, error) {
	dir, _, err := a.findDirectory(ctx)
	return dir, err
}

func (a *Application) findDirectory(ctx context.Context) (dir string, found bool, err error) {
	if a.place.dir != "" {
		return a.place.dir, true, nil
	}
	roots, err := a.client.stagingRoots(a.root)
	if err != nil {
		return "", false, err
	}
	return a.client.findDirectory(ctx, roots, a.id.String())
}

func (a *Application) fetch(ctx context.Context) (*pb.ApplicationReport, error) {
	var response pb.GetApplicationReportResponse
	request := &pb.GetApplicationReportRequest{ApplicationId: convert.ApplicationIDToPB(a.id)}
	err := a.client.call(ctx, "getApplicationReport", request, &response)
	return response.GetApplicationReport(), err
}

// await fetches reports until done accepts one, and returns that.
func (a *Application) await(ctx context.Context, done func(*pb.ApplicationReport) bool) (report *pb.ApplicationReport, err error) {
	err = a.poll(ctx, func() (bool, error) {
		var err error
		report, err = a.fetch(ctx)
		return err == nil && done(report), err
	})
	return report, err
}
