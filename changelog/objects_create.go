package changelog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// createInObjects makes an empty log in an object store. The root comes last, so a failure leaves no half of a log.
func createInObjects(ctx context.Context, s *store.Objects, root store.Location) error {
	if err := checkVacantPrefix(ctx, s, root); err != nil {
		return err
	}
	id := rand.Uint64()
	body, first := root.Join(fmt.Sprintf(bodyFormat, id)), encodeObject(0, id, nil)
	if err := createAndProbe(ctx, s, body.Join(fmt.Sprintf(commitFormat, 0)), first); err != nil {
		store.Discard(ctx, s, body.Path)
		return err
	}
	err := s.PutIfAbsent(ctx, root.Join(rootName).Path, bytes.NewReader(first))
	if !errors.Is(err, fs.ErrExist) {
		return err // the root may exist even after an error, and so the body stays
	}
	winner, err := readRoot(ctx, s, root)
	if err != nil || winner == id { // only the reply was lost
		return err
	}
	store.Discard(ctx, s, body.Path)
	return fs.ErrExist
}

// checkVacantPrefix allows for what a Create that failed, or the writer of a deleted log, has left.
func checkVacantPrefix(ctx context.Context, s *store.Objects, root store.Location) error {
	infos, err := s.ReadDir(ctx, root.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, info := range infos {
		if info.Name == rootName && !info.Dir {
			return fs.ErrExist
		}
	}
	for _, info := range infos {
		if _, ok := numberIn(info.Name, bodyFormat); !ok {
			return errOccupied(info.Name)
		}
	}
	return err
}

// createAndProbe creates an object, and then checks that the store refuses to create it again.
func createAndProbe(ctx context.Context, s *store.Objects, object store.Location, data []byte) error {
	// Nobody else knows the name, so if it is taken a reply was lost.
	if err := s.PutIfAbsent(ctx, object.Path, bytes.NewReader(data)); err != nil && !errors.Is(err, fs.ErrExist) {
		return explainCondition(err)
	}
	switch err := s.PutIfAbsent(ctx, object.Path, bytes.NewReader(data)); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err == nil:
		return explainCondition(fmt.Errorf("%w: it wrote over an object that it was to create only if absent", errors.ErrUnsupported))
	default:
		return explainCondition(err)
	}
}

func explainCondition(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("this store has no conditional writes, without which two ApplicationMasters could both commit; "+
			"put the log on another file system: %w", err)
	}
	return err
}

// readRoot returns the ID of the log in a directory.
func readRoot(ctx context.Context, s *store.Objects, root store.Location) (id uint64, err error) {
	err = scanObject(ctx, s, root.Join(rootName), 0, func(r *objectReader) error {
		id = r.Tag
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errNoLog
	}
	return id, err
}
