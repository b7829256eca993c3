package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Local is the Store of this machine's files. It looks at the context before each operation, as a
// system call cannot be interrupted.
type Local struct{}

// native turns a Store's path into the operating system's.
func native(path string) string {
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.FromSlash(path)
}

// Stat implements [Store].
func (Local) Stat(ctx context.Context, path string) (Info, error) {
	if err := ctx.Err(); err != nil {
		return Info{}, err
	}
	info, err := os.Stat(native(path))
	if err != nil {
		return Info{}, err
	}
	return localInfo(info), nil
}

func localInfo(info fs.FileInfo) Info {
	return Info{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Dir: info.IsDir(),
		Owner: ownerOf(info), Mode: info.Mode() & (fs.ModePerm | fs.ModeSticky),
	}
}

// ReadDir implements [Store]. It describes what a link leads to, or else the link.
func (l Local) ReadDir(ctx context.Context, dir string) ([]Info, error) {
	names, err := l.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(names))
	for _, name := range names {
		file := filepath.Join(native(dir), name)
		info, err := os.Stat(file)
		if err != nil {
			info, err = os.Lstat(file)
		}
		switch {
		case err == nil:
			infos = append(infos, localInfo(info))
		case !errors.Is(err, fs.ErrNotExist): // else it has gone since the listing
			return nil, err
		}
	}
	return infos, nil
}

// List implements [Store].
func (Local) List(ctx context.Context, dir string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(native(dir))
	return namesOf(entries), err
}

func namesOf[E interface{ Name() string }](entries []E) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// MkdirAll implements [Store].
func (Local) MkdirAll(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.MkdirAll(native(dir), dirMode)
}

// RemoveAll implements [Store].
func (Local) RemoveAll(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.RemoveAll(native(path))
}

// Rename implements [FileSystem].
func (Local) Rename(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.Rename(native(from), native(to)); err != nil {
		return err
	}
	return syncDir(filepath.Dir(native(to)))
}

// Read implements [Store].
func (Local) Read(ctx context.Context, path string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return os.ReadFile(native(path))
}

// Create implements [FileSystem].
func (Local) Create(ctx context.Context, path string, _ int64) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(native(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: file}, nil
}

// Seize implements [FileSystem]. Moving the file was enough: each Sync ends by looking for the file at its
// old path, so one that succeeds had written its bytes before the move. What the writer had not
// synced is synced now.
func (Local) Seize(ctx context.Context, path string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	mode := os.O_RDONLY
	if runtime.GOOS == "windows" { // syncs only what is open for writing
		mode = os.O_WRONLY
	}
	file, err := os.OpenFile(native(path), mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close(), syncDir(filepath.Dir(file.Name())))
}

type localWriter struct {
	file   *os.File
	linked bool // the directory entry is on disk
}

func (w *localWriter) Write(ctx context.Context, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := w.file.Write(data)
	return err
}

func (w *localWriter) Sync(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.file.Sync(); err != nil {
		return err
	}
	if !w.linked {
		if err := syncDir(filepath.Dir(w.file.Name())); err != nil {
			return err
		}
		w.linked = true
	}
	return w.checkPlace()
}

// checkPlace fails if the file is no longer where it was created.
func (w *localWriter) checkPlace() error {
	ours, err := w.file.Stat()
	if err != nil {
		return err
	}
	there, err := os.Stat(w.file.Name())
	if err == nil && !os.SameFile(ours, there) {
		err = &fs.PathError{Op: "sync", Path: w.file.Name(), Err: errors.New("replaced by another file")}
	}
	return err
}

func (w *localWriter) Close(context.Context) error { return w.file.Close() }

func (w *localWriter) Abort() { _ = w.file.Close() }

func syncDir(name string) error {
	if runtime.GOOS == "windows" { // has no such call
		return nil
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
