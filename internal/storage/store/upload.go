package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"
)

const (
	// The search for datanodes that work has time for each node of a pipeline to time out. Attempts that
	// fail at once, as when HDFS is full, use up their number in about ten seconds.
	datanodeSearchTimeout = 90 * time.Second
	datanodeAttempts      = 15

	cleanupTimeout = 5 * time.Second
	copyBufferSize = 256 << 10
)

// DraftBeside returns an unused path in the directory of target.
func DraftBeside(target string) string {
	return path.Join(path.Dir(target), ".draft-"+rand.Text())
}

// Discard removes what is unfinished if it can, also when ctx has ended.
func Discard(ctx context.Context, s Store, draft string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_ = s.RemoveAll(ctx, draft)
}

// Put implements [Store].
func (l Local) Put(ctx context.Context, path string, content io.Reader) error {
	return PutByRename(ctx, l, path, content)
}

// PutIfAbsent implements [Store].
func (l Local) PutIfAbsent(ctx context.Context, path string, content io.Reader) error {
	return PutIfAbsentByRename(ctx, l, path, content)
}

// Put implements [Store].
func (h *HDFS) Put(ctx context.Context, path string, content io.Reader) error {
	return PutByRename(ctx, h, path, content)
}

// PutIfAbsent implements [Store].
func (h *HDFS) PutIfAbsent(ctx context.Context, path string, content io.Reader) error {
	return PutIfAbsentByRename(ctx, h, path, content)
}

// PutByRename is [Store.Put] for any FileSystem.
func PutByRename(ctx context.Context, s FileSystem, file string, content io.Reader) error {
	if err := s.MkdirAll(ctx, path.Dir(file)); err != nil {
		return err
	}
	draft := DraftBeside(file)
	err := upload{source: content, sync: true}.to(ctx, s, draft)
	if err == nil {
		err = s.Rename(ctx, draft, file)
	}
	if err != nil {
		Discard(ctx, s, draft)
	}
	return err
}

// PutIfAbsentByRename is [Store.PutIfAbsent] for any FileSystem. The file arrives by a rename of its
// directory, which cannot replace one that got there first.
func PutIfAbsentByRename(ctx context.Context, s FileSystem, file string, content io.Reader) error {
	home := path.Dir(file)
	draft := DraftBeside(home)
	err := s.MkdirAll(ctx, draft)
	if err == nil {
		err = upload{source: content}.to(ctx, s, path.Join(draft, path.Base(file)))
	}
	if err != nil {
		Discard(ctx, s, draft)
		return err
	}
	if err = s.Rename(ctx, draft, home); err == nil {
		return nil
	}
	Discard(ctx, s, draft)
	if _, statErr := s.Stat(ctx, file); statErr == nil {
		return &fs.PathError{Op: "create", Path: file, Err: fs.ErrExist}
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("create %s: its directory holds other files", file)
	}
	return err
}

// An upload copies bytes into a new file.
type upload struct {
	source io.Reader
	sync   bool // wait until they are on disk
}

// to writes the file. When a datanode fails it starts over, if the source can.
func (u upload) to(ctx context.Context, s FileSystem, file string) error {
	seeker, seekable := u.source.(io.Seeker)
	attempts := 0
	var first error
	onDatanode := func(err error) bool { return seekable && errors.Is(err, ErrDatanode) && attempts < datanodeAttempts }
	return Retry(ctx, datanodeSearchTimeout, onDatanode, func() error {
		if attempts++; attempts > 1 {
			if err := s.RemoveAll(ctx, file); err != nil {
				return err
			}
			if _, err := seeker.Seek(0, io.SeekStart); err != nil {
				return err
			}
		}
		err := u.once(ctx, s, file)
		if first == nil {
			first = err
		} else if errors.Is(err, ErrDatanode) {
			return first // later failures may only follow from it
		}
		return err
	})
}

func (u upload) once(ctx context.Context, s FileSystem, file string) error {
	w, err := s.Create(ctx, file, 0)
	if err != nil {
		return err
	}
	defer w.Abort()
	for buffer, done := make([]byte, copyBufferSize), false; !done; {
		n, err := u.source.Read(buffer)
		if done = err == io.EOF; err != nil && !done {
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
