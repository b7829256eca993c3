package hdfsclient

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

// noteField is a field of a token that Hadoop does not have. The library keeps it, and hands it back with the token.
const noteField = 1000

// getBlockLocations gives each block a note, from which readBlock learns how to read it. So a session need not
// remember the files that its client has open.
func (s *Session) getBlockLocations(request *pb.GetBlockLocationsRequest) (*pb.GetBlockLocationsResponse, error) {
	var reply pb.GetBlockLocationsResponse
	if err := s.locate(request, &reply); err != nil || reply.GetLocations() == nil {
		return &reply, err
	}
	file := reply.GetLocations()
	if file.GetEcPolicy() != nil && file.GetUnderConstruction() {
		// No datanode knows the length of a group that is being written, and Java does not read it either.
		file.UnderConstruction = new(false)
		file.Blocks = slices.DeleteFunc(file.Blocks, func(b *pb.LocatedBlock) bool { return b.GetOffset() >= file.GetFileLength() })
	}
	if len(file.GetBlocks()) > 0 { // so that a refusal is not taken for a failure of one datanode
		if _, err := s.keyOf(s.op, file.GetFileEncryptionInfo()); err != nil {
			return nil, err
		}
	}
	for _, block := range file.GetBlocks() {
		note := &pb.LocatedBlocks{Blocks: []*pb.LocatedBlock{block}, FileEncryptionInfo: file.GetFileEncryptionInfo(), EcPolicy: file.GetEcPolicy()}
		encoded, err := proto.MarshalOptions{AllowPartial: true}.Marshal(note)
		if err != nil {
			return nil, err
		}
		block.GetBlockToken().ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, noteField, protowire.BytesType), encoded))
		if file.GetEcPolicy() != nil { // its nodes are no alternatives, so one attempt is enough
			block.Locs = block.Locs[:min(1, len(block.Locs))]
		}
	}
	return &reply, nil
}

// A note is what the NameNode has said of one block, and of its file.
type note struct {
	block      *pb.LocatedBlock
	encryption *pb.FileEncryptionInfo
	striping   *pb.ErasureCodingPolicy
}

// takeNote returns the note in the header of a request, and puts the NameNode's own token in its place.
func takeNote(header *pb.BaseHeader) (note, error) {
	_, _, tagSize := protowire.ConsumeTag(header.GetToken().ProtoReflect().GetUnknown())
	encoded, _ := protowire.ConsumeBytes(header.GetToken().ProtoReflect().GetUnknown()[max(tagSize, 0):])
	var file pb.LocatedBlocks
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(encoded, &file); err != nil || len(file.GetBlocks()) != 1 {
		return note{}, fmt.Errorf("%w: this version of the HDFS library does not pass a block's token on as it is", errors.ErrUnsupported)
	}
	header.Token = file.GetBlocks()[0].GetBlockToken()
	return note{file.GetBlocks()[0], file.GetFileEncryptionInfo(), file.GetEcPolicy()}, nil
}
