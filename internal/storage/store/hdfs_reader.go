package store

import (
	"context"
	"io"
	"math"
	"slices"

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
	stream, err := h.clients.Open(ctx, path, offset)
	if err != nil {
		return nil, h.failure("read", path, err)
	}
	return hdfsReader{stream, h, path}, nil
}

// An hdfsReader names its file in its errors.
type hdfsReader struct {
	io.ReadCloser
	hdfs *HDFS
	path string
}

func (r hdfsReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != io.EOF { //nolint:errorlint // An error that only wraps it is not the end of the file.
		err = r.hdfs.failure("read", r.path, err)
	}
	return n, err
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
		return nil, h.failure("locate blocks of", path, err)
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
