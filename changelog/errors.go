package changelog

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/yarnam/yarnam/internal/wire/sentinel"
	"github.com/yarnam/yarnam/rpc"
)

// The errors of this package match these with [errors.Is]. They match [rpc.ErrClosed] once the Log,
// or the FS under it, is closed, and [errors.ErrUnsupported] where a log cannot live: in an object
// store whose driver is not imported, or that has no conditional writes.
var (
	// ErrFenced means that another writer has the log, or that it has been deleted. The AM should
	// exit and leave its containers alone.
	ErrFenced = errors.New("fenced out")

	// ErrNotFound means that the directory holds no log.
	ErrNotFound = errors.New("no log found")

	// ErrCorrupt means that the log is damaged. Its files are left as they are.
	ErrCorrupt = errors.New("damaged")

	// ErrVersion means that a newer version of this library wrote the log.
	ErrVersion = errors.New("unknown format version")

	// ErrUnavailable means that the file system kept failing, or stayed full, for [Options.OutageLimit].
	ErrUnavailable = sentinel.Unavailable.New("file system unavailable")

	// ErrTooLarge means that a commit exceeds [MaxNameLen], [MaxValueLen] or [MaxCommitSize], or would
	// take the state past [Options.MaxStateSize].
	ErrTooLarge = sentinel.TooLarge.New("too large")
)

var (
	errNoLog = fmt.Errorf("%w: it was never created, or has been deleted", ErrNotFound)
	errTaken = fmt.Errorf("%w: another writer has opened it, or it has been deleted", ErrFenced)
)

func errLaterAttempt(theirs, ours int) error {
	return fmt.Errorf("%w: attempt %d has opened it, and this is attempt %d", ErrFenced, theirs, ours)
}

func errOccupied(name string) error {
	return fmt.Errorf("the directory holds %q: a log needs one of its own, which is deleted with it", name)
}

// isFull reports whether a disk or a quota has no room.
func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// isTransient reports whether trying again might help.
func isTransient(err error) bool {
	lasting := []error{
		ErrFenced, ErrNotFound, ErrCorrupt, ErrVersion, errors.ErrUnsupported, rpc.ErrClosed,
		fs.ErrPermission, fs.ErrInvalid, rpc.ErrAccessDenied, rpc.ErrInvalidToken, rpc.ErrNoCredentials, rpc.ErrAuthentication,
		syscall.ENOTDIR, syscall.EROFS,
	}
	return !slices.ContainsFunc(lasting, func(target error) bool { return errors.Is(err, target) })
}
