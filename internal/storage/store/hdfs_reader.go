package store

import (
	"context"
	"io"
	"io/fs"
	"math"
	"slices"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

// Read implements [Store].
func (h *HDFS) Read(ctx context.Context, path string) (data []byte, err error) {
	err = h.Scan(ctx, path, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Scan implements [Store].
func (h *HDFS) Scan(ctx context.Context, path string, read func(io.Reader) error) error {
	return scan(ctx, h, path, read)
}

// OpenAt implements [Store].
func (h *HDFS) OpenAt(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	info, err := h.Stat(ctx, path)
	if err == nil {
		err = info.CheckPlain()
	}
	if err != nil {
		return nil, err
	}
	s, err := h.newSession()
	if err != nil {
		return nil, err
	}
	r := &hdfsReader{session: s, path: path, scanner: scanner{ctx: ctx, least: info.Size, got: offset}}
	err = s.do(ctx, "read", path, func(c *hdfs.Client) error {
		if info.Dir {
			return syscall.EISDIR
		}
		file, err := c.Open(path)
		if err != nil {
			return err
		}
		r.scanner.file = file
		if _, err := file.Read(nil); err != nil && err != io.EOF { // finds the length of a file that is still open
			return err
		}
		if _, err := file.Seek(offset, io.SeekStart); err != nil { // past the end
			r.scanner.file = io.MultiReader()
		}
		return nil
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return r, nil
}

type hdfsReader struct {
	session *session
	path    string
	scanner scanner
}

func (r *hdfsReader) Read(p []byte) (n int, err error) {
	failure := r.session.do(r.scanner.ctx, "read", r.path, func(*hdfs.Client) error {
		if n, err = r.scanner.Read(p); err == io.EOF {
			return nil
		}
		return err
	})
	if failure != nil {
		return n, failure
	}
	return n, err
}

func (r *hdfsReader) Close() error {
	r.session.close()
	return nil
}

// A Block is a range of a file, with the hosts that store it.
type Block struct {
	Offset, Size int64
	Hosts        []string
}

// Blocks returns the blocks of a file, in order. A block group of an erasure-coded file counts as one.
func (h *HDFS) Blocks(ctx context.Context, path string) ([]Block, error) {
	request, err := proto.Marshal(&pb.GetBlockLocationsRequest{Src: &path, Offset: new(uint64(0)), Length: new(uint64(math.MaxInt64))})
	var found pb.GetBlockLocationsResponse
	if err == nil {
		if request, err = h.call(ctx, "getBlockLocations", request); err == nil {
			err = proto.Unmarshal(request, &found)
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "locate blocks of", Path: Location{Scheme: SchemeHDFS, Authority: h.authority, Path: path}.String(), Err: err}
	}
	var blocks []Block
	for _, located := range found.GetLocations().GetBlocks() {
		block := Block{Offset: int64(located.GetOffset()), Size: int64(located.GetB().GetNumBytes())}
		for _, node := range located.GetLocs() {
			if host := node.GetId().GetHostName(); !slices.Contains(block.Hosts, host) {
				block.Hosts = append(block.Hosts, host)
			}
		}
		if block.Size > 0 {
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}
