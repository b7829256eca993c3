package hdfsclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

const (
	createReplicas = 0x80 // CreateFlagProto.SHOULD_REPLICATE

	// pipelineAttempts are enough to find, by elimination, the one among three datanodes that hangs.
	pipelineAttempts = 5
)

// A fileID names a file that is being written. Behind a Router, ids alone may repeat.
type fileID struct {
	path string
	id   uint64
}

// An openFile is one that the session's client is writing.
type openFile struct {
	fileID
	client string // holds the lease
	key    *fileKey
	last   *blockWriter // guarded by the session's mutex
}

// create makes a replicated file even in an erasure-coded directory, as the library cannot write stripes.
func (s *Session) create(request *pb.CreateRequest) (*pb.CreateResponse, error) {
	s.renewed = cmp.Or(s.renewed, time.Now())
	request.CreateFlag = new(request.GetCreateFlag() | createReplicas)
	var reply pb.CreateResponse
	if err := s.namespace.ask(s.op, "create", request, &reply); err != nil {
		return nil, err
	}
	if _, err := s.opened(request.GetSrc(), request.GetClientName(), reply.GetFs()); err != nil {
		_ = s.namespace.ask(s.op, "delete", &pb.DeleteRequest{Src: request.Src, Recursive: new(false)}, &emptypb.Empty{})
		return nil, err
	}
	return &reply, nil
}

func (s *Session) append(request *pb.AppendRequest) (*pb.AppendResponse, error) {
	s.renewed = cmp.Or(s.renewed, time.Now())
	// The key is tried first, as a failure after the call would leave the file open under our lease.
	var before pb.GetFileInfoResponse
	if err := s.namespace.ask(s.op, "getFileInfo", &pb.GetFileInfoRequest{Src: request.Src}, &before); err != nil {
		return nil, err
	}
	if _, err := s.keyOf(s.op, before.GetFs().GetFileEncryptionInfo()); err != nil {
		return nil, err
	}
	var reply pb.AppendResponse
	if err := s.namespace.ask(s.op, "append", request, &reply); err != nil {
		return nil, err
	}
	file, err := s.opened(request.GetSrc(), request.GetClientName(), reply.GetStat())
	if err == nil && reply.GetBlock() != nil {
		s.setLast(file, newBlockWriter(s, file, reply.GetBlock()))
	}
	return &reply, err
}

// opened gets the key of a file that the NameNode has opened, and notes the file.
func (s *Session) opened(path, client string, status *pb.HdfsFileStatus) (*openFile, error) {
	key, err := s.keyOf(s.op, takeEncryption(status))
	if err != nil {
		return nil, err
	}
	file := &openFile{fileID: fileID{path, status.GetFileId()}, client: client, key: key}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[file.fileID] = file
	return file, nil
}

// finishBlock finds an open file, and gives its last block the generation stamp that a repair may have left.
func (s *Session) finishBlock(id fileID, last *pb.ExtendedBlock) (*openFile, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, ok := s.files[id]
	if ok && file.last != nil {
		file.last.end(errors.New("the block is finished"))
		if last.GetBlockId() == file.last.id {
			last.GenerationStamp = new(file.last.stamp.Load())
		}
	}
	return file, ok
}

func (s *Session) setLast(file *openFile, last *blockWriter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file.last = last
}

func (s *Session) complete(request *pb.CompleteRequest) (*pb.CompleteResponse, error) {
	id := fileID{request.GetSrc(), request.GetFileId()}
	s.finishBlock(id, request.GetLast())
	var reply pb.CompleteResponse
	err := s.namespace.ask(s.op, "complete", request, &reply)
	if reply.GetResult() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.files, id)
	}
	return &reply, err
}

// addBlock returns a block whose pipeline is already set up. It gives up blocks whose datanodes fail, and asks for
// one elsewhere: left alone, the NameNode goes on offering a dead datanode for ten minutes.
func (s *Session) addBlock(request *pb.AddBlockRequest) (*pb.AddBlockResponse, error) {
	n := s.namespace
	file, ok := s.finishBlock(fileID{request.GetSrc(), request.GetFileId()}, request.GetPrevious())
	if !ok {
		return nil, errors.New("the file is not open for writing")
	}
	var first error // of a datanode; what follows from its exclusion says less
	for range pipelineAttempts {
		var reply pb.AddBlockResponse
		request.ExcludeNodes = n.suspects.excluded()
		err := n.ask(s.op, "addBlock", request, &reply)
		if isShortOfDatanodes(err) {
			n.suspects.reset()
			if first == nil && len(request.GetExcludeNodes()) > 0 {
				continue // those that failed for other blocks may have recovered
			}
			return nil, fmt.Errorf("%w: %w", ErrDatanode, cmp.Or(first, err))
		} else if err != nil {
			return nil, after(first, err)
		}
		w := newBlockWriter(s, file, reply.GetBlock())
		if err = w.connect(datanode.Setup{Stage: pb.OpWriteBlock_PIPELINE_SETUP_CREATE}); err == nil {
			s.setLast(file, w)
			return &reply, nil
		}
		w.end(err)
		abandon := &pb.AbandonBlockRequest{B: reply.GetBlock().GetB(), Src: &file.path, Holder: &file.client, FileId: &file.id}
		blamed := s.suspect(err)
		if abandonErr := n.ask(s.op, "abandonBlock", abandon, &emptypb.Empty{}); abandonErr != nil {
			return nil, after(cmp.Or(first, err), abandonErr)
		}
		if !blamed {
			return nil, after(first, err)
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrDatanode, cmp.Or(first, errors.New("no datanode is left")))
}

// after returns a failure, with the one that led to it if there was one. Only the later decides what it matches.
func after(first, err error) error {
	if first == nil || errors.Is(err, first) {
		return err
	}
	return fmt.Errorf("%s; then: %w", first.Error(), err)
}

// suspect reports whether a failure is a datanode's, and if so has later pipelines avoid that.
func (s *Session) suspect(err error) bool {
	failure, ok := errors.AsType[*datanode.Error](err)
	if !ok || s.life.Err() != nil {
		return false
	}
	s.namespace.suspects.report(failure.Suspects)
	s.namespace.ForgetTransferKey()
	return true
}

// isShortOfDatanodes reports whether the NameNode found no place for a block. That has no exception class of its own.
func isShortOfDatanodes(err error) bool {
	remote, ok := errors.AsType[*rpc.RemoteError](err)
	return ok && strings.Contains(remote.Message, "could only be")
}

// writeBlock serves the library's request to write a block, for as long as ctx lasts.
func (s *Session) writeBlock(ctx context.Context, op *pb.OpWriteBlock) (io.ReadWriter, error) {
	w := s.writerOf(op.GetHeader().GetBaseHeader().GetBlock())
	if w == nil {
		return nil, errors.New("the block is not open for writing")
	}
	context.AfterFunc(ctx, func() { w.end(context.Cause(ctx)) })
	if op.GetStage() == pb.OpWriteBlock_PIPELINE_SETUP_APPEND { // not before now, as the caller may append nothing
		err := w.connect(datanode.Setup{Stage: op.GetStage(), Acked: op.GetMinBytesRcvd(), Sent: op.GetMaxBytesRcvd(), NewStamp: op.GetLatestGenerationStamp()})
		if err != nil {
			return nil, err
		}
	}
	var err error
	w.unread, err = datanode.AppendMessage(nil, &pb.BlockOpResponse{Status: pb.Status_SUCCESS.Enum()})
	return w, err
}

func (s *Session) writerOf(block *pb.ExtendedBlock) *blockWriter {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.files {
		if w := file.last; w != nil && w.id == block.GetBlockId() && w.pool == block.GetPoolId() {
			return w
		}
	}
	return nil
}
