package changelog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A segment file is a header and then frames. Numbers are big-endian, and checksums are CRC-32C.
//
//	header:  "YARNAMLG" (8) | version (4)  | checksum of those 12 bytes (4)
//	frame:   length (4) | sequence (4) | checksum of the payload (4) | checksum of those 12 bytes (4) | payload
//
// A frame's length has a checksum of its own. So a file that ends early is known to be torn, and damage
// can never pass for that: it fails a checksum first.
const (
	magic         = "YARNAMLG"
	formatVersion = 1
	headerSize    = 16 // of the file and of a frame alike
	checkedSize   = 12
)

// errEnd means that no whole frame is left.
var errEnd = errors.New("end of segment")

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// sealHeader ends the header that is the tail of buffer.
func sealHeader(buffer []byte) []byte {
	return binary.BigEndian.AppendUint32(buffer, checksum(buffer[len(buffer)-checkedSize:]))
}

// A framer produces the bytes of one segment.
type framer struct {
	pending []byte // not yet handed to the file
	next    uint32 // the sequence number of the next frame
}

func newFramer() *framer {
	return &framer{pending: sealHeader(binary.BigEndian.AppendUint32([]byte(magic), formatVersion))}
}

func (f *framer) add(payload []byte) {
	b := binary.BigEndian.AppendUint32(f.pending, uint32(len(payload)))
	b = binary.BigEndian.AppendUint32(b, f.next)
	b = binary.BigEndian.AppendUint32(b, checksum(payload))
	f.pending = append(sealHeader(b), payload...)
	f.next++
}

// take returns the bytes produced since it was last called.
func (f *framer) take() []byte {
	data := f.pending
	f.pending = nil
	return data
}

// A frameReader takes a segment apart.
type frameReader struct {
	data   []byte
	offset int    // of what has not been read
	start  int    // of the last header that was looked at
	next   uint32 // the sequence number of the next frame
}

// newFrameReader checks the file's header. It returns errEnd if that is torn.
func newFrameReader(data []byte) (*frameReader, error) {
	r := &frameReader{data: data}
	if !bytes.HasPrefix([]byte(magic), data[:min(len(data), len(magic))]) {
		return nil, r.damage("not a segment of a change log")
	}
	header, err := r.header()
	if err != nil {
		return nil, err
	}
	if version := binary.BigEndian.Uint32(header[len(magic):]); version != formatVersion {
		return nil, fmt.Errorf("%w %d: this library reads version %d; run the newer program that wrote the log", ErrVersion, version, formatVersion)
	}
	return r, nil
}

// read returns the payload of the next frame, or errEnd at the end of the file or at a torn frame.
func (r *frameReader) read() ([]byte, error) {
	header, err := r.header()
	if err != nil {
		return nil, err
	}
	if sequence := binary.BigEndian.Uint32(header[4:]); sequence != r.next {
		return nil, r.damage(fmt.Sprintf("frame %d is in the place of frame %d", sequence, r.next))
	}
	payload, err := r.take(binary.BigEndian.Uint32(header))
	if err != nil {
		return nil, err
	}
	if checksum(payload) != binary.BigEndian.Uint32(header[8:]) {
		return nil, r.damage("a frame fails its checksum")
	}
	r.next++
	return payload, nil
}

func (r *frameReader) header() ([]byte, error) {
	r.start = r.offset
	header, err := r.take(headerSize)
	if err == nil && checksum(header[:checkedSize]) != binary.BigEndian.Uint32(header[checkedSize:]) {
		return nil, r.damage("a header fails its checksum")
	}
	return header, err
}

func (r *frameReader) take(n uint32) ([]byte, error) {
	rest := r.data[r.offset:]
	if uint64(n) > uint64(len(rest)) {
		return nil, errEnd
	}
	r.offset += int(n)
	return rest[:n], nil
}

func (r *frameReader) damage(cause string) error {
	return fmt.Errorf("%w at byte %d: %s", ErrCorrupt, r.start, cause)
}
