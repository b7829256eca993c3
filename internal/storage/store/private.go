package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// ErrUntrusted marks a directory in which another user may have put something.
var ErrUntrusted = errors.New("not private")

// CheckPrivate fails with [ErrUntrusted] unless dir is a directory that belongs to the user, and that nobody
// else can enter. Locally the user is the process's account, whatever name it gives to Hadoop. Where files
// have no owner there is nothing to check, and owned is false.
func (m *Mounts) CheckPrivate(ctx context.Context, s Store, dir Location) (owned bool, err error) {
	if dir.IsObject() {
		return false, nil
	}
	self := m.Dialer().Credentials().User()
	if dir.Scheme == SchemeFile {
		self = account()
		if info, err := os.Lstat(native(dir.Path)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return false, fmt.Errorf("%s is %w: it is a symbolic link", dir, ErrUntrusted)
		}
	}
	switch info, err := s.Stat(ctx, dir.Path); {
	case err != nil:
		return false, err
	case !info.Dir:
		return false, fmt.Errorf("%s is %w: it is a file", dir, ErrUntrusted)
	case info.Owner == "":
		return false, nil
	case info.Owner != self:
		return false, fmt.Errorf("%s is %w: it belongs to %s, and not to %s", dir, ErrUntrusted, info.Owner, self)
	case info.Mode.Perm()&^ModePrivate != 0:
		return false, fmt.Errorf("%s is %w: its mode is %04o, and not %04o", dir, ErrUntrusted, info.Mode.Perm(), ModePrivate)
	}
	return true, nil
}

// EnsurePrivate is [Mounts.CheckPrivate] for a directory that it first makes if need be, as [MkdirPrivate] does.
func (m *Mounts) EnsurePrivate(ctx context.Context, s Store, dir Location, parentMode func(string, fs.FileMode) fs.FileMode) (owned bool, err error) {
	if owned, err = m.CheckPrivate(ctx, s, dir); !errors.Is(err, fs.ErrNotExist) {
		return owned, err
	}
	if err := MkdirPrivate(ctx, s, dir.Path, parentMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	return m.CheckPrivate(ctx, s, dir)
}

// account returns what [Info.Owner] is for the local files of this process.
func account() string {
	id := strconv.Itoa(os.Geteuid())
	if self, err := user.LookupId(id); err == nil {
		return self.Username
	}
	return id
}

// Mark makes a name appear in its directory, with nothing in it, and creates the missing parents. On HDFS that
// takes one call, and no datanode.
func Mark(ctx context.Context, s Store, path string) error {
	if _, hasDirectories := s.(FileSystem); hasDirectories {
		err := s.MkdirAll(ctx, path)
		if err != nil {
			if _, statErr := s.Stat(ctx, path); statErr == nil { // as a file, in a copy of an object store
				return nil
			}
		}
		return err
	}
	return s.Put(ctx, path, strings.NewReader(""))
}
