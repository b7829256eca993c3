package changelog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A segment file is a header and then frames. Numbers are big-endian, and checksums are CRC-32C.
//
//	header:  "YARNAMLG" (8) | version (4)  | checksum of those 12 bytes (4)
//	frame:   length (4) | sequence (4) | checksum of the payload (4) | checksum of those 12 bytes (4) | payload
//
// A frame's length has a checksum of its own. So a file that ends early is known to be torn, and damage
// can never pass for that: it fails a checksum first.
const (
	magic       = "YARNAMLG"
	headerSize  = 16 // of the file and of a frame alike
	checkedSize = 12
)

// The versions of the format.
const (
	fileFormat   = 1 // on HDFS and local disks
	objectFormat = 2 // in object stores
)

// bufferSize is how many bytes of a segment are gathered for one write, or asked for in one read.
const bufferSize = 64 << 10

// errEnd means that no whole frame is left.
var errEnd = errors.New("end of segment")

func checksum(pieces ...[]byte) (sum uint32) {
	for _, piece := range pieces {
		sum = extendChecksum(sum, piece)
	}
	return sum
}

func extendChecksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// sealHeader ends the header that is the tail of buffer.
func sealHeader(buffer []byte) []byte {
	return binary.BigEndian.AppendUint32(buffer, checksum(buffer[len(buffer)-checkedSize:]))
}

// A payload is the content of a frame, in pieces.
type payload [][]byte

func (p payload) size() (total int) {
	for _, piece := range p {
		total += len(piece)
	}
	return total
}

// A framer writes the bytes of one segment. After an error it writes no more, and keeps returning that.
type framer struct {
	out  *bufio.Writer
	next uint32 // the sequence number of the next frame
}

func newFramer(file io.Writer, version uint32) *framer {
	f := &framer{out: bufio.NewWriterSize(file, bufferSize)}
	_, _ = f.out.Write(sealHeader(binary.BigEndian.AppendUint32([]byte(magic), version))) // it fits the buffer
	return f
}

func (f *framer) add(pieces ...[]byte) error {
	b := binary.BigEndian.AppendUint32(f.out.AvailableBuffer(), uint32(payload(pieces).size()))
	b = binary.BigEndian.AppendUint32(b, f.next)
	b = binary.BigEndian.AppendUint32(b, checksum(pieces...))
	f.next++
	_, err := f.out.Write(sealHeader(b))
	for _, piece := range pieces {
		// The HDFS client copies all that it is given at once.
		for part := range slices.Chunk(piece, bufferSize) {
			_, err = f.out.Write(part)
		}
	}
	return err
}

// flush hands the file what is still buffered.
func (f *framer) flush() error { return f.out.Flush() }

// window is how much of a payload a reader holds at once, unless a single field is longer. It is more
// than any frame of a snapshot of values.
const window = 4 << 20

// A frameReader takes a segment apart as it streams by.
type frameReader struct {
	in     *bufio.Reader
	buffer []byte
	offset int64  // of what has not been read
	start  int64  // of the last header that was looked at
	next   uint32 // the sequence number of the next frame
}

// newFrameReader checks the file's header. It returns errEnd if that is torn.
func newFrameReader(file io.Reader, known uint32) (*frameReader, error) {
	r := &frameReader{in: bufio.NewReaderSize(file, bufferSize)}
	header, err := r.header()
	if !bytes.HasPrefix([]byte(magic), header[:min(len(header), len(magic))]) {
		return nil, r.damage("not a segment of a change log")
	}
	if err != nil {
		return nil, err
	}
	if version := binary.BigEndian.Uint32(header[len(magic):]); version != known {
		return nil, fmt.Errorf("%w %d: this library reads version %d; run the newer program that wrote the log", ErrVersion, version, known)
	}
	return r, nil
}

// read hands use the payload of the next frame, and returns errEnd at the end of the file or at a torn
// frame. A payload longer than the window comes in several runs of whole protobuf fields, and all but
// the last come before the frame is known to be whole and sound. use must not keep the bytes.
func (r *frameReader) read(use func(fields []byte) error) error {
	header, err := r.header()
	if err != nil {
		return err
	}
	if sequence := binary.BigEndian.Uint32(header[4:]); sequence != r.next {
		return r.damage(fmt.Sprintf("frame %d is in the place of frame %d", sequence, r.next))
	}
	left, want := int64(binary.BigEndian.Uint32(header)), binary.BigEndian.Uint32(header[8:])
	var (
		sum       uint32
		malformed error // it counts only if the frame is whole and passes its checksum
	)
	for r.buffer = r.buffer[:0]; ; {
		held := len(r.buffer)
		n := min(left, int64(max(window-held, held)))
		if err := r.fill(int(n)); err != nil {
			return err
		}
		sum = extendChecksum(sum, r.buffer[held:])
		if left -= n; left == 0 {
			break
		}
		used := len(r.buffer)
		if malformed == nil {
			used = wholeFields(r.buffer)
			malformed = use(r.buffer[:used])
		}
		r.buffer = r.buffer[:copy(r.buffer, r.buffer[used:])]
	}
	if sum != want {
		return r.damage("a frame fails its checksum")
	}
	if malformed == nil {
		malformed = use(r.buffer)
	}
	if malformed != nil {
		return r.damage(malformed.Error())
	}
	r.next++
	return nil
}

// wholeFields returns the length of the protobuf fields with which data begins.
func wholeFields(data []byte) (length int) {
	for {
		_, _, n := protowire.ConsumeField(data[length:])
		if n < 0 {
			return length
		}
		length += n
	}
}

// header returns the next header, or with an error as much of it as there is.
func (r *frameReader) header() ([]byte, error) {
	r.start, r.buffer = r.offset, r.buffer[:0]
	err := r.fill(headerSize)
	if err == nil && checksum(r.buffer[:checkedSize]) != binary.BigEndian.Uint32(r.buffer[checkedSize:]) {
		err = r.damage("a header fails its checksum")
	}
	return r.buffer, err
}

// fill adds n bytes to the buffer. It cannot use io.ReadFull, whose error for the end of the file is
// also that of a broken connection.
func (r *frameReader) fill(n int) error {
	r.buffer = slices.Grow(r.buffer, n)
	for end := len(r.buffer) + n; len(r.buffer) < end; {
		got, err := r.in.Read(r.buffer[len(r.buffer):end])
		r.buffer, r.offset = r.buffer[:len(r.buffer)+got], r.offset+int64(got)
		switch {
		case err != nil && err != io.EOF:
			return err
		case err != nil && len(r.buffer) < end:
			return errEnd
		}
	}
	return nil
}

func (r *frameReader) damage(cause string) error {
	return fmt.Errorf("%w at byte %d: %s", ErrCorrupt, r.start, cause)
}
