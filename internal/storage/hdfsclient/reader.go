package hdfsclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const (
	// windowSize is for how many bytes a reader gets block locations at a time. The library would get those of the
	// whole file, for each of a job's thousands of readers.
	windowSize = 2 << 30

	openAttempts = 5
)

var errReplaced = errors.New("the file was replaced or changed while it was being read")

// A view is what a reader wants of its file's blocks.
type view struct {
	from uint64
	tail bool // the block being written, even if the NameNode knows of no byte in it
}

// locate asks for a file's blocks. For a reader it asks only for those in its view, and checks that they add up to the
// length that the library has from an earlier call.
func (s *Session) locate(request *pb.GetBlockLocationsRequest, reply *pb.GetBlockLocationsResponse) error {
	if s.view == nil {
		return s.namespace.ask(s.op, "getBlockLocations", request, reply)
	}
	length := request.GetLength()
	request.Offset, request.Length = &s.view.from, new(uint64(windowSize))
	if err := s.namespace.ask(s.op, "getBlockLocations", request, reply); err != nil {
		return err
	}
	file := reply.GetLocations()
	if file == nil || !file.GetUnderConstruction() && file.GetFileLength() != length {
		return errReplaced
	}
	if last := file.GetLastBlock(); file.GetUnderConstruction() && file.GetEcPolicy() == nil {
		// The library asks a datanode how long the last block that it gets has grown.
		file.Blocks = slices.DeleteFunc(file.Blocks, func(b *pb.LocatedBlock) bool { return b.GetOffset() == last.GetOffset() })
		if last != nil && (s.view.tail || last.GetB().GetNumBytes() > 0) {
			file.Blocks = append(file.Blocks, proto.CloneOf(last))
		} else {
			file.UnderConstruction = new(false)
		}
	}
	return nil
}

// Open returns a file's bytes from an offset, for as long as ctx lasts. The stream gives io.EOF only at the file's
// true end. After a failure that follows progress it opens the file anew, so it outlasts the expiry of block tokens,
// the moving of replicas, and a datanode's impatience with a slow reader.
func (n *Namespace) Open(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, namespace: n, path: path, offset: offset}
	err := r.open()
	for attempt := 1; errors.Is(err, errReplaced) && attempt < openAttempts; attempt++ {
		r.id, r.size = 0, 0
		err = r.open()
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	ctx       context.Context
	namespace *Namespace
	path      string
	id        uint64 // of the file; zero until it is known
	size      int64  // that the file is known to have

	session        *Session // nil once closed
	file           io.Reader
	opened, offset int64 // where the session began, and where it is
	err            error
}

func (r *reader) open() error {
	err := r.openView(view{from: uint64(r.offset), tail: true})
	var remote hdfs.Error
	if errors.As(err, &remote) && strings.HasSuffix(remote.Exception(), ".ReplicaNotFoundException") {
		err = r.openView(view{from: uint64(r.offset)}) // the writer has a new block, and has not begun it
	}
	return err
}

func (r *reader) openView(v view) (err error) {
	if r.session, err = r.namespace.Session(); err != nil {
		return err
	}
	r.session.view, r.opened = &v, r.offset
	if err = r.session.Do(r.ctx, r.seek); err != nil {
		_ = r.Close()
	}
	return err
}

func (r *reader) seek(c *hdfs.Client) error {
	file, err := c.Open(r.path)
	if err != nil {
		return err
	}
	resumed := r.id != 0
	switch {
	case file.Stat().IsDir():
		return syscall.EISDIR
	case resumed && r.id != idOf(file.Stat()):
		return errReplaced
	}
	r.id, r.size, r.file = idOf(file.Stat()), max(r.size, file.Stat().Size()), file
	// Reading nothing gets the blocks, and the length of a file that is still open.
	if _, err := file.Read(nil); err != nil && err != io.EOF { //nolint:errorlint // As io.Reader has it.
		return err
	}
	if resumed { // the blocks were found by name, and may be those of a file that has just taken it
		if now, err := c.Stat(r.path); err != nil || idOf(now) != r.id {
			return cmp.Or(err, errReplaced)
		}
	}
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil { // past the end
		r.file = io.MultiReader()
	}
	return nil
}

func idOf(info fs.FileInfo) uint64 {
	status, _ := info.Sys().(*hdfs.FileStatus)
	return status.GetFileId()
}

func (r *reader) Read(p []byte) (n int, _ error) {
	for r.err == nil && n == 0 && len(p) > 0 {
		n, r.err = r.read(p)
		if r.err != nil && r.err != io.EOF && r.session != nil && r.offset > r.opened && r.ctx.Err() == nil { //nolint:errorlint // As io.Reader has it.
			_ = r.Close()
			if err := r.open(); err != nil {
				r.err = fmt.Errorf("%w; on opening the file again: %w", r.err, err)
			} else {
				r.err = nil
			}
		}
	}
	return n, r.err
}

func (r *reader) read(p []byte) (n int, _ error) {
	if r.session == nil {
		return 0, fs.ErrClosed
	}
	var ended bool
	err := r.session.Do(r.ctx, func(*hdfs.Client) (err error) {
		n, err = r.file.Read(p)
		if ended = err == io.EOF; ended {
			return nil
		}
		return err
	})
	r.offset += int64(n)
	switch {
	case ended && r.offset < r.size:
		return n, fmt.Errorf("got %d of %d bytes: %w", r.offset, r.size, io.ErrUnexpectedEOF)
	case ended:
		return n, io.EOF
	case err == io.EOF: //nolint:errorlint // A context may end with that very cause.
		return n, fmt.Errorf("interrupted: %w", err)
	}
	return n, err
}

func (r *reader) Close() error {
	if r.session != nil {
		r.session.Close()
		r.session = nil
	}
	return nil
}
