package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"syscall"

	"github.com/yarnam/yarnam/internal/storage/bucket"
)

var (
	errReplaced = errors.New("the file was replaced while it was being read")
	errSource   = errors.New("the content could not be read")
)

// An uploadSource keeps a failure of the content from an SDK, which would take io.ErrUnexpectedEOF for the
// end and store a part of the file. It also keeps an SDK's goroutine from reading on after the upload.
type uploadSource struct {
	io.Reader

	mu    sync.Mutex
	err   error
	ended bool
}

func (s *uploadSource) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || s.err != nil {
		return 0, errSource
	}
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
		return 0, errSource
	}
	return n, err
}

// end returns the content's error, if any.
func (s *uploadSource) end() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	return s.err
}

// Read implements [Store].
func (o *Objects) Read(ctx context.Context, path string) (data []byte, err error) {
	err = o.Scan(ctx, path, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Scan implements [Store].
func (o *Objects) Scan(ctx context.Context, path string, read func(io.Reader) error) error {
	r, err := o.OpenAt(ctx, path, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	return read(r)
}

// OpenAt implements [Store]. The stream goes on where it was if its connection breaks.
func (o *Objects) OpenAt(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	if path == "/" {
		return nil, o.named("read", path, syscall.EISDIR)
	}
	r := &objectReader{store: o, path: path, offset: offset}
	r.ctx, r.release = o.bind(ctx)
	if err := o.retry(r.ctx, r.connect); err != nil {
		r.release()
		return nil, o.named("read", path, err)
	}
	return r, nil
}

// An objectReader reads one version of an object.
type objectReader struct {
	store   *Objects
	ctx     context.Context
	release func()
	path    string

	offset  int64
	version string        // empty until the first reply
	body    io.ReadCloser // nil after a failure
}

func (r *objectReader) connect() error {
	body, version, err := r.store.bucket.Get(r.ctx, keyOf(r.path), r.offset)
	if refusal, ok := errors.AsType[*bucket.StatusError](err); ok && refusal.Status == http.StatusRequestedRangeNotSatisfiable {
		var object bucket.Object // the offset is at the end, or past it
		object, err = r.store.bucket.Stat(r.ctx, keyOf(r.path))
		body, version = http.NoBody, object.Version
		if err == nil && object.Size > r.offset {
			return finalError{errReplaced}
		}
	}
	switch {
	case err != nil:
		return err
	case r.version != "" && version != r.version:
		_ = body.Close()
		return finalError{errReplaced}
	}
	r.body, r.version = body, version
	return nil
}

func (r *objectReader) Read(p []byte) (n int, err error) {
	ended := false
	err = r.store.retry(r.ctx, func() (err error) {
		if r.body == nil {
			if err := r.connect(); err != nil {
				return err
			}
		}
		n, err = r.body.Read(p)
		r.offset += int64(n)
		if ended = err == io.EOF; ended || err == nil {
			return nil
		}
		_ = r.body.Close()
		if r.body = nil; n > 0 {
			return nil
		}
		return err
	})
	if ended {
		return n, io.EOF
	}
	return n, r.store.named("read", r.path, err)
}

func (r *objectReader) Close() error {
	if r.body != nil {
		_ = r.body.Close()
	}
	r.release()
	return nil
}
