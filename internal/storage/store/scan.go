package store

import (
	"context"
	"io"
	"math"
	"os"
)

// Scan implements [Store].
func (l Local) Scan(ctx context.Context, path string, read func(io.Reader) error) error {
	return scan(ctx, l, path, read)
}

// OpenAt implements [Store].
func (Local) OpenAt(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := os.Open(native(path))
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{&scanner{ctx: ctx, file: io.NewSectionReader(file, offset, math.MaxInt64-offset)}, file}, nil
}

// scan is [Store.Scan] by way of [Store.OpenAt].
func scan(ctx context.Context, s Store, path string, read func(io.Reader) error) error {
	stream, err := s.OpenAt(ctx, path, 0)
	if err != nil {
		return err
	}
	defer stream.Close()
	return read(stream)
}

// A scanner reads a file until its context ends.
type scanner struct {
	ctx  context.Context
	file io.Reader
}

func (s *scanner) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.file.Read(p)
}
