package aggregated

import (
	"errors"
	"fmt"
	"io"

	"github.com/yarnam/yarnam/records"
)

var (
	// ErrCorrupt is matched by the error for a file that breaks its format, or a limit on its index.
	ErrCorrupt = errors.New("the file is corrupt")
	// ErrUnfinished is matched by the error for a file that lacks its index.
	ErrUnfinished = errors.New("the file has no index: its node is still writing it, or failed to")
)

const (
	maxParts    = 1 << 16 // of one container in one file
	maxNameSize = 1 << 10 // file systems allow a quarter of that
)

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// A Part is a log file as it was at one upload. Equal parts are the same upload.
type Part struct {
	Name string
	Size int64

	url   string // of the node's file
	block block
	// In a TFile, the content starts at an offset of the block, in the midst of a chunk.
	chunked bool
	offset  int64
	chunk   chunk
}

// scan lists a container's parts in a file of either format, oldest first. unfinished returns the length that
// an IFile had before an upload that has not been completed, or a negative number.
func scan(r io.ReaderAt, size int64, id records.ContainerID, unfinished func() int64) ([]Part, error) {
	application, container := id.Attempt.Application.String(), id.String()
	start := make([]byte, min(size, idSize))
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), start); err != nil {
		return nil, err
	}
	switch {
	case len(start) < idSize:
		return nil, ErrUnfinished
	case string(start[:len(tfileMagic)]) == tfileMagic:
		return scanTFile(r, size, container)
	case string(start) != ifileID(application):
		return nil, corrupt("it is neither a TFile nor an IFile of %s", application)
	}
	parts, err := scanIFile(r, size, application, container)
	if errors.Is(err, ErrUnfinished) {
		switch end := unfinished(); {
		case end == 0:
			return nil, nil
		case end > 0 && end < size:
			return scanIFile(r, end, application, container)
		}
	}
	return parts, err
}

func addPart(parts []Part, p Part) ([]Part, error) {
	switch {
	case len(parts) == maxParts:
		return nil, corrupt("a container has over %d log files", maxParts)
	case len(p.Name) > maxNameSize, p.Size < 0:
		return nil, corrupt("a log file has a name of %d bytes and the length %d", len(p.Name), p.Size)
	}
	return append(parts, p), nil
}

// copyRange writes n bytes of the part, from an offset on.
func (p Part) copyRange(w io.Writer, r io.ReaderAt, offset, n int64) error {
	if n == 0 {
		return nil
	}
	s, err := p.block.open(r)
	if err != nil {
		return err
	}
	var content source = s
	if p.chunked {
		if err := s.skip(p.offset); err != nil {
			return err
		}
		content = &value{stream: s, chunk: p.chunk}
	}
	if err := content.skip(offset); err != nil {
		return err
	}
	if _, err := io.CopyN(w, exact{content}, n); err != nil {
		return err
	}
	if !p.chunked && offset+n == p.Size { // a TFile's block was checked when it was scanned
		return s.verify()
	}
	return nil
}

// exact is a reader that must not end.
type exact struct{ io.Reader }

func (e exact) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	return n, cutShort(err)
}

// cutShort turns the end of data that should go on into an error. A failure of the file system stays as it is.
func cutShort(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // Those of the file system are wrapped.
		return corrupt("a length points past the end of its data")
	}
	return err
}
