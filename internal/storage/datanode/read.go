package datanode

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

// Read returns the range of a replica that op asks for. The stream gives only bytes whose checksum is right, and
// io.EOF only at the range's end.
func (d *Dialer) Read(ctx context.Context, node *pb.DatanodeInfo, op *pb.OpReadBlock) (io.ReadCloser, error) {
	conn, err := d.Connect(ctx, node, op.GetHeader().GetBaseHeader().GetToken())
	if err != nil {
		return nil, err
	}
	r := &replicaReader{conn: conn, node: node, next: int64(op.GetOffset()), end: int64(op.GetOffset() + op.GetLen())}
	response, err := d.request(conn, OpRead, op)
	if err == nil {
		err = r.accept(response)
	}
	if err != nil {
		_ = conn.Close()
		return nil, blame(node, err)
	}
	return r, nil
}

type replicaReader struct {
	conn      io.ReadCloser
	node      *pb.DatanodeInfo
	checksum  *pb.Checksum
	next, end int64 // in the block: of what follows unread, and of the range

	buffer, sums []byte
	unread       []byte // of buffer
}

func (r *replicaReader) accept(response *pb.BlockOpResponse) error {
	if response.GetStatus() != pb.Status_SUCCESS {
		return refusal(response.GetStatus(), response.GetMessage())
	}
	r.checksum = response.GetReadOpChecksumInfo().GetChecksum()
	if size := r.checksum.GetBytesPerChecksum(); size == 0 || size > maxPacket {
		return fmt.Errorf("%w: a checksum for every %d bytes", errMalformed, size)
	}
	return nil
}

func (r *replicaReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.next >= r.end {
			return 0, io.EOF
		}
		if err := r.nextPacket(); err != nil {
			return 0, blame(r.node, err)
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// nextPacket takes the part of a packet that is in the range. Packets hold whole chunks, so the first may begin
// before the range, and the last end after it.
func (r *replicaReader) nextPacket() error {
	packet, err := ReadPacket(r.conn, &r.buffer)
	if err != nil {
		return err
	}
	start, size := packet.Header.GetOffsetInBlock(), int64(len(packet.Data))
	if start < 0 || start > r.next || size <= r.next-start {
		return fmt.Errorf("%w: it sent %d bytes at %d, when byte %d was due", errMalformed, size, start, r.next)
	}
	if r.sums = appendChecksums(r.sums[:0], packet.Data, r.checksum); !bytes.Equal(r.sums, packet.Checksums) {
		return fmt.Errorf("its replica is corrupt: a wrong checksum between bytes %d and %d of the block", start, start+size)
	}
	r.unread = packet.Data[r.next-start : min(size, r.end-start)]
	r.next += int64(len(r.unread))
	return nil
}

func (r *replicaReader) Close() error { return r.conn.Close() }
