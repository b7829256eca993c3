package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

// ReadGroup is [Dialer.Read] for a block group of an erasure-coded file. It holds one stripe in memory, and
// rebuilds from parity what no datanode gives.
func (d *Dialer) ReadGroup(ctx context.Context, group *pb.LocatedBlock, policy *pb.ErasureCodingPolicy, op *pb.OpReadBlock) (io.ReadCloser, error) {
	code, err := codeOf(policy)
	if err != nil {
		return nil, err
	}
	r := &groupReader{
		code: code, size: int64(group.GetB().GetNumBytes()), parts: make([]part, code.data+code.parity), loaded: -1,
		next: int64(op.GetOffset()), end: int64(op.GetOffset() + op.GetLen()),
	}
	if len(group.GetBlockIndices()) != len(group.GetLocs()) || len(group.GetBlockTokens()) != len(group.GetLocs()) || r.end > r.size {
		return nil, fmt.Errorf("%w: the NameNode's account of a block group", errMalformed)
	}
	for i, index := range group.GetBlockIndices() {
		if int(index) >= len(r.parts) {
			continue
		}
		block := proto.CloneOf(group.GetB())
		block.BlockId, block.NumBytes = new(block.GetBlockId()+uint64(index)), new(uint64(code.partSize(r.size, int(index))))
		header := &pb.ClientOperationHeader{BaseHeader: &pb.BaseHeader{Block: block, Token: group.GetBlockTokens()[i]}, ClientName: op.GetHeader().ClientName}
		r.parts[index].sources = append(r.parts[index].sources, func(offset int64) (io.ReadCloser, error) {
			return d.Read(ctx, group.GetLocs()[i], &pb.OpReadBlock{Header: header, Offset: new(uint64(offset)), Len: new(block.GetNumBytes() - uint64(offset))})
		})
	}
	return r, nil
}

// A group's bytes are dealt out to its data parts in cells. A stripe is one cell of each part, parity included.
type groupReader struct {
	code      code
	size      int64
	parts     []part
	loaded    int64 // the stripe that the parts' cells hold
	next, end int64
	failure   error // the first
}

// A part is one of the internal blocks of a group.
type part struct {
	sources  []func(offset int64) (io.ReadCloser, error) // those that have not failed
	stream   io.ReadCloser                               // of the first source
	position int64
	cell     []byte
}

func (r *groupReader) Read(p []byte) (int, error) {
	if r.next >= r.end {
		return 0, io.EOF
	}
	cell := r.next / r.code.cellSize
	if stripe := cell / int64(r.code.data); stripe != r.loaded {
		if err := r.load(stripe); err != nil {
			return 0, err
		}
	}
	data := r.parts[cell%int64(r.code.data)].cell[r.next%r.code.cellSize:]
	n := copy(p, data[:min(int64(len(data)), r.end-r.next)])
	r.next += int64(n)
	return n, nil
}

// load fills the data parts' cells. In the last stripe, zeros make them as long as the first.
func (r *groupReader) load(stripe int64) error {
	offset := stripe * r.code.cellSize
	length := func(i int) int { return int(min(max(r.code.partSize(r.size, i)-offset, 0), r.code.cellSize)) }
	cells := make([][]byte, len(r.parts))
	var have []int
	for i := 0; i < len(r.parts) && len(have) < r.code.data; i++ {
		p := &r.parts[i]
		p.cell = resize(p.cell, length(0))
		clear(p.cell[length(i):])
		cells[i] = p.cell
		if length(i) == 0 || r.fill(p, offset, p.cell[:length(i)]) {
			have = append(have, i)
		}
	}
	if len(have) < r.code.data {
		return fmt.Errorf("only %d parts of an erasure-coded block group can be read, and %d are needed: %w",
			len(have), r.code.data, cmp.Or(r.failure, errNoReplica))
	}
	if slices.Max(have) >= r.code.data {
		if err := r.code.rebuild(cells, have); err != nil {
			return fmt.Errorf("%w: %w", err, cmp.Or(r.failure, errNoReplica))
		}
	}
	r.loaded = stripe
	return nil
}

var errNoReplica = errors.New("the NameNode knows no datanode for a part")

// fill reads a cell of a part from the first source that works, and reports whether one did.
func (r *groupReader) fill(p *part, offset int64, cell []byte) bool {
	for ; len(p.sources) > 0; p.sources = p.sources[1:] {
		var err error
		if p.stream == nil || p.position != offset {
			p.close()
			p.stream, err = p.sources[0](offset)
		}
		if err == nil {
			_, err = io.ReadFull(p.stream, cell)
		}
		if err == nil {
			p.position = offset + int64(len(cell))
			return true
		}
		p.close()
		r.failure = cmp.Or(r.failure, err)
	}
	return false
}

func (p *part) close() {
	if p.stream != nil {
		_ = p.stream.Close()
		p.stream = nil
	}
}

func (r *groupReader) Close() error {
	for i := range r.parts {
		r.parts[i].close()
	}
	return nil
}
