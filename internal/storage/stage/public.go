package stage

import (
	"context"
	"fmt"
	"io/fs"
	"path"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// InPlace reports whether the nodes fetch the source from where it is.
func (s *Source) InPlace() bool { return s.inPlace != nil }

// CheckPublic returns why a node would refuse the source as visible to all: everyone must be able to reach
// it, and to read all of it.
func (s *Source) CheckPublic(ctx context.Context, m *store.Mounts) error {
	if s.inPlace == nil {
		return fmt.Errorf("%s cannot be visible to all: a NodeManager would misread its name, and a copy is private; rename it", s.origin)
	}
	files, at, err := m.Open(s.inPlace.URL)
	if err != nil {
		return err
	}
	info, err := files.Stat(ctx, at.Path)
	if err != nil || info.Owner == "" { // Hadoop's connectors say of objects that everyone may read them
		return err
	}
	err = checkReadableByAll(ctx, files, at.Path, info)
	for dir := at.Path; err == nil && dir != "/"; {
		dir = path.Dir(dir)
		if info, err = files.Stat(ctx, dir); err == nil {
			err = checkOthers(dir, info, 0o001)
		}
	}
	if err != nil {
		return fmt.Errorf("%s cannot be visible to all: %w", s.origin, err)
	}
	return nil
}

func checkReadableByAll(ctx context.Context, files store.Store, name string, info store.Info) error {
	if !info.Dir {
		return checkOthers(name, info, 0o004)
	}
	if err := checkOthers(name, info, 0o005); err != nil {
		return err
	}
	children, err := files.ReadDir(ctx, name)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := checkReadableByAll(ctx, files, path.Join(name, child.Name), child); err != nil {
			return err
		}
	}
	return nil
}

func checkOthers(name string, info store.Info, rights fs.FileMode) error {
	if info.Mode&rights != rights {
		return fmt.Errorf("%s has the mode %04o, which keeps other users out; change that, or use Cache", name, info.Mode.Perm())
	}
	return nil
}
