package master

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

var errClosed = fmt.Errorf("master: %w", rpc.ErrClosed)

// A Master is one attempt of an application's master. [Run] or [Open] makes one.
type Master struct {
	dialer    *rpc.Dialer
	log       *zap.Logger
	am        *amrm.Client
	nm        *nm.Client
	callersNM *nm.Client // for Task.Handle, so that the caller's callbacks never hold up the master's
	fs        *dfs.FS
	attempt   records.AttemptID
	host      string
	server    Server
	tracking  tracking
	shared    sync.Map // see Shared
	opened    time.Time

	summarizers summarizers
	upgrades    upgrades

	submission *amrm.Submission
	logDir     string         // empty without a log
	changes    *changelog.Log // nil without one
	stateLimit int64

	ctx     context.Context // ends, with the cause, when the master does
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup
	close   func() error

	inbox     chan func(*driver)
	writes    chan write    // from the driver to the log's writer, one at a time
	recovered chan struct{} // closed once no try of an earlier attempt is awaited
	stopped   chan struct{} // closed once the driver has stopped
	last      *driver       // as it was then
}

// Format prints the attempt's id, whatever the verb, and so keeps commands and tokens out of any output.
func (m *Master) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "master of ", m.attempt) }

// Attempt returns the id of this attempt, which holds that of the application.
func (m *Master) Attempt() records.AttemptID { return m.attempt }

// Registration returns what the ResourceManager told this attempt at first: its
// queue, the resource types and profiles, and so on. The caller must not modify it.
func (m *Master) Registration() amrm.Registration { return m.am.Registration() }

// Dialer returns the dialer that the master uses, for other clients to share.
func (m *Master) Dialer() *rpc.Dialer { return m.dialer }

// History returns the application's tasks with their tries, those of earlier attempts included, as far
// as they are in the log. It is empty without a log. Its cost grows with the number of tasks.
func (m *Master) History() changelog.History {
	if m.changes == nil {
		return changelog.History{}
	}
	return m.changes.History()
}

// Done returns a channel that is closed when the master ends.
func (m *Master) Done() <-chan struct{} { return m.ctx.Done() }

// Err returns nil until the master ends, and then why. After Finish or Close
// that matches [rpc.ErrClosed]. A later attempt's takeover matches
// changelog.ErrFenced or [amrm.ErrShutdown], whichever is noticed first.
func (m *Master) Err() error { return context.Cause(m.ctx) }

// Close ends the master's goroutines and connections. It never unregisters and
// stops no task, so without [Master.Finish] a later attempt takes over. It may
// be called more than once.
func (m *Master) Close() error { return m.close() }

func (m *Master) shutDown() error {
	m.halt(errClosed)
	m.server.close()
	var errs []error
	if m.am != nil {
		errs = append(errs, m.am.Close())
	}
	if m.changes != nil {
		errs = append(errs, m.changes.Close())
	}
	if m.callersNM != nil {
		errs = append(errs, m.callersNM.Close())
	}
	if m.nm != nil {
		errs = append(errs, m.nm.Close())
	}
	if m.fs != nil {
		errs = append(errs, m.fs.Close())
	}
	if m.submission != nil {
		_ = m.submission.Close() // it cannot fail
	}
	return errors.Join(errs...)
}

// halt ends the master, unless it has ended, and waits for its goroutines.
func (m *Master) halt(cause error) {
	m.cancel(cause)
	m.workers.Wait()
}

// sustain runs a loop without which the master cannot go on.
func (m *Master) sustain(loop func() error) {
	m.workers.Go(func() { m.giveUp(loop()) })
}

// giveUp ends the attempt for err, unless it has ended.
func (m *Master) giveUp(err error) {
	if m.Err() != nil {
		return
	}
	m.log.Error("this attempt cannot go on; its containers are left to the next", zap.Error(err))
	m.cancel(fmt.Errorf("master: attempt %d ended: %w", m.attempt.Number, err))
	if m.finishing() == nil {
		_ = m.am.Close() // a master that does nothing must not look alive
	}
}
