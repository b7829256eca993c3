package dfs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/yarnam/yarnam/internal/store"
	"github.com/yarnam/yarnam/records"
)

// digestSize is how many bytes of SHA-256 name a staged file's directory.
const digestSize = 16

// StageFile copies a local file below the directory dir, which it creates if need be, and returns it as
// a resource for containers.
//
// The copy is dir/DIGEST/NAME, where NAME is the file's own name and DIGEST depends on name and content.
// So files of one name do not collide, and staging a file again, at the same time or in a later attempt
// of the AM, returns the first copy untouched. That matters: a NodeManager refuses a resource whose time
// of modification has changed.
func (f *FS) StageFile(ctx context.Context, dir, localPath string) (records.LocalResource, error) {
	info, err := os.Stat(localPath)
	if err != nil {
		return records.LocalResource{}, err
	}
	if !info.Mode().IsRegular() {
		return records.LocalResource{}, fmt.Errorf("stage %s: not a regular file (StageArchive takes a directory)", localPath)
	}
	file, err := os.Open(localPath)
	if err != nil {
		return records.LocalResource{}, err
	}
	defer func() { _ = file.Close() }()
	return f.stage(ctx, dir, filepath.Base(localPath), file)
}

// StageBytes is like [FS.StageFile] for a file with the given name and content.
func (f *FS) StageBytes(ctx context.Context, dir, name string, data []byte) (records.LocalResource, error) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, `/\`) {
		return records.LocalResource{}, fmt.Errorf("stage %q: want a file name without a directory", name)
	}
	return f.stage(ctx, dir, name, bytes.NewReader(data))
}

// Resource returns a file that is already in place as a resource for containers, with the size and time
// that it has now. Set the resource's Type to have an archive unpacked.
func (f *FS) Resource(ctx context.Context, name string) (records.LocalResource, error) {
	s, l, err := f.mounts().Open(ctx, name)
	if err != nil {
		return records.LocalResource{}, err
	}
	return describe(ctx, s, l)
}

func describe(ctx context.Context, s store.Store, l store.Location) (records.LocalResource, error) {
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return records.LocalResource{}, err
	}
	return records.LocalResource{URL: l.String(), Size: info.Size, ModTime: info.ModTime}, nil
}

func (f *FS) stage(ctx context.Context, dir, name string, content io.ReadSeeker) (records.LocalResource, error) {
	s, root, err := f.mounts().Open(ctx, dir)
	if err != nil {
		return records.LocalResource{}, err
	}
	digest, err := digestOf(name, content)
	if err != nil {
		return records.LocalResource{}, err
	}
	target := root.Join(digest, name)
	if resource, err := describe(ctx, s, target); !errors.Is(err, fs.ErrNotExist) {
		return resource, err
	}

	// The file arrives by a rename of its directory, which cannot replace one that got there first.
	home := path.Dir(target.Path)
	draft := draftBeside(home)
	err = s.MkdirAll(ctx, draft)
	if err == nil {
		err = upload{source: content}.to(ctx, s, path.Join(draft, name))
	}
	if err != nil {
		discard(ctx, s, draft)
		return records.LocalResource{}, err
	}
	renameErr := s.Rename(ctx, draft, home)
	if renameErr != nil {
		discard(ctx, s, draft)
	}
	resource, err := describe(ctx, s, target)
	if err != nil && renameErr != nil {
		return records.LocalResource{}, renameErr
	}
	return resource, err
}

func digestOf(name string, content io.ReadSeeker) (string, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write([]byte(name + "/"))
	if _, err := io.Copy(hash, content); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:digestSize]), nil
}
