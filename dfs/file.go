package dfs

import (
	"bytes"
	"context"
	"fmt"
)

// MaxReadSize is the size of the largest file that [FS.ReadFile] reads.
const MaxReadSize = 64 << 20

// ReadFile returns the content of a file of at most [MaxReadSize] bytes.
func (f *FS) ReadFile(ctx context.Context, name string) ([]byte, error) {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return nil, err
	}
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return nil, err
	}
	if info.Size > MaxReadSize {
		return nil, fmt.Errorf("%s has %d bytes, and ReadFile reads at most %d", l, info.Size, MaxReadSize)
	}
	return s.Read(ctx, l.Path)
}

// WriteFile creates or replaces a file, and creates its missing parents. A reader sees the old content
// or the new, never a part.
func (f *FS) WriteFile(ctx context.Context, name string, data []byte) error {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return err
	}
	return s.Put(ctx, l.Path, bytes.NewReader(data))
}
