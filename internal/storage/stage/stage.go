package stage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"strings"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

const (
	digestSize    = 16 // how many bytes of SHA-256 name a staged file's directory
	listedEntries = 10 // in a warning
)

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
	for _, w := range s.warnings {
		m.Dialer().Logger().Warn(w.message, zap.String("path", s.origin), zap.Int("count", len(w.entries)),
			zap.Strings("entries", w.entries[:min(len(w.entries), listedEntries)]))
	}
	if err := s.CheckOnHadoop3(m.Dialer().Config()); err != nil {
		m.Dialer().Logger().Warn(err.Error())
	}
	content, err := s.open(ctx)
	if err != nil {
		return records.LocalResource{}, err
	}
	defer func() { _ = content.Close() }()
	digest, err := digestOf(ctx, s.name, content)
	if err != nil {
		return records.LocalResource{}, err
	}
	resource, err := place(ctx, to, root.Join(digest, s.name), content)
	if err != nil {
		return records.LocalResource{}, err
	}
	resource.Type = s.kind
	return resource, nil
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
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return records.LocalResource{}, err
	}
	return records.LocalResource{URL: l.String(), Size: info.Size, ModTime: info.ModTime}, nil
}

// place uploads content as target, unless that exists.
func place(ctx context.Context, s store.Store, target store.Location, content io.ReadSeeker) (records.LocalResource, error) {
	if resource, err := Describe(ctx, s, target); !errors.Is(err, fs.ErrNotExist) {
		return resource, err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return records.LocalResource{}, err
	}
	if err := s.PutIfAbsent(ctx, target.Path, content); err != nil && !errors.Is(err, fs.ErrExist) {
		return records.LocalResource{}, err
	}
	return Describe(ctx, s, target)
}

func digestOf(ctx context.Context, name string, content io.ReadSeeker) (string, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write([]byte(name + "/"))
	if _, err := io.Copy(hash, interruptible{ctx.Err, content}); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:digestSize]), nil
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
