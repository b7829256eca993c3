package master

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// finalDiagnostics bounds the text of Finish, in bytes: the ResourceManager's
// default for yarn.app.attempt.diagnostics.limit.kc, less room for its own.
const finalDiagnostics = 60 << 10

// A finishingError is the cause of a master's end by Finish. As the first cause
// stands, so does the first verdict.
type finishingError struct {
	status      records.FinalStatus
	diagnostics string

	turn      chan struct{} // full during a call of Finish
	confirmed bool          // guarded by turn
	once      sync.Once
	returned  chan struct{} // closed once a call of Finish has returned
}

func (*finishingError) Error() string {
	return "master: the application is finishing: " + rpc.ErrClosed.Error()
}

func (*finishingError) Unwrap() error { return rpc.ErrClosed }

// finishing returns nil unless it is Finish that has ended the master.
func (m *Master) finishing() *finishingError {
	f, _ := errors.AsType[*finishingError](m.Err())
	return f
}

// Finish ends the application with the given verdict, and waits for the
// ResourceManager to confirm it. YARN then stops whatever still runs. Only
// after that are the change log and the staged files deleted, all but a result from
// [Master.SetResult] and what rm.Spec.Keep keeps; a failure to delete them is logged. Finish may be called again, after a failure too, but
// the first verdict stands. Call [Master.Close] afterwards. A handler on the
// [Server] may pass its own context, although that ends with the master.
//
// Diagnostics of more than 60 KiB lose their middle, as YARN would cut off their end.
func (m *Master) Finish(ctx context.Context, status records.FinalStatus, diagnostics string) error {
	if status <= records.FinalUndefined || status > records.FinalEnded {
		return fmt.Errorf("master: finish: the status %v is no verdict", status)
	}
	wasLive := ctx.Err() == nil
	m.halt(&finishingError{
		status: status, diagnostics: core.Shorten(diagnostics, finalDiagnostics),
		turn: make(chan struct{}, 1), returned: make(chan struct{}),
	})
	f := m.finishing()
	if f == nil {
		return m.Err()
	}
	defer f.once.Do(func() { close(f.returned) })
	if wasLive && errors.Is(context.Cause(ctx), f) { // as a handler's is, it was ended by this very finish
		deadline, bounded := ctx.Deadline()
		if ctx = context.WithoutCancel(ctx); bounded {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline)
			defer cancel()
		}
	}
	if err := m.unregister(ctx, f); err != nil {
		return fmt.Errorf("master: finish: %w", err)
	}
	return nil
}

func (m *Master) unregister(ctx context.Context, f *finishingError) error {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if f.confirmed {
		return nil
	}
	if err := m.checkFence(ctx); err != nil {
		return err
	}
	if err := m.storeResult(ctx); err != nil {
		return err
	}
	removeLog := m.saveHistory(ctx, f.status)
	m.clearLiveTrackingURL()
	if err := m.am.Finish(ctx, f.status, f.diagnostics); err != nil {
		return err
	}
	f.confirmed = true
	m.cleanUp(ctx, removeLog)
	return nil
}

// checkFence fails if a successor has taken over the log. Only an unmanaged
// master needs to ask: the ResourceManager cannot tell it from its successor,
// which has the same attempt number.
func (m *Master) checkFence(ctx context.Context) error {
	if m.changes == nil || inContainer(m.dialer.Getenv) {
		return nil
	}
	return m.changes.Commit(ctx)
}
