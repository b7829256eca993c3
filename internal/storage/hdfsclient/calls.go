package hdfsclient

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const (
	// renewInterval is a third of the time after which another client may take a lease.
	renewInterval = 20 * time.Second
	renewTimeout  = 5 * time.Second
)

// call makes one of the library's calls to the NameNode. Each case is a mend.
func (s *Session) call(method string, request []byte) (reply []byte, err error) {
	switch method {
	case "renewLease":
		s.renewLease(request)
		return nil, nil
	case "getServerDefaults":
		reply, err = mend(request, &emptypb.Empty{}, s.getServerDefaults)
	case "getFileInfo":
		reply, err = mend(request, &pb.GetFileInfoRequest{}, s.getFileInfo)
	case "getBlockLocations":
		reply, err = mend(request, &pb.GetBlockLocationsRequest{}, s.getBlockLocations)
	case "create":
		reply, err = mend(request, &pb.CreateRequest{}, s.create)
	case "append":
		reply, err = mend(request, &pb.AppendRequest{}, s.append)
	case "addBlock":
		reply, err = mend(request, &pb.AddBlockRequest{}, s.addBlock)
	case "complete":
		reply, err = mend(request, &pb.CompleteRequest{}, s.complete)
	default:
		reply, err = s.namespace.call(s.op, method, request)
	}
	s.failure = err
	return reply, err
}

// mend decodes a request into an empty message, and encodes what answer makes of it.
func mend[Request, Reply proto.Message](encoded []byte, request Request, answer func(Request) (Reply, error)) ([]byte, error) {
	if err := proto.Unmarshal(encoded, request); err != nil {
		return nil, err
	}
	reply, err := answer(request)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(reply)
}

// renewLease passes on few of the renewals that the library makes every second, with or without a lease. One that
// fails is made up for by the next.
func (s *Session) renewLease(request []byte) {
	if s.renewed.IsZero() || time.Since(s.renewed) < renewInterval {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, renewTimeout)
	defer cancel()
	if _, err := s.namespace.call(ctx, "renewLease", request); err == nil {
		s.renewed = time.Now()
	}
}

// getServerDefaults puts the site's replication and block size first, and keeps the library from protecting
// connections itself.
func (s *Session) getServerDefaults(*emptypb.Empty) (*pb.GetServerDefaultsResponse, error) {
	defaults, err := s.namespace.serverDefaults(s.op)
	if err != nil {
		return nil, err
	}
	defaults = proto.CloneOf(defaults)
	defaults.Replication = new(cmp.Or(s.namespace.layout.replication, defaults.GetReplication()))
	defaults.BlockSize = new(cmp.Or(s.namespace.layout.blockSize, defaults.GetBlockSize()))
	defaults.EncryptDataTransfer = nil
	return &pb.GetServerDefaultsResponse{ServerDefaults: defaults}, nil
}

// getFileInfo hides that a file is encrypted. The library would go to the KMS with neither our credentials nor a
// time limit.
func (s *Session) getFileInfo(request *pb.GetFileInfoRequest) (*pb.GetFileInfoResponse, error) {
	var reply pb.GetFileInfoResponse
	err := s.namespace.ask(s.op, "getFileInfo", request, &reply)
	takeEncryption(reply.GetFs())
	return &reply, err
}

func takeEncryption(status *pb.HdfsFileStatus) (info *pb.FileEncryptionInfo) {
	if status != nil {
		info, status.FileEncryptionInfo = status.GetFileEncryptionInfo(), nil
	}
	return info
}
