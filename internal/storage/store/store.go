// Package store is the file layer under dfs and changelog: a few operations that mean the same on
// HDFS, in a local directory and in an object store.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/yarnam/yarnam/internal/storage/hdfsclient"
)

// What this package creates is private to the user.
const (
	dirMode  = 0o700
	fileMode = 0o600
)

// ErrDatanode marks a write that failed for want of a working datanode. The file is useless,
// but a new one may succeed, as suspected nodes are avoided.
var ErrDatanode = hdfsclient.ErrDatanode

// An unsupportedError marks a file system, or a part of one, that this package cannot use.
type unsupportedError struct{}

func (unsupportedError) Error() string { return "unsupported file system" }
func (unsupportedError) Unwrap() error { return errors.ErrUnsupported }

// A Store is one file system or one bucket of an object store, with what staging needs of it. Paths are
// absolute and separated by slashes. Errors name the file, and match fs.ErrNotExist, fs.ErrExist,
// fs.ErrPermission and syscall.EDQUOT where those apply. An operation that fails for another reason may
// have taken effect. A Store is safe for concurrent use.
type Store interface {
	// Stat describes a file or directory.
	Stat(ctx context.Context, path string) (Info, error)
	// List returns the names in a directory, sorted.
	List(ctx context.Context, dir string) ([]string, error)
	// ReadDir is List with a description of each entry.
	ReadDir(ctx context.Context, dir string) ([]Info, error)
	// MkdirAll creates a directory and its missing parents.
	MkdirAll(ctx context.Context, dir string) error
	// RemoveAll removes a file or a tree. One that is absent is no error.
	RemoveAll(ctx context.Context, path string) error
	// Read returns a file's bytes. Of a file that is still open it returns at least what was synced.
	Read(ctx context.Context, path string) ([]byte, error)
	// Scan is Read for a large file: it hands read the bytes as a stream, and returns read's error. The
	// stream gives io.EOF only at the file's true end.
	Scan(ctx context.Context, path string, read func(io.Reader) error) error
	// OpenAt is Scan as a stream that starts at an offset, and that the caller closes. It is empty if the offset is
	// at or past the file's end. ctx governs the stream too.
	OpenAt(ctx context.Context, path string, offset int64) (io.ReadCloser, error)
	// Put creates or replaces a file, durably and in bounded memory, and creates its missing parents. A
	// reader sees the old content or the new, never a part. Content that is an [io.Seeker] must be at its
	// start, and may be read more than once.
	Put(ctx context.Context, path string, content io.Reader) error
	// PutIfAbsent is like Put, but leaves a file that is there untouched, and then fails with fs.ErrExist.
	// So it may after an attempt of its own whose reply was lost. The file must have its directory to itself.
	PutIfAbsent(ctx context.Context, path string, content io.Reader) error
}

// A FileSystem is a Store that can rename and append, of which the change log makes its fence. HDFS and
// local disks are such.
type FileSystem interface {
	Store
	// Rename moves a file or directory atomically. It replaces a file, but never a directory that
	// has entries.
	Rename(ctx context.Context, from, to string) error
	// Create makes a file that must not exist, in a directory that must. On HDFS its first block
	// has room for at least oneBlock bytes.
	Create(ctx context.Context, path string, oneBlock int64) (Writer, error)
	// Seize takes a file from its writer. Once the file has been moved and then seized, every Sync
	// of that writer either fails or has its bytes seen by a later Read.
	Seize(ctx context.Context, path string) error
}

// A Writer writes a new file. It is for one goroutine, and is useless after any error. The caller
// ends it with Close or Abort.
type Writer interface {
	// Write adds data to the file. It may only buffer it.
	Write(ctx context.Context, data []byte) error
	// Sync returns once everything written is on disk and the file is known to be still ours.
	Sync(ctx context.Context) error
	// Close completes the file. It frees the Writer even if it fails.
	Close(ctx context.Context) error
	// Abort frees the Writer at once, and leaves the file as a crash would. After Close it does nothing.
	Abort()
}

// Info describes a file or directory.
type Info struct {
	Name    string    // the last element of its path
	Size    int64     // of a file that is still open: at least what was synced
	ModTime time.Time // as Hadoop reports it; zero for a directory of an object store
	Version string    // of an object; it differs after the content has changed, even within a second
	Dir     bool
	Owner   string      // a user's name; empty where files have no owner, and then Mode means nothing
	Mode    fs.FileMode // the permissions, and fs.ModeSticky
}
