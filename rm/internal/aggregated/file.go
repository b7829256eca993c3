package aggregated

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/yarnam/yarnam/dfs"
)

// A file reads nodes' files, one at a time. A node may append to one meanwhile, and changes nothing else.
//
// A jump costs a new connection. So the file keeps the bytes round its last read, where indexes and small logs
// are read back and forth.
type file struct {
	ctx    context.Context
	fs     *dfs.FS
	url    string
	reader *dfs.Reader

	window []byte
	start  int64 // of window
}

const windowSize = 256 << 10

// with turns to the file at a URL, and names that in any error.
func (f *file) with(url string, use func(io.ReaderAt) error) (err error) {
	if url != f.url {
		f.close()
		if f.reader, err = f.fs.Open(f.ctx, url); err != nil {
			return err
		}
		f.url = url
	}
	if err := use(f); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

func (f *file) close() {
	if f.reader != nil {
		_ = f.reader.Close() // it has only read
	}
	f.url, f.reader, f.window = "", nil, f.window[:0]
}

func (f *file) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		at := offset + int64(n)
		if at < f.start || at >= f.start+int64(len(f.window)) {
			if err := f.load(at); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], f.window[at-f.start:])
	}
	return n, nil
}

// load moves the window over an offset. It opens the file anew if that has grown, as a [dfs.Reader] then refuses to jump.
func (f *file) load(offset int64) error {
	f.start = offset - offset%windowSize
	size := max(min(f.reader.Info().Size, f.start+windowSize), offset+1) - f.start
	for {
		f.window = slices.Grow(f.window[:0], int(size))[:size]
		n, err := f.reader.ReadAt(f.window, f.start)
		if f.window = f.window[:n]; f.start+int64(n) > offset {
			return nil
		}
		if errors.Is(err, io.EOF) || !f.reopen() {
			return err
		}
	}
}

func (f *file) reopen() bool {
	was := f.reader.Info()
	reader, err := f.fs.Open(f.ctx, was.URL)
	if err != nil {
		return false
	}
	now := reader.Info()
	if now.Size < was.Size || now.ModTime.Equal(was.ModTime) {
		_ = reader.Close()
		return false
	}
	_ = f.reader.Close()
	f.reader = reader
	return true
}
