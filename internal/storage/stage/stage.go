package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

const listedEntries = 10 // in a warning

// Stage copies the source to dir/DIGEST/NAME, unless it is there or can stay where it is, and returns it
// as a resource. It logs the source's warnings.
func (s *Source) Stage(ctx context.Context, m *store.Mounts, dir string) (records.LocalResource, error) {
	if s.inPlace != nil {
		return *s.inPlace, nil
	}
	to, root, err := m.Open(dir)
	if err != nil {
		return records.LocalResource{}, err
	}
	s.logWarnings(m)
	content, err := s.open(ctx)
	if err != nil {
		return records.LocalResource{}, err
	}
	defer func() { _ = content.Close() }()
	id, err := identify(ctx, s.name, content)
	if err != nil {
		return records.LocalResource{}, err
	}
	resource, err := s.place(ctx, to, root.Join(id.Digest, s.name), content, id.Size)
	if err != nil {
		return records.LocalResource{}, err
	}
	resource.Type = s.kind
	return resource, nil
}

func (s *Source) logWarnings(m *store.Mounts) {
	for _, w := range s.warnings {
		m.Dialer().Logger().Warn(w.Message, zap.String("path", s.origin), zap.Int("count", w.Count), zap.Strings("entries", w.Entries))
	}
	if err := s.CheckOnHadoop3(m.Dialer().Config()); err != nil {
		m.Dialer().Logger().Warn(err.Error())
	}
}

// Forecast returns, without any I/O, a resource like the one that staging in dir will give. The URL has
// the same length, the size is no smaller, and the time may be unset.
func (s *Source) Forecast(dir store.Location) records.LocalResource {
	if s.inPlace != nil {
		return *s.inPlace
	}
	return records.LocalResource{URL: dir.Join(strings.Repeat("00", digestSize), s.name).String(), Size: s.size, Type: s.kind}
}

// Describe returns a file that is in place as a resource.
func Describe(ctx context.Context, s store.Store, l store.Location) (records.LocalResource, error) {
	info, err := statResource(ctx, s, l)
	if err != nil {
		return records.LocalResource{}, err
	}
	return records.LocalResource{URL: l.String(), Size: info.Size, ModTime: info.ModTime}, nil
}

// statResource describes what a node is to fetch, and refuses what has no time that the node could check.
func statResource(ctx context.Context, s store.Store, l store.Location) (store.Info, error) {
	info, err := s.Stat(ctx, l.Path)
	if err == nil && info.Dir && l.IsObject() {
		err = fmt.Errorf("%s: %w: a directory of an object store has no time that a node could check; ship an archive", l, errors.ErrUnsupported)
	}
	return info, err
}

// place uploads content as target, unless that exists.
func (s *Source) place(ctx context.Context, to store.Store, target store.Location, content io.ReadSeeker, size int64) (records.LocalResource, error) {
	if resource, err := Describe(ctx, to, target); !errors.Is(err, fs.ErrNotExist) {
		return resource, err
	}
	err := s.send(content, size, func(r io.Reader) error { return to.PutIfAbsent(ctx, target.Path, r) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return records.LocalResource{}, err
	}
	return Describe(ctx, to, target)
}

// An interruptible reader fails once stopped returns an error.
type interruptible struct {
	stopped func() error
	r       io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.stopped(); err != nil {
		return 0, err
	}
	return i.r.Read(p)
}
