package hdfsclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

const heartbeatSeqno = -1

// A blockWriter encrypts the library's packets and passes them to a pipeline, which it repairs if a datanode fails.
//
// The library writes one whole packet at a time, and has at most a few on their way. Another of its goroutines reads
// an acknowledgement for each. So every failure shows in Read, and only Read repairs.
type blockWriter struct {
	session *Session
	file    *openFile
	pool    string
	id      uint64
	start   uint64        // of the block, in its file
	stamp   atomic.Uint64 // its generation stamp
	life    context.Context
	end     context.CancelCauseFunc

	// Once the library has the writer, only Read uses these.
	block  *pb.LocatedBlock // with the nodes that are left
	acked  uint64           // bytes
	worked bool             // a packet has been acknowledged
	first  error
	unread []byte

	sending  sync.Mutex         // held while packets are sent, and while the pipeline is replaced
	pipeline *datanode.Pipeline // replaced only by Read

	mu      sync.Mutex
	unacked []datanode.Packet
}

func newBlockWriter(s *Session, file *openFile, block *pb.LocatedBlock) *blockWriter {
	b := block.GetB()
	w := &blockWriter{session: s, file: file, pool: b.GetPoolId(), id: b.GetBlockId(), start: block.GetOffset(), block: block, acked: b.GetNumBytes()}
	w.stamp.Store(b.GetGenerationStamp())
	w.life, w.end = context.WithCancelCause(s.life)
	return w
}

func (w *blockWriter) connect(setup datanode.Setup) error {
	pipeline, err := w.session.namespace.datanodes.Write(w.life, w.file.client, w.block, setup)
	if err == nil {
		w.pipeline = pipeline
	}
	return err
}

func (w *blockWriter) Write(p []byte) (int, error) {
	packet, err := datanode.ReadPacket(bytes.NewReader(p), new([]byte))
	if err != nil {
		return 0, err
	}
	w.file.key.apply(packet.Data, w.start+uint64(packet.Header.GetOffsetInBlock()))
	w.sending.Lock()
	defer w.sending.Unlock()
	if packet.Header.GetSeqno() == heartbeatSeqno || w.enqueue(packet) {
		_ = w.pipeline.Send(packet)
	}
	return len(p), nil
}

// enqueue keeps a packet until it is acknowledged, and reports whether it is to be sent now. The one that ends the block
// waits for the others' acknowledgements, since a repair must know whether replicas may have been finalized.
func (w *blockWriter) enqueue(packet datanode.Packet) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unacked = append(w.unacked, packet)
	return !packet.Header.GetLastPacketInBlock() || len(w.unacked) == 1
}

// dequeue drops the oldest packet, and returns the block's last one if that is now to be sent.
func (w *blockWriter) dequeue(seqno int64) (last []datanode.Packet, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.unacked) == 0 || w.unacked[0].Header.GetSeqno() != seqno {
		return nil, &datanode.Error{Suspects: w.block.GetLocs()[:1], Err: fmt.Errorf("it acknowledged packet %d out of turn", seqno)}
	}
	w.acked, w.worked = endOf(w.unacked[0]), true
	if w.unacked = w.unacked[1:]; len(w.unacked) > 0 && w.unacked[0].Header.GetLastPacketInBlock() {
		return w.unacked[:1], nil
	}
	return nil, nil
}

func endOf(packet datanode.Packet) uint64 {
	return uint64(packet.Header.GetOffsetInBlock()) + uint64(len(packet.Data))
}

func (w *blockWriter) Read(p []byte) (int, error) {
	if len(w.unread) == 0 {
		seqno, err := w.awaitAck()
		if err != nil {
			return 0, err
		}
		if w.unread, err = datanode.AppendMessage(nil, &pb.PipelineAck{Seqno: &seqno}); err != nil {
			return 0, err
		}
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

// awaitAck returns the sequence number of the next packet that all nodes have.
func (w *blockWriter) awaitAck() (int64, error) {
	for {
		seqno, err := w.pipeline.Ack()
		if err == nil && seqno == heartbeatSeqno {
			continue
		}
		var last []datanode.Packet
		if err == nil {
			last, err = w.dequeue(seqno)
		}
		if err == nil {
			if last != nil {
				w.sending.Lock()
				_ = w.pipeline.Send(last[0])
				w.sending.Unlock()
			}
			return seqno, nil
		}
		if finalized, err := w.repair(err); err != nil {
			return 0, err
		} else if finalized != nil {
			return finalized.GetSeqno(), nil
		}
	}
}

// repair goes on without the node that has failed, by HDFS's pipeline recovery. If only the block's last packet is
// outstanding, that finalizes the replicas, and repair returns its header.
func (w *blockWriter) repair(cause error) (finalized *pb.PacketHeader, err error) {
	w.pipeline.Close()
	w.sending.Lock()
	defer w.sending.Unlock()
	w.mu.Lock()
	unacked := w.unacked
	w.mu.Unlock()
	if w.first == nil {
		w.first = cause
	}

	setup := datanode.Setup{Stage: pb.OpWriteBlock_PIPELINE_SETUP_STREAMING_RECOVERY, Acked: w.acked, Sent: w.acked}
	if len(unacked) > 0 {
		if setup.Sent = endOf(unacked[len(unacked)-1]); unacked[0].Header.GetLastPacketInBlock() {
			setup.Stage, finalized = pb.OpWriteBlock_PIPELINE_CLOSE_RECOVERY, unacked[0].Header
		}
	}
	if err := w.replacePipeline(cause, setup); err != nil {
		return nil, err
	}
	for _, packet := range unacked {
		if !packet.Header.GetLastPacketInBlock() {
			_ = w.pipeline.Send(packet)
		}
	}
	return finalized, nil
}

// replacePipeline finds the nodes that still work. A time-out does not tell which node hangs, so it tries without each in turn.
func (w *blockWriter) replacePipeline(err error, setup datanode.Setup) error {
	for left, guess := w.block, 0; err != nil; err = w.recover(setup) {
		failure, ok := errors.AsType[*datanode.Error](err)
		if !ok || w.life.Err() != nil {
			return after(w.first, err)
		}
		// A pipeline that has worked may only have been idle for too long. If a node is dead, the next one shows it.
		if !w.worked {
			w.session.suspect(err)
		}
		switch {
		case w.session.KeepReplicas, len(left.GetLocs()) == 1, guess == len(left.GetLocs()):
			return fmt.Errorf("%w: %w", ErrDatanode, w.first)
		case len(failure.Suspects) == 1 && guess == 0:
			left = without(left, failure.Suspects[0])
			w.block = left
		default:
			w.block = without(left, left.GetLocs()[guess])
			guess++
		}
	}
	return nil
}

// recover sets up a pipeline under a new generation stamp, which makes the replica of a node that has left it stale.
func (w *blockWriter) recover(setup datanode.Setup) error {
	n, old := w.session.namespace, proto.CloneOf(w.block.GetB())
	old.NumBytes = &setup.Acked
	var fresh pb.UpdateBlockForPipelineResponse
	if err := n.ask(w.life, "updateBlockForPipeline", &pb.UpdateBlockForPipelineRequest{Block: old, ClientName: &w.file.client}, &fresh); err != nil {
		return err
	}
	setup.NewStamp = fresh.GetBlock().GetB().GetGenerationStamp()
	w.block.B, w.block.BlockToken = old, fresh.GetBlock().GetBlockToken()
	if err := w.connect(setup); err != nil {
		return err
	}
	w.block = proto.CloneOf(w.block)
	w.block.B.GenerationStamp = &setup.NewStamp
	update := &pb.UpdatePipelineRequest{ClientName: &w.file.client, OldBlock: old, NewBlock: w.block.GetB(), StorageIDs: w.block.GetStorageIDs()}
	for _, node := range w.block.GetLocs() {
		update.NewNodes = append(update.NewNodes, node.GetId())
	}
	w.stamp.Store(setup.NewStamp)
	return n.ask(w.life, "updatePipeline", update, &emptypb.Empty{})
}

// without returns a copy of a block that lacks one of its locations.
func without(block *pb.LocatedBlock, node *pb.DatanodeInfo) *pb.LocatedBlock {
	i := max(0, slices.IndexFunc(block.GetLocs(), func(n *pb.DatanodeInfo) bool { return datanode.Address(n) == datanode.Address(node) }))
	block = proto.CloneOf(block)
	block.Locs, block.StorageTypes, block.StorageIDs = drop(block.Locs, i), drop(block.StorageTypes, i), drop(block.StorageIDs, i)
	return block
}

func drop[E any](list []E, i int) []E {
	if i >= len(list) {
		return list
	}
	return slices.Delete(list, i, i+1)
}
