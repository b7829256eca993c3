// Package ipc is the wire format of Hadoop IPC version 9, and a server that
// speaks it.
//
// A client opens with a preamble. After it, each side sends frames:
//
//	length (4 bytes, big-endian) | protobuf messages, each after its length as a varint
//
// The first message is a header, whose call id pairs a reply with its call or
// marks a control frame. SASL frames come first, if the preamble announces them,
// then one connection context, then calls.
package ipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/internal/wire/sentinel"
)

// The preambles: magic, version, service class, and whether SASL follows.
const (
	PlainPreamble = "hrpc\x09\x00\x00"
	SASLPreamble  = "hrpc\x09\x00\xdf"
)

// The call ids of control frames.
const (
	RefusedID = -1 // the server refuses the connection
	ContextID = -3
	PingID    = -4
	SASLID    = -33
)

// The names by which SASL negotiation knows methods and their mechanisms.
const (
	MethodSimple   = "SIMPLE"
	MethodToken    = "TOKEN"
	MethodKerberos = "KERBEROS"

	MechanismDigest = "DIGEST-MD5"
	MechanismGSSAPI = "GSSAPI"
)

// DefaultMaxFrame is Hadoop's default limit on the length of a frame.
const DefaultMaxFrame = 128 << 20

const lengthSize = 4

var (
	// ErrMalformed means that the peer broke the protocol.
	ErrMalformed = errors.New("not valid Hadoop IPC")
	// ErrTooLarge means that a frame is longer than allowed.
	ErrTooLarge = sentinel.TooLarge.New("frame is too large")
)

// RequestHeader returns the header of a client's frame. A control frame has a
// retry count of -1.
func RequestHeader(callID int32, clientID []byte, retry int32) *pb.RpcRequestHeader {
	if clientID == nil {
		clientID = []byte{} // required, though empty
	}
	return &pb.RpcRequestHeader{
		RpcKind:    pb.RpcKind_RPC_PROTOCOL_BUFFER.Enum(),
		RpcOp:      pb.RpcRequestHeader_RPC_FINAL_PACKET.Enum(),
		CallId:     &callID,
		ClientId:   clientID,
		RetryCount: &retry,
	}
}

// ReplyHeader returns the header of a server's frame that reports success.
func ReplyHeader(callID int32) *pb.RpcResponseHeader {
	return &pb.RpcResponseHeader{
		CallId:              new(uint32(callID)),
		Status:              pb.RpcResponseHeader_SUCCESS.Enum(),
		ServerIpcVersionNum: new(uint32(9)),
	}
}

// AppendMessages appends each message after its length.
func AppendMessages(dst []byte, messages ...proto.Message) (_ []byte, err error) {
	for _, m := range messages {
		size := proto.Size(m)
		dst = protowire.AppendVarint(Grow(dst, protowire.SizeBytes(size)), uint64(size))
		if dst, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(dst, m); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// CutMessage decodes the first message of a frame into m and returns the others.
func CutMessage(frame []byte, m proto.Message) (rest []byte, err error) {
	data, n := protowire.ConsumeBytes(frame)
	if n < 0 {
		return nil, fmt.Errorf("%w: a frame ends before its %s does", ErrMalformed, proto.MessageName(m).Name())
	}
	if err := decode(data, m); err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrMalformed, proto.MessageName(m).Name(), err)
	}
	return frame[n:], nil
}

// A Decoder is a message that has a quicker way to decode itself. It must keep no reference to data.
type Decoder interface {
	DecodeWire(data []byte) error
}

func decode(data []byte, m proto.Message) error {
	if d, ok := m.(Decoder); ok {
		return d.DecodeWire(data)
	}
	return proto.Unmarshal(data, m)
}

// AppendFrame appends a frame of a header and the messages that are encoded in body.
func AppendFrame(dst []byte, header proto.Message, body []byte) ([]byte, error) {
	start := len(dst)
	dst, err := AppendMessages(append(dst, 0, 0, 0, 0), header)
	if err != nil {
		return nil, err
	}
	dst = append(Grow(dst, len(body)), body...)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthSize))
	return dst, nil
}

// A frameReader cuts a byte stream into frames.
type frameReader struct {
	from   io.Reader
	buffer []byte // what has arrived of the latest frame, its length included
}

// next returns a frame that is valid until the next call.
func (r *frameReader) next(limit int) ([]byte, error) {
	r.buffer = Recycle(r.buffer)
	if err := r.fill(lengthSize); err != nil {
		return nil, err
	}
	if string(r.buffer[:lengthSize]) == "HTTP" {
		return nil, fmt.Errorf("%w: this is a web port", ErrMalformed)
	}
	claimed := binary.BigEndian.Uint32(r.buffer)
	if int64(claimed) > int64(limit) {
		return nil, fmt.Errorf("%w: %d bytes, with a limit of %d", ErrTooLarge, claimed, limit)
	}
	if err := r.fill(lengthSize + int(claimed)); err != nil {
		return nil, err
	}
	return r.buffer[lengthSize:], nil
}

// fill reads until the buffer has so many bytes. It grows with the bytes that
// arrive, not with the length that the peer claims.
func (r *frameReader) fill(size int) error {
	for len(r.buffer) < size {
		have := len(r.buffer)
		more := min(size, max(2*have, maxKeptBuffer)) - have
		if old := r.buffer; have+more > cap(old) {
			r.buffer = Grow(old, more)
			Recycle(old)
		}
		n, err := io.ReadFull(r.from, r.buffer[have:have+more])
		r.buffer = r.buffer[:have+n]
		if errors.Is(err, io.EOF) && have > 0 {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	return nil
}
