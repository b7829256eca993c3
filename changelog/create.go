package changelog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
)

// draftPrefix begins the name of an epoch that Create has yet to complete.
const draftPrefix = ".draft-"

// Create makes an empty log in dir, a name as package dfs takes them. It creates dir if need be, and
// fails with [fs.ErrExist] if a log is there. It refuses a directory that holds anything else. The
// submitter calls it, not the AM: then a log that has gone missing is an error, and is not mistaken for a
// first attempt. An object store that cannot create an object only if it is absent is refused, with
// [errors.ErrUnsupported].
func Create(ctx context.Context, files *dfs.FS, dir string) error {
	s, root, err := locate(files, dir)
	if err != nil {
		return err
	}
	switch s := s.(type) {
	case store.FileSystem:
		err = create(ctx, s, root)
	case *store.Objects:
		err = createInObjects(ctx, s, root)
	default:
		err = errors.ErrUnsupported
	}
	return nameLog(root, err)
}

func create(ctx context.Context, s store.FileSystem, root store.Location) error {
	// The epoch gets its name last, so a Create that fails leaves no half of a log.
	draft := root.Join(draftPrefix + rand.Text())
	if err := s.MkdirAll(ctx, draft.Path); err != nil {
		return err
	}
	err := checkVacant(ctx, s, root)
	if err == nil {
		err = createEmpty(ctx, s, draft.Join(segmentID{}.String()).Path)
	}
	if err == nil {
		err = s.Rename(ctx, draft.Path, root.Join(epoch{}.String()).Path)
	}
	if err != nil {
		_ = s.RemoveAll(ctx, draft.Path)
	}
	return err
}

func checkVacant(ctx context.Context, s store.FileSystem, root store.Location) error {
	names, err := s.List(ctx, root.Path)
	if err == nil && len(epochsIn(names)) > 0 {
		return fs.ErrExist
	}
	for _, name := range names {
		if !strings.HasPrefix(name, draftPrefix) {
			return errOccupied(name)
		}
	}
	return err
}

func createEmpty(ctx context.Context, s store.FileSystem, path string) error {
	w, err := s.Create(ctx, path, 0)
	if err != nil {
		return err
	}
	return w.Close(ctx)
}

// locate returns the file system of a log's directory, and its place there.
func locate(files *dfs.FS, dir string) (store.Store, store.Location, error) {
	if files == nil {
		return nil, store.Location{}, errors.New("change log: no file system: make one with dfs.New")
	}
	s, root, err := (*store.Mounts)(files).Open(dir)
	if err != nil {
		return nil, store.Location{}, fmt.Errorf("change log: %w", err)
	}
	return s, root, nil
}

// nameLog puts the log's place in front of an error, if there is one.
func nameLog(root store.Location, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("change log %s: %w", root, err)
}
