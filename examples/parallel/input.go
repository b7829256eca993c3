package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// maxLine is the longest argument that Linux passes to a program, in bytes.
	maxLine = 128<<10 - 1
	// maxAhead bounds the lines that are read and whose outputs are not printed, in bytes.
	maxAhead = 96 << 20
)

// An input holds lines from when they are read until their outputs are printed.
type input struct {
	mu    sync.Mutex
	room  sync.Cond
	lines [][]byte
	first int // the index of lines[0]
	size  int
	ended bool
	err   error // why it has ended early
}

func newInput() *input {
	in := &input{}
	in.room.L = &in.mu
	return in
}

// read reads to the end of r, or up to a line that cannot be an argument. It tells warnings of
// bytes that an editor has added, which people seldom mean.
func (in *input) read(r io.Reader, warnings io.Writer) {
	lines := bufio.NewReaderSize(r, maxLine+1)
	var err error
	for n, sawCR := 1, false; err == nil; n++ {
		var raw []byte
		raw, err = lines.ReadSlice('\n')
		line := bytes.TrimSuffix(raw, []byte("\n"))
		switch {
		case len(line) > maxLine:
			err = fmt.Errorf("line %d has over %d bytes, which is too long for an argument", n, maxLine)
		case err != nil && !errors.Is(err, io.EOF):
			err = fmt.Errorf("read line %d: %w", n, err)
		case bytes.Contains(line, []byte{0}):
			err = fmt.Errorf("line %d has a NUL byte, which no argument can hold; if the input is UTF-16, convert it with iconv", n)
		case len(raw) > 0:
			if n == 1 && bytes.HasPrefix(line, []byte("\ufeff")) {
				fmt.Fprintln(warnings, "warn: line 1 begins with a byte order mark, which the command gets too")
			}
			if !sawCR && bytes.Contains(line, []byte("\r")) {
				sawCR = true
				fmt.Fprintf(warnings, "warn: line %d has a carriage return, which the command gets too; dos2unix or mac2unix converts such line ends\n", n)
			}
			in.add(bytes.Clone(line))
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended = true; !errors.Is(err, io.EOF) {
		in.err = err
	}
}

func (in *input) add(line []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.size > maxAhead {
		in.room.Wait()
	}
	in.lines, in.size = append(in.lines, line), in.size+perEntry+len(line)
}

// offer returns a request with the lines from next on, and the error with which the input has ended, if any.
func (in *input) offer(next int) (request, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	req := request{Printed: in.first, First: max(next, in.first), Ended: in.ended}
	if in.ended {
		req.Total = in.first + len(in.lines)
	}
	for i, size := req.First-in.first, 0; i < len(in.lines) && size < maxBatch; i++ {
		req.Lines, size = append(req.Lines, in.lines[i]), size+perEntry+len(in.lines[i])
	}
	return req, in.err
}

// drop removes the first line, whose output has come, and returns it with its number from 1.
func (in *input) drop() (line []byte, number int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	line, in.lines[0] = in.lines[0], nil
	in.lines, in.first, in.size = in.lines[1:], in.first+1, in.size-perEntry-len(line)
	in.room.Signal()
	return line, in.first
}
