package datanode

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const writeChunkSize = 512

// A Setup tells datanodes why a pipeline is made. Only a new block needs nothing but its stage.
type Setup struct {
	Stage       pb.OpWriteBlock_BlockConstructionStage
	Acked, Sent uint64 // how long a replica is at least, and at most
	NewStamp    uint64 // the block's generation stamp from now on
}

// A Pipeline writes a block to a chain of datanodes. One goroutine may call Send while another calls Ack.
type Pipeline struct {
	conn      net.Conn
	acks      *bufio.Reader
	nodes     []*pb.DatanodeInfo
	checksum  *pb.Checksum
	out, sums []byte
}

// Write sets up a pipeline through the locations of a block. It names their storages, as the block's token is
// good for no others.
func (d *Dialer) Write(ctx context.Context, client string, block *pb.LocatedBlock, setup Setup) (*Pipeline, error) {
	nodes := block.GetLocs()
	if len(nodes) == 0 {
		return nil, errors.New("the NameNode knows no datanode for the block")
	}
	op := &pb.OpWriteBlock{
		Header:                &pb.ClientOperationHeader{BaseHeader: &pb.BaseHeader{Block: block.GetB(), Token: block.GetBlockToken()}, ClientName: &client},
		Targets:               nodes[1:],
		PipelineSize:          new(uint32(len(nodes))),
		Stage:                 &setup.Stage,
		MinBytesRcvd:          &setup.Acked,
		MaxBytesRcvd:          &setup.Sent,
		LatestGenerationStamp: &setup.NewStamp,
		RequestedChecksum:     &pb.Checksum{Type: pb.ChecksumType_CHECKSUM_CRC32C.Enum(), BytesPerChecksum: new(uint32(writeChunkSize))},
	}
	if types := block.GetStorageTypes(); len(types) > 0 {
		op.StorageType, op.TargetStorageTypes = &types[0], types[1:]
	}
	if ids := block.GetStorageIDs(); len(ids) > 0 {
		op.StorageId, op.TargetStorageIds = &ids[0], ids[1:]
	}
	conn, err := d.Connect(ctx, nodes[0], block.GetBlockToken())
	if err != nil {
		return nil, err
	}
	p := &Pipeline{conn: conn, acks: bufio.NewReader(conn), nodes: nodes, checksum: op.GetRequestedChecksum()}
	response, err := d.request(conn, OpWrite, op)
	if err == nil && response.GetStatus() == pb.Status_SUCCESS {
		return p, nil
	}
	p.Close()
	if err != nil {
		return nil, p.broken(err)
	}
	err = refusal(response.GetStatus(), response.GetMessage())
	for _, node := range nodes {
		if Address(node) == response.GetFirstBadLink() {
			return nil, blame(node, err)
		}
	}
	return nil, blame(nodes[0], err)
}

// broken blames a failure of the connection. The first node reports the failure of another, but may wait for one
// that hangs for longer than we do.
func (p *Pipeline) broken(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return &Error{p.nodes, err}
	}
	return blame(p.nodes[0], err)
}

// Send sends a packet, with checksums of its own. Data that starts inside a chunk of 512 bytes must end in it.
// If Send fails, so does an Ack, which tells the cause better.
func (p *Pipeline) Send(packet Packet) (err error) {
	p.sums = appendChecksums(p.sums[:0], packet.Data, p.checksum)
	packet.Checksums = p.sums
	if p.out, err = packet.Append(p.out[:0]); err == nil {
		_, err = p.conn.Write(p.out)
	}
	return err
}

// Ack waits until all nodes have the next packet, and returns its sequence number.
func (p *Pipeline) Ack() (int64, error) {
	var ack pb.PipelineAck
	if err := ReadMessage(p.acks, &ack); err != nil {
		return 0, p.broken(err)
	}
	for i := min(len(ack.GetReply()), len(p.nodes)) - 1; i >= 0; i-- { // of several, Java too blames the last
		if status := ack.GetReply()[i]; status != pb.Status_SUCCESS {
			return 0, blame(p.nodes[i], refusal(status, ""))
		}
	}
	return ack.GetSeqno(), nil
}

// Close ends the connection, and with it a Send or an Ack that is under way.
func (p *Pipeline) Close() { _ = p.conn.Close() }
