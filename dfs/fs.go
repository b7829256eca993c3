package dfs

import (
	"context"
	"fmt"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/rpc"
)

// An FS gives access to the local file system, to every HDFS that the site's files describe, and to the object
// stores whose drivers are imported. It is safe for concurrent use. Make one with [New].
type FS store.Mounts

// New returns an FS that uses the site files and credentials of d. A nil d finds those in the
// environment, as [rpc.NewDialer] does. The FS connects when it first needs to.
func New(d *rpc.Dialer) (*FS, error) {
	if d == nil {
		var err error
		if d, err = rpc.NewDialer(rpc.Options{}); err != nil {
			return nil, fmt.Errorf("dfs: %w", err)
		}
	}
	return (*FS)(store.NewMounts(d)), nil
}

func (f *FS) mounts() *store.Mounts { return (*store.Mounts)(f) }

// Close ends the connections, and the operations that use them. Later calls fail with
// [rpc.ErrClosed]. Close may be repeated.
func (f *FS) Close() error {
	f.mounts().Close()
	return nil
}

// Resolve returns the full URL of a name, without any I/O. It follows the links of the site's mount tables.
func (f *FS) Resolve(name string) (string, error) {
	l, err := f.mounts().Locate(name)
	if err != nil {
		return "", err
	}
	return l.String(), nil
}

// Home returns the URL of the user's home directory on the default file system. It need not exist.
// Where fs.defaultFS is a local directory other than the root, the home is user/NAME below that.
func (f *FS) Home(context.Context) (string, error) {
	l, err := f.mounts().Home()
	if err != nil {
		return "", err
	}
	return l.String(), nil
}

// MkdirAll creates a directory and its missing parents.
func (f *FS) MkdirAll(ctx context.Context, name string) error {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return err
	}
	return s.MkdirAll(ctx, l.Path)
}

// RemoveAll removes a file, or a directory with all that it holds. One that is absent is no error.
func (f *FS) RemoveAll(ctx context.Context, name string) error {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return err
	}
	if l.Path == "/" {
		return fmt.Errorf("will not remove %s, the root of a file system", l)
	}
	if err := f.mounts().CheckRemovable(name); err != nil {
		return err
	}
	return s.RemoveAll(ctx, l.Path)
}

// HDFS returns a new, authenticated client of the HDFS that holds name, for the caller's own files.
// The caller closes it, once. It is not safe for concurrent use, but more clients cost little: all
// share the connection of f, and stop working when f is closed. ctx governs only this call, which
// checks that the NameNode answers.
func (f *FS) HDFS(ctx context.Context, name string) (*hdfs.Client, error) {
	h, err := f.hdfs(name)
	if err != nil {
		return nil, err
	}
	if _, err := h.Stat(ctx, "/"); err != nil {
		return nil, err
	}
	return h.Client()
}

func (f *FS) hdfs(name string) (*store.HDFS, error) {
	l, err := f.mounts().Locate(name)
	if err != nil {
		return nil, err
	}
	return f.mounts().HDFS(l)
}
