package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// maxSkip is how far ahead it is quicker to read on than to ask for a new stream.
const maxSkip = 256 << 10

var errChanged = errors.New("the file has changed since it was opened")

// A Reader reads a file of any size, from any offset, in bounded memory. It gives [io.EOF] only at the file's true
// end. It never mixes two files: if its file is replaced, it goes on with the old content or fails.
//
// A Reader is safe for concurrent use, but serves one call at a time: open several to read in parallel. A jump
// costs a new connection, and a read that follows on from the last costs none.
type Reader struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	store   store.Store
	path    string
	info    Info
	version string // of an object

	mu       sync.Mutex
	offset   int64         // of the next Read
	stream   io.ReadCloser // nil until it is needed
	position int64         // of the stream
}

// Open opens a file for reading. ctx governs the Reader's whole life. The caller closes it.
func (f *FS) Open(ctx context.Context, name string) (*Reader, error) {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return nil, err
	}
	info, err := statFile(ctx, s, l, "open")
	if err != nil {
		return nil, err
	}
	r := &Reader{store: s, path: l.Path, info: describe(l, info), version: info.Version}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r, nil
}

// Info describes the file as it was when it was opened.
func (r *Reader) Info() Info { return r.info }

// Read implements [io.Reader].
func (r *Reader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n, err := r.read(p, r.offset)
	r.offset += int64(n)
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, r.fail("read", fmt.Errorf("%w: negative offset", fs.ErrInvalid))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) && err == nil {
		var more int
		more, err = r.read(p[n:], offset+int64(n))
		n += more
	}
	return n, err
}

// Seek implements [io.Seeker], without any I/O. The end is the size that [Reader.Info] tells.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.info.Size
	default:
		return r.offset, r.fail("seek", fmt.Errorf("%w: whence is %d", fs.ErrInvalid, whence))
	}
	if offset < 0 {
		return r.offset, r.fail("seek", fmt.Errorf("%w: negative offset", fs.ErrInvalid))
	}
	r.offset = offset
	return offset, nil
}

// Close interrupts a read that is under way. Later ones fail with [fs.ErrClosed]. Close may be repeated.
func (r *Reader) Close() error {
	r.cancel(fs.ErrClosed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropStream()
	return nil
}

func (r *Reader) read(p []byte, offset int64) (int, error) {
	if err := context.Cause(r.ctx); err != nil {
		return 0, r.fail("read", err)
	}
	if err := r.moveTo(offset); err != nil {
		return 0, err
	}
	n, err := r.stream.Read(p)
	r.position += int64(n)
	if err != nil && err != io.EOF {
		r.dropStream()
	}
	return n, err
}

// moveTo leaves a stream at an offset.
func (r *Reader) moveTo(offset int64) error {
	if gap := offset - r.position; r.stream != nil && gap > 0 && gap <= maxSkip {
		skipped, _ := io.CopyN(io.Discard, r.stream, gap) // if that falls short, a new stream shows why
		r.position += skipped
	}
	if r.stream != nil && r.position == offset {
		return nil
	}
	r.dropStream()
	stream, err := r.store.OpenAt(r.ctx, r.path, offset)
	if err != nil {
		return err
	}
	now, err := r.store.Stat(r.ctx, r.path)
	if err == nil && (!now.ModTime.Equal(r.info.ModTime) || now.Size < r.info.Size || now.Version != r.version) {
		err = r.fail("read", errChanged)
	}
	if err != nil {
		_ = stream.Close()
		return err
	}
	r.stream, r.position = stream, offset
	return nil
}

func (r *Reader) dropStream() {
	if r.stream != nil {
		_ = r.stream.Close()
		r.stream = nil
	}
}

func (r *Reader) fail(op string, err error) error {
	return &fs.PathError{Op: op, Path: r.info.URL, Err: err}
}
