package tokenfile

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/yarnam/yarnam/records"
)

// A VInt up to 127 is one byte. A larger one is the byte vintMarker-n, then n
// big-endian bytes. Sizes are never negative, so the other forms are refused.
const vintMarker = 0x90

func appendSize(b []byte, size int) []byte {
	if size <= math.MaxInt8 {
		return append(b, byte(size))
	}
	digits := bytes.TrimLeft(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(size)), "\x00")
	return append(append(b, byte(vintMarker-len(digits))), digits...)
}

func appendToken(b []byte, t records.Token) []byte {
	for _, field := range [][]byte{t.Identifier, t.Password, []byte(t.Kind), []byte(t.Service)} {
		b = append(appendSize(b, len(field)), field...)
	}
	return b
}

// A reader decodes Hadoop's Writables. Once it has failed, its results mean nothing.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.failed = true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// size reads a length or a count.
func (r *reader) size() int {
	first := r.take(1)
	if r.failed {
		return 0
	}
	if first[0] <= math.MaxInt8 {
		return int(first[0])
	}
	digits := vintMarker - int(first[0])
	if digits < 1 || digits > 3 { // four would exceed MaxSize
		r.failed = true
		return 0
	}
	size := 0
	for _, digit := range r.take(digits) {
		size = size<<8 | int(digit)
	}
	return size
}

func (r *reader) field() []byte { return bytes.Clone(r.take(r.size())) }

func (r *reader) token() records.Token {
	return records.Token{Identifier: r.field(), Password: r.field(), Kind: string(r.field()), Service: string(r.field())}
}
