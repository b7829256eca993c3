package dfs

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"sync"
)

const writeBufferSize = 64 << 10

// WriteFrom is [FS.WriteFile] for content of any size, which it copies in bounded memory. If reading the content
// fails, the file stays as it was. Content that is an [io.Seeker] at its start, such as a file that has just been
// opened, is read again if a datanode fails in the middle of a block.
func (f *FS) WriteFrom(ctx context.Context, name string, content io.Reader) error {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return err
	}
	if seeker, ok := content.(io.Seeker); ok {
		if offset, err := seeker.Seek(0, io.SeekCurrent); err != nil || offset != 0 { // a pipe has the method too
			content = struct{ io.Reader }{content}
		}
	}
	return s.Put(ctx, l.Path, content)
}

// A Writer writes a file of any size in bounded memory. Nobody sees the content until [Writer.Close] succeeds. It
// is for one goroutine.
type Writer struct {
	buffer *bufio.Writer
	pipe   *io.PipeWriter
	cancel context.CancelCauseFunc
	result func() error // waits for the upload to end
	closed bool
}

// Create is [FS.WriteFrom] for content that the caller writes. ctx governs the Writer's whole life. The caller ends
// it with [Writer.Close] or [Writer.Abort]. A file that cannot be created shows as an error of Write or Close.
func (f *FS) Create(ctx context.Context, name string) (*Writer, error) {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return nil, err
	}
	content, pipe := io.Pipe()
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { _ = pipe.CloseWithError(context.Cause(ctx)) })
	done := make(chan error, 1)
	go func() {
		done <- s.Put(ctx, l.Path, content)
		cancel(fs.ErrClosed)
	}()
	result := sync.OnceValue(func() error { return <-done })
	return &Writer{buffer: bufio.NewWriterSize(pipe, writeBufferSize), pipe: pipe, cancel: cancel, result: result}, nil
}

// Write implements [io.Writer]. It buffers, so a failure may show only later.
func (w *Writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, fs.ErrClosed
	}
	n, err := w.buffer.Write(p)
	if err != nil {
		err = w.result() // the pipe breaks only when the upload has failed
	}
	return n, err
}

// Close stores the rest, and puts the file in place. It may be repeated, with the same result.
func (w *Writer) Close() error {
	w.closed = true
	_ = w.pipe.CloseWithError(w.buffer.Flush()) // without an error, the content ends here
	return w.result()
}

// Abort discards what was written, and leaves the file as it was. After Close it does nothing, so defer it.
func (w *Writer) Abort() {
	w.closed = true
	_ = w.pipe.CloseWithError(fs.ErrClosed)
	w.cancel(fs.ErrClosed)
	_ = w.result()
}
