// Package storetest lets a test watch, hold and fail the file operations of code that uses dfs or
// changelog, and run that code on a file system in memory:
//
//	disk := storetest.NewMemory() // shared by the submitter and all attempts
//	dialer = storetest.Dialer(dialer, disk, func(ctx context.Context, op storetest.Op, do func() error) error {
//		if op.Kind == storetest.Sync {
//			return errors.Join(do(), errors.New("reply lost"))
//		}
//		return do()
//	})
package storetest

import (
	"context"
	"io"

	"github.com/yarnam/yarnam/internal/storage/seam"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/rpc"
)

// A Kind names a method of [store.FileSystem] or [store.Writer].
type Kind string

// The kinds of operation.
const (
	Stat      Kind = "stat"
	List      Kind = "list"
	MkdirAll  Kind = "mkdir"
	RemoveAll Kind = "remove"
	Rename    Kind = "rename"
	Read      Kind = "read" // Read and Scan
	Create    Kind = "create"
	Seize     Kind = "seize"
	Write     Kind = "write"
	Sync      Kind = "sync"
	Close     Kind = "close"
)

// An Op is one file operation.
type Op struct {
	Kind Kind
	Path string // of a rename, the old one
}

// A Hook runs in place of each operation, which takes effect if and when the hook calls do. It must
// return an error unless do has returned nil. While it waits it should watch ctx.
type Hook func(ctx context.Context, op Op, do func() error) error

// Dialer returns a copy of d with which every name leads to disk, and every operation goes through
// hook. A nil disk leaves the real file systems in place, and hook may be nil too.
func Dialer(d *rpc.Dialer, disk *Memory, hook Hook) *rpc.Dialer {
	other := *d
	seam.Set(&other, func(s store.Store) store.Store {
		if disk != nil {
			s = disk
		}
		if files, ok := s.(store.FileSystem); ok && hook != nil {
			s = hooked{files, hook}
		}
		return s
	})
	return &other
}

type hooked struct {
	inner store.FileSystem
	hook  Hook
}

// hookValue runs an operation that has a result.
func hookValue[T any](ctx context.Context, hook Hook, op Op, do func(context.Context, string) (T, error)) (result T, err error) {
	err = hook(ctx, op, func() (err error) {
		result, err = do(ctx, op.Path)
		return err
	})
	return result, err
}

func (h hooked) Stat(ctx context.Context, path string) (store.Info, error) {
	return hookValue(ctx, h.hook, Op{Stat, path}, h.inner.Stat)
}

func (h hooked) List(ctx context.Context, dir string) ([]string, error) {
	return hookValue(ctx, h.hook, Op{List, dir}, h.inner.List)
}

func (h hooked) ReadDir(ctx context.Context, dir string) ([]store.Info, error) {
	return hookValue(ctx, h.hook, Op{List, dir}, h.inner.ReadDir)
}

func (h hooked) Put(ctx context.Context, path string, content io.Reader) error {
	return store.PutByRename(ctx, h, path, content)
}

func (h hooked) PutIfAbsent(ctx context.Context, path string, content io.Reader) error {
	return store.PutIfAbsentByRename(ctx, h, path, content)
}

func (h hooked) Read(ctx context.Context, path string) ([]byte, error) {
	return hookValue(ctx, h.hook, Op{Read, path}, h.inner.Read)
}

func (h hooked) Scan(ctx context.Context, path string, read func(io.Reader) error) error {
	return h.hook(ctx, Op{Read, path}, func() error { return h.inner.Scan(ctx, path, read) })
}

func (h hooked) OpenAt(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	return hookValue(ctx, h.hook, Op{Read, path}, func(ctx context.Context, path string) (io.ReadCloser, error) {
		return h.inner.OpenAt(ctx, path, offset)
	})
}

func (h hooked) MkdirAll(ctx context.Context, dir string) error {
	return h.hook(ctx, Op{MkdirAll, dir}, func() error { return h.inner.MkdirAll(ctx, dir) })
}

func (h hooked) RemoveAll(ctx context.Context, path string) error {
	return h.hook(ctx, Op{RemoveAll, path}, func() error { return h.inner.RemoveAll(ctx, path) })
}

func (h hooked) Rename(ctx context.Context, from, to string) error {
	return h.hook(ctx, Op{Rename, from}, func() error { return h.inner.Rename(ctx, from, to) })
}

func (h hooked) Seize(ctx context.Context, path string) error {
	return h.hook(ctx, Op{Seize, path}, func() error { return h.inner.Seize(ctx, path) })
}

func (h hooked) Create(ctx context.Context, path string, oneBlock int64) (store.Writer, error) {
	w, err := hookValue(ctx, h.hook, Op{Create, path}, func(ctx context.Context, path string) (store.Writer, error) {
		return h.inner.Create(ctx, path, oneBlock)
	})
	if err != nil {
		if w != nil {
			w.Abort()
		}
		return nil, err
	}
	return hookedWriter{w, h.hook, path}, nil
}

type hookedWriter struct {
	store.Writer
	hook Hook
	path string
}

func (w hookedWriter) Write(ctx context.Context, data []byte) error {
	return w.hook(ctx, Op{Write, w.path}, func() error { return w.Writer.Write(ctx, data) })
}

func (w hookedWriter) Sync(ctx context.Context) error {
	return w.hook(ctx, Op{Sync, w.path}, func() error { return w.Writer.Sync(ctx) })
}

func (w hookedWriter) Close(ctx context.Context) error {
	defer w.Abort()
	return w.hook(ctx, Op{Close, w.path}, func() error { return w.Writer.Close(ctx) })
}
