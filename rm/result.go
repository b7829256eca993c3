package rm

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/internal/storage/rendezvous"
)

// Result returns what the AM gave to master.Master.SetResult before it finished. It is nil if the AM gave
// nothing or never finished, and fails with [ErrNotEnded] while the application lives.
//
// The result stays in the application's directory until [Application.Cleanup]. [Application.Supervise],
// which cleans up, returns it in [Report.Result] instead.
func (a *Application) Result(ctx context.Context) ([]byte, error) {
	report, err := a.Report(ctx)
	if err != nil {
		return nil, err
	}
	return a.readResult(ctx, report)
}

func (a *Application) readResult(ctx context.Context, report Report) (result []byte, err error) {
	switch {
	case !report.State.Ended():
		err = fmt.Errorf("%w: it is %v", ErrNotEnded, report.State)
	case report.State == Finished:
		var dir string
		if dir, err = a.directory(ctx); err == nil {
			result, err = rendezvous.ReadResult(ctx, a.client.fs, dir, report.Attempt)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("rm: result of %s: %w", a.id, err)
	}
	return result, nil
}
