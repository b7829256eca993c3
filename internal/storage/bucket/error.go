package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

// ErrNoRanges is for a server that answers a read from an offset with the whole object.
var ErrNoRanges = fmt.Errorf("%w: the store cannot read from an offset", errors.ErrUnsupported)

// A StatusError is a server's refusal of a request. It matches [fs.ErrNotExist], [fs.ErrExist], [fs.ErrPermission],
// [errors.ErrUnsupported] or [fs.ErrInvalid], unless the request may succeed if it is sent again.
type StatusError struct {
	Status  int    // of HTTP
	Code    string // the store's own name for the error, if any
	Message string // must hold no secret
	Kind    error  // what it matches, where the status alone would mislead
	Again   bool   // the request may succeed if it is sent again, whatever the status suggests
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the store answered %d %s", e.Status, cmp.Or(e.Code, http.StatusText(e.Status)))
	if message := strings.Join(strings.Fields(e.Message), " "); message != "" {
		text += fmt.Sprintf(": %.300s", message)
	}
	return text
}

// Unwrap returns the kind of a lasting refusal, or nil.
func (e *StatusError) Unwrap() error {
	if e.Again {
		return nil
	}
	if e.Kind != nil {
		return e.Kind
	}
	switch e.Status {
	case http.StatusNotFound:
		return fs.ErrNotExist
	case http.StatusPreconditionFailed:
		return fs.ErrExist
	case http.StatusUnauthorized, http.StatusForbidden:
		return fs.ErrPermission
	case http.StatusNotImplemented:
		return errors.ErrUnsupported
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return nil
	}
	if e.Status >= http.StatusInternalServerError {
		return nil
	}
	return fs.ErrInvalid
}

// Unsupported returns the error for a setting that asks for what a driver cannot do.
func Unsupported(key, want string) error {
	return fmt.Errorf("%s: %w: %s", key, errors.ErrUnsupported, want)
}
