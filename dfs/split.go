package dfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/yarnam/yarnam/rpc"
)

// A Split is a part of a file, for one task or item to read with [FS.Lines].
type Split struct {
	URL          string
	Offset, Size int64
	// Hosts are those of its [Block]. They change with time, and JSON leaves them out, so that a
	// split is the same argument of a pool's item in every attempt.
	Hosts []string `json:"-"`
}

// Splits returns a split for each block of a file, or of the files in a directory, in order. As MapReduce
// does, it leaves out entries whose names begin with a dot or an underscore, and fails at a subdirectory.
func (f *FS) Splits(ctx context.Context, name string) ([]Split, error) {
	files, err := f.List(ctx, name)
	if err != nil {
		return nil, err
	}
	whole, err := f.Resolve(name)
	if err != nil {
		return nil, err
	}
	var splits []Split
	for _, file := range files {
		if file.URL != whole && strings.IndexAny(file.Name, "._") == 0 {
			continue
		}
		blocks, err := f.Blocks(ctx, file.URL)
		if err != nil {
			return nil, err
		}
		for _, b := range blocks {
			splits = append(splits, Split{file.URL, b.Offset, b.Size, b.Hosts})
		}
	}
	return splits, nil
}

// Lines yields the lines of a split, each whole, so that the splits of a file together yield every line once.
// They are those that begin after the split's first byte, and up to the byte after its last; the first
// split also has the first line. An error is the last thing that is yielded.
//
// A line ends with a line feed, or with the file. It comes without that and a carriage return before it,
// and the first without a byte order mark. One of [MaxReadSize] bytes or more is [rpc.ErrTooLarge].
func (f *FS) Lines(ctx context.Context, s Split) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := f.eachLine(ctx, s, func(line string) bool { return yield(line, nil) }); err != nil {
			yield("", err)
		}
	}
}

func (f *FS) eachLine(ctx context.Context, s Split, yield func(string) bool) error {
	file, err := f.Open(ctx, s.URL)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(s.Offset, io.SeekStart); err != nil {
		return err
	}
	lines, next := bufio.NewScanner(file), s.Offset
	lines.Buffer(make([]byte, 64<<10), MaxReadSize)
	lines.Split(func(data []byte, ended bool) (n int, line []byte, err error) {
		n, line, err = bufio.ScanLines(data, ended && lines.Err() == nil) // a failed read ends no line
		next += int64(n)
		return n, line, err
	})
	for begin := next; begin-s.Offset <= s.Size && lines.Scan(); begin = next {
		line := lines.Text()
		if begin == 0 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if (begin == 0 || begin > s.Offset) && !yield(line) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s: the line at byte %d: %w: the limit is %d bytes", s.URL, next, rpc.ErrTooLarge, MaxReadSize)
	}
	return lines.Err()
}
