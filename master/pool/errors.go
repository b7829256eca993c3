package pool

import (
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/master/pool/internal/core"
	"github.com/yarnam/yarnam/rpc"
)

// An [ItemError] matches the one of these that tells how the item ended, or [rpc.ErrTooLarge].
var (
	// ErrFailed means that the last try returned an error or panicked, or that its command did not exit with 0.
	ErrFailed = errors.New("failed")
	// ErrOverTime means that the last try passed [Options.RunLimit].
	ErrOverTime = errors.New("ran too long")
	// ErrLost means that the item's worker was lost, and it could not be repeated. It may have run.
	ErrLost = errors.New("was lost")
	// ErrCrashed means that the item kills the workers that run it.
	ErrCrashed = errors.New("kills its workers")
	// ErrCanceled means that [Pool.Cancel] or [Item.Cancel] came before the result.
	ErrCanceled = errors.New("was canceled")
)

var (
	// ErrChanged means that the log has a result under an item's name and index, of another function
	// or argument. Give each map a name of its own, and the same arguments in the same order in every attempt.
	ErrChanged = errors.New("the logged result is of another function or argument")
	// ErrInUse means that a name stands for a map that still runs, or for another item that has not ended.
	ErrInUse = core.ErrOpen
	// ErrNoWorkers ends a pool that has no worker, if the cluster refuses its request or four workers
	// in a row end before they are ready. One that has worked before, or whose nodes fail its
	// launches, tries for about five minutes.
	ErrNoWorkers = core.ErrNoWorkers
	// ErrStopped means that [Pool.Stop] has been called.
	ErrStopped = errors.New("the pool is stopped")
)

// An ItemError says why an item ended without success. It is the same in every attempt.
type ItemError struct {
	// Name is that of the item or of its map, and Index its position in that map.
	Name  string
	Index int
	Tries int
	// Text is that of the last try's error, up to 4 KiB. Its type does not travel.
	Text string

	outcome core.Outcome
}

func (e *ItemError) Error() string {
	text := fmt.Sprintf("item %s[%d] %v", e.Name, e.Index, e.Unwrap())
	if e.outcome == core.TooLarge {
		text = fmt.Sprintf("item %s[%d] failed", e.Name, e.Index)
	}
	if e.Tries > 1 {
		text += fmt.Sprintf(" (%d tries)", e.Tries)
	}
	if e.Text != "" {
		text += ": " + e.Text
	}
	return text
}

// Unwrap returns [ErrFailed], [ErrOverTime], [ErrLost], [ErrCrashed], [ErrCanceled] or [rpc.ErrTooLarge].
func (e *ItemError) Unwrap() error {
	switch e.outcome {
	case core.OverTime:
		return ErrOverTime
	case core.TooLarge:
		return rpc.ErrTooLarge
	case core.Lost:
		return ErrLost
	case core.Crashed:
		return ErrCrashed
	case core.Canceled:
		return ErrCanceled
	default:
		return ErrFailed
	}
}

// A sizeError names what is over [MaxSize].
type sizeError string

func (e sizeError) Error() string {
	return fmt.Sprintf("its %s has over %d bytes; put that in a file, and pass the file's name", string(e), MaxSize)
}

// maxErrorText bounds [ItemError.Text], in bytes.
const maxErrorText = 4 << 10

// failure returns the result for an error of an item's own.
func failure(err error) core.Result {
	text := err.Error()
	r := core.Result{Outcome: core.Failed, Error: text[:min(len(text), maxErrorText)]}
	if _, ok := errors.AsType[sizeError](err); ok {
		r.Outcome = core.TooLarge
	}
	return r
}
