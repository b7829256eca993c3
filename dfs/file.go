package dfs

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/yarnam/yarnam/internal/store"
)

const (
	// MaxReadSize is the size of the largest file that [FS.ReadFile] reads.
	MaxReadSize = 64 << 20

	// The search for datanodes that work has time for each node of a pipeline to time out. Tries that
	// fail at once, as when HDFS is full, use up their number in about ten seconds.
	datanodePatience = 90 * time.Second
	datanodeTries    = 15

	cleanupTimeout = 5 * time.Second
	copyBufferSize = 256 << 10
)

// ReadFile returns the content of a file of at most [MaxReadSize] bytes.
func (f *FS) ReadFile(ctx context.Context, name string) ([]byte, error) {
	s, l, err := f.mounts().Open(ctx, name)
	if err != nil {
		return nil, err
	}
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return nil, err
	}
	if info.Size > MaxReadSize {
		return nil, fmt.Errorf("%s has %d bytes, and ReadFile reads at most %d", l, info.Size, MaxReadSize)
	}
	return s.Read(ctx, l.Path)
}

// WriteFile creates or replaces a file, and creates its missing parents. A reader sees the old content
// or the new, never a part.
func (f *FS) WriteFile(ctx context.Context, name string, data []byte) error {
	s, l, err := f.mounts().Open(ctx, name)
	if err != nil {
		return err
	}
	if err := s.MkdirAll(ctx, path.Dir(l.Path)); err != nil {
		return err
	}
	draft := draftBeside(l.Path)
	err = upload{source: bytes.NewReader(data), sync: true}.to(ctx, s, draft)
	if err == nil {
		err = s.Rename(ctx, draft, l.Path)
	}
	if err != nil {
		discard(ctx, s, draft)
	}
	return err
}

// draftBeside returns an unused path in the directory of target.
func draftBeside(target string) string {
	return path.Join(path.Dir(target), ".draft-"+rand.Text())
}

// discard removes a draft if it can, also when ctx has ended.
func discard(ctx context.Context, s store.Store, draft string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = s.RemoveAll(ctx, draft)
}

// An upload copies bytes into a new file.
type upload struct {
	source io.ReadSeeker
	sync   bool // wait until they are on disk
}

// to writes the file, and starts over when a datanode fails.
func (u upload) to(ctx context.Context, s store.Store, file string) error {
	tries := 0
	onDatanode := func(err error) bool { return errors.Is(err, store.ErrDatanode) && tries < datanodeTries }
	return store.Retry(ctx, datanodePatience, onDatanode, func() error {
		if tries++; tries > 1 {
			if err := s.RemoveAll(ctx, file); err != nil {
				return err
			}
		}
		return u.once(ctx, s, file)
	})
}

func (u upload) once(ctx context.Context, s store.Store, file string) error {
	if _, err := u.source.Seek(0, io.SeekStart); err != nil {
		return err
	}
	w, err := s.Create(ctx, file, 0)
	if err != nil {
		return err
	}
	defer w.Abort()
	for buffer, done := make([]byte, copyBufferSize), false; !done; {
		n, err := u.source.Read(buffer)
		if done = errors.Is(err, io.EOF); err != nil && !done {
			return err
		}
		if n > 0 {
			if err := w.Write(ctx, buffer[:n]); err != nil {
				return err
			}
		}
	}
	if u.sync {
		if err := w.Sync(ctx); err != nil {
			return err
		}
	}
	return w.Close(ctx)
}
