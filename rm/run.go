package rm

import (
	"context"
	"errors"
)

// Run is a whole client, as master.Run is a whole AM. It submits spec to the cluster
// that the environment names, and sees the application through as
// [Application.Supervise] does: if ctx ends, the application is killed. It returns nil
// if the application succeeded and its files are removed. Otherwise the error has the
// diagnostics, and matches the cause of ctx if that has ended.
//
// For anything more, such as the application's id or progress, use a [Client].
func Run(ctx context.Context, spec Spec) error {
	if spec.Unmanaged {
		return errors.New("rm: Run cannot be the AM of an unmanaged application: use Client.Submit and Application.Dialer")
	}
	client, err := New(nil)
	if err != nil {
		return err
	}
	defer client.Close()
	app, err := client.Submit(ctx, spec)
	if err != nil {
		return err
	}
	report, err := app.Supervise(ctx)
	if report.State.Ended() {
		err = errors.Join(report.Err(), err)
	}
	if err == nil {
		return nil
	}
	return errors.Join(context.Cause(ctx), err)
}
