package datanode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

// A request is the protocol's version, one of these codes, and a message after its length.
const (
	OpWrite    = "\x00\x1c\x50"
	OpRead     = "\x00\x1c\x51"
	OpChecksum = "\x00\x1c\x55"
)

const (
	maxMessage = 1 << 20
	maxPacket  = 16 << 20 // as in Hadoop
)

var errMalformed = errors.New("malformed data")

// resize returns a buffer of n bytes, which is b's own if that has room.
func resize(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

// AppendMessage appends a message after its length.
func AppendMessage(dst []byte, message proto.Message) ([]byte, error) {
	return proto.MarshalOptions{}.MarshalAppend(protowire.AppendVarint(dst, uint64(proto.Size(message))), message)
}

// ReadMessage reads a message after its length, and not a byte more.
func ReadMessage(r io.Reader, message proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(unbuffered{r}, message)
}

type unbuffered struct{ io.Reader }

func (r unbuffered) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(r, b[:])
	return b[0], err
}

// roundTrip sends a request after a prefix, and reads the reply.
func roundTrip(conn io.ReadWriter, prefix []byte, request, reply proto.Message) error {
	encoded, err := AppendMessage(prefix, request)
	if err != nil {
		return err
	}
	if _, err := conn.Write(encoded); err != nil {
		return err
	}
	return ReadMessage(conn, reply)
}

// request starts an operation, and returns the datanode's response, whatever its status.
func (d *Dialer) request(conn io.ReadWriter, code string, op proto.Message) (*pb.BlockOpResponse, error) {
	var response pb.BlockOpResponse
	err := roundTrip(conn, []byte(code), op, &response)
	if _, bare := conn.(*timedConn); err != nil && bare && d.protection == nil && d.rpc.Secure() {
		err = fmt.Errorf("%w (if the datanodes have %s set, this site needs it too)", err, protectionKey)
	}
	return &response, err
}

func refusal(status pb.Status, message string) error {
	switch {
	case message != "":
	case status == pb.Status_ERROR_ACCESS_TOKEN:
		message = "it does not accept the block's token"
	case status == pb.Status_OOB_RESTART:
		message = "it is restarting"
	default:
		message = "it has failed, or cannot be reached"
	}
	return fmt.Errorf("%s (%v)", message, status)
}

// A Packet is a piece of a block on its way. On the wire it is
//
//	length of all but the header and its length (4) | length of the header (2) | header | checksums | data
type Packet struct {
	Header    *pb.PacketHeader
	Checksums []byte
	Data      []byte
}

// ReadPacket reads a packet into a buffer, which it replaces if that is too small.
func ReadPacket(r io.Reader, buffer *[]byte) (Packet, error) {
	var lengths [6]byte
	if _, err := io.ReadFull(r, lengths[:]); err != nil {
		return Packet{}, err
	}
	body, head := int64(binary.BigEndian.Uint32(lengths[:]))-4, int64(binary.BigEndian.Uint16(lengths[4:]))
	if body < 0 || body > maxPacket {
		return Packet{}, fmt.Errorf("%w: a packet of %d bytes", errMalformed, body)
	}
	*buffer = resize(*buffer, int(head+body))
	if _, err := io.ReadFull(r, *buffer); err != nil {
		return Packet{}, err
	}
	var header pb.PacketHeader
	if err := proto.Unmarshal((*buffer)[:head], &header); err != nil {
		return Packet{}, fmt.Errorf("%w: %w", errMalformed, err)
	}
	size := int64(header.GetDataLen())
	if size < 0 || size > body {
		return Packet{}, fmt.Errorf("%w: %d bytes of data in a packet of %d", errMalformed, size, body)
	}
	rest := (*buffer)[head:]
	return Packet{Header: &header, Checksums: rest[:body-size], Data: rest[body-size:]}, nil
}

// Append appends the packet as it goes on the wire.
func (p Packet) Append(dst []byte) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(dst, uint32(4+len(p.Checksums)+len(p.Data)))
	dst = binary.BigEndian.AppendUint16(dst, uint16(proto.Size(p.Header)))
	dst, err := proto.MarshalOptions{}.MarshalAppend(dst, p.Header)
	return append(append(dst, p.Checksums...), p.Data...), err
}

// appendChecksums appends a checksum for each chunk of data. The kind CHECKSUM_NULL has none.
func appendChecksums(dst, data []byte, kind *pb.Checksum) []byte {
	table := crc32.IEEETable
	switch kind.GetType() {
	case pb.ChecksumType_CHECKSUM_NULL:
		return dst
	case pb.ChecksumType_CHECKSUM_CRC32C:
		table = crc32.MakeTable(crc32.Castagnoli)
	}
	for chunk := range slices.Chunk(data, int(kind.GetBytesPerChecksum())) {
		dst = binary.BigEndian.AppendUint32(dst, crc32.Checksum(chunk, table))
	}
	return dst
}
