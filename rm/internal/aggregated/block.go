package aggregated

import (
	"bufio"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
)

const bufferSize = 64 << 10

// A block is a range of a file that is compressed as one.
type block struct {
	offset, size int64
	zlib         bool // what Hadoop calls "gz" here
}

// isZlib interprets the name of a codec.
func isZlib(codec string) (bool, error) {
	if codec != "none" && codec != "gz" {
		return false, codecError(codec)
	}
	return codec == "gz", nil
}

type codecError string

func (codecError) Unwrap() error { return errors.ErrUnsupported }

func (e codecError) Error() string {
	return fmt.Sprintf("it is compressed with %.20q, and only \"none\" and \"gz\" can be read "+
		"(yarn.nodemanager.log-aggregation.compression-type chooses)", string(e))
}

func (b block) check(fileSize int64) error {
	if b.offset < 0 || b.size < 0 || b.size > fileSize-b.offset {
		return corrupt("its index names %d bytes at %d, and it has %d", b.size, b.offset, fileSize)
	}
	return nil
}

// A source can pass over bytes more cheaply than it can read them.
type source interface {
	io.Reader
	skip(n int64) error
}

// A stream is the content of a block.
type stream struct {
	stored *io.SectionReader
	buffer *bufio.Reader
	zlib   bool
	offset int64
}

func (b block) open(r io.ReaderAt) (*stream, error) {
	s := &stream{stored: io.NewSectionReader(r, b.offset, b.size), zlib: b.zlib}
	s.buffer = bufio.NewReaderSize(s.stored, int(min(b.size, bufferSize)))
	if b.zlib {
		inflated, err := zlib.NewReader(s.buffer)
		if err != nil {
			return nil, zlibError(err)
		}
		s.buffer = bufio.NewReader(inflated)
	}
	return s, nil
}

func zlibError(err error) error {
	_, broken := errors.AsType[flate.CorruptInputError](err)
	if broken || errors.Is(err, zlib.ErrChecksum) || errors.Is(err, zlib.ErrHeader) || errors.Is(err, zlib.ErrDictionary) {
		return corrupt("%v", err)
	}
	if err == io.EOF { //nolint:errorlint // As io.Reader has it.
		return err
	}
	return cutShort(err)
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.buffer.Read(p)
	s.offset += int64(n)
	if err != nil {
		err = zlibError(err)
	}
	return n, err
}

func (s *stream) skip(n int64) error {
	if s.zlib || n <= int64(s.buffer.Buffered()) {
		_, err := io.CopyN(io.Discard, s, n)
		return cutShort(err)
	}
	if n > s.stored.Size()-s.offset {
		return cutShort(io.EOF)
	}
	s.offset += n
	s.buffer.Reset(s.stored)
	_, err := s.stored.Seek(s.offset, io.SeekStart)
	return err
}

// verify reads on to the block's checksum, if it has one.
func (s *stream) verify() error {
	if !s.zlib {
		return nil
	}
	_, err := io.Copy(io.Discard, s)
	return err
}
