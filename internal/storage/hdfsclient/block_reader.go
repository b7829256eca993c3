package hdfsclient

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

const packetSize = 64 << 10

// readBlock serves the library's request to read from the datanode at an address, for as long as ctx lasts.
func (s *Session) readBlock(ctx context.Context, address string, op *pb.OpReadBlock) (io.ReadWriter, error) {
	note, err := takeNote(op.GetHeader().GetBaseHeader())
	if err != nil {
		return nil, err
	}
	r := &blockReader{start: note.block.GetOffset(), next: op.GetOffset(), end: op.GetOffset() + op.GetLen()}
	if r.key, err = s.keyOf(ctx, note.encryption); err != nil {
		return nil, err
	}
	if note.striping != nil {
		r.source, err = s.namespace.datanodes.ReadGroup(ctx, note.block, note.striping, op)
	} else {
		r.source, err = s.namespace.datanodes.Read(ctx, s.nodeAt(address, note.block), op)
	}
	if err != nil {
		return nil, err
	}
	r.unread, err = datanode.AppendMessage(nil, &pb.BlockOpResponse{
		Status: pb.Status_SUCCESS.Enum(),
		ReadOpChecksumInfo: &pb.ReadOpChecksumInfo{
			Checksum:    &pb.Checksum{Type: pb.ChecksumType_CHECKSUM_NULL.Enum(), BytesPerChecksum: new(uint32(chunkSize))},
			ChunkOffset: op.Offset,
		},
	})
	return r, err
}

// nodeAt returns the node of a block that the library has dialled.
func (s *Session) nodeAt(address string, block *pb.LocatedBlock) *pb.DatanodeInfo {
	for _, node := range block.GetLocs() {
		if fmt.Sprint(s.namespace.datanodes.Host(node), ":", node.GetId().GetXferPort()) == address {
			return node
		}
	}
	return block.GetLocs()[0]
}

// A blockReader hands the library a block's bytes, checked and decrypted, in packets without checksums. It marks none
// as the last: the library stops by its own count, and at such a mark would drop what it has buffered.
type blockReader struct {
	source    io.Reader
	key       *fileKey
	start     uint64 // of the block, in its file
	next, end uint64 // in the block

	data, packet []byte
	unread       []byte
}

func (r *blockReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.nextPacket(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *blockReader) nextPacket() (err error) {
	size := min(packetSize, r.end-r.next)
	if r.data == nil {
		r.data = make([]byte, size)
	}
	data := r.data[:size]
	if _, err := io.ReadFull(r.source, data); err != nil {
		return err
	}
	r.key.apply(data, r.start+r.next)
	header := &pb.PacketHeader{OffsetInBlock: new(int64(r.next)), Seqno: new(int64(0)), LastPacketInBlock: new(false), DataLen: new(int32(size))}
	r.packet, err = datanode.Packet{Header: header, Data: data}.Append(r.packet[:0])
	r.unread, r.next = r.packet, r.next+size
	return err
}

func (*blockReader) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

// checksumBlock passes on the library's request for the checksum of a block.
func (s *Session) checksumBlock(ctx context.Context, address string, op *pb.OpBlockChecksum) (io.ReadWriter, error) {
	note, err := takeNote(op.GetHeader())
	if err != nil {
		return nil, err
	}
	if note.striping != nil { // the library would take the checksum of the first part for that of the group
		return nil, fmt.Errorf("%w: the checksum of an erasure-coded file", errors.ErrUnsupported)
	}
	request, err := datanode.AppendMessage([]byte(datanode.OpChecksum), op)
	if err != nil {
		return nil, err
	}
	conn, err := s.namespace.datanodes.Connect(ctx, s.nodeAt(address, note.block), op.GetHeader().GetToken())
	if err == nil {
		_, err = conn.Write(request)
	}
	return conn, err
}
