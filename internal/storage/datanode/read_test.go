package datanode

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const replica = "the quick brown fox jumps over a lazy dog"

func byFour(kind pb.ChecksumType) *pb.Checksum {
	return &pb.Checksum{Type: &kind, BytesPerChecksum: new(uint32(4))}
}

// packets returns the replica as a datanode sends it from an offset, in packets of eight bytes.
func packets(offset int, kind *pb.Checksum) (wire []byte) {
	for data := range slices.Chunk([]byte(replica[offset:]), 8) {
		header := &pb.PacketHeader{OffsetInBlock: new(int64(offset)), Seqno: new(int64(0)), LastPacketInBlock: new(false), DataLen: new(int32(len(data)))}
		wire, _ = Packet{header, appendChecksums(nil, data, kind), data}.Append(wire)
		offset += len(data)
	}
	return wire
}

// readRange reads bytes 6 to 30 from what a datanode has sent.
func readRange(wire []byte, kind *pb.Checksum) ([]byte, error) {
	conn := io.NopCloser(io.MultiReader(bytes.NewReader(wire), hungUp{}))
	return io.ReadAll(&replicaReader{conn: conn, node: nodeOn(9866), checksum: kind, next: 6, end: 30})
}

type hungUp struct{}

func (hungUp) Read([]byte) (int, error) { return 0, errHungUp }

func TestReadRange(t *testing.T) {
	for kind := range pb.ChecksumType_name {
		checksum := byFour(pb.ChecksumType(kind))
		if got, err := readRange(packets(4, checksum), checksum); string(got) != replica[6:30] || err != nil {
			t.Errorf("%v: got %q, %v", checksum, got, err)
		}
	}
}

func TestDamageIsNeverRead(t *testing.T) {
	checksum := byFour(pb.ChecksumType_CHECKSUM_CRC32C)
	whole := packets(4, checksum)
	for says, wire := range map[string][]byte{
		"wrong checksum":        bytes.Replace(whole, []byte("fox"), []byte("fix"), 1),
		"closed the connection": whole[:len(whole)/2],
		"byte 6 was due":        packets(8, checksum),
		"a packet of":           {0xff, 0xff, 0xff, 0xff, 0, 0},
	} {
		got, err := readRange(wire, checksum)
		if _, blamed := errors.AsType[*Error](err); !blamed || !strings.Contains(err.Error(), says) || !strings.HasPrefix(replica[6:], string(got)) {
			t.Errorf("%s: got %q, %v", says, got, err)
		}
	}
}

func FuzzPackets(f *testing.F) {
	checksum := byFour(pb.ChecksumType_CHECKSUM_NULL)
	f.Add(packets(4, checksum))
	f.Fuzz(func(t *testing.T, wire []byte) {
		if got, err := readRange(wire, checksum); len(got) > 24 || (err == nil) != (len(got) == 24) {
			t.Errorf("got %d of 24 bytes, and %v", len(got), err)
		}
	})
}
