package rm

import (
	"context"
	"fmt"
	"time"
)

// cleanupTimeout bounds killing an application and removing its files.
const cleanupTimeout = time.Minute

// Supervise is [Application.Wait] for a client whose application should not
// outlive it. If ctx ends first, it kills the application. Either way it then
// removes the application's files but for what [Spec.Keep] keeps, and returns the
// last report, with any [Report.Result]. Killing and removing get a minute beyond ctx.
//
// As with Wait, [Report.Err] tells whether the application succeeded. The error
// says what may be left: the running application, or just its files.
func (a *Application) Supervise(ctx context.Context) (Report, error) {
	report, err := a.Wait(ctx)
	interrupted := err != nil && ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if interrupted {
		if err = a.Kill(ctx); err == nil {
			report, err = a.Report(ctx)
		}
	}
	if err != nil {
		return report, fmt.Errorf("%w; the application may still be running", err)
	}
	if report.Result, err = a.readResult(ctx, report); err != nil {
		return report, fmt.Errorf("%w; the application's files are left", err)
	}
	if err := a.settle(ctx, report); err != nil {
		return report, fmt.Errorf("rm: clean up after %s: %w", a.id, err)
	}
	return report, nil
}
