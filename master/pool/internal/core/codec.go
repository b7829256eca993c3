package core

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

// version begins every value in the log, every file of results and every message.
const version = 1

var (
	// ErrVersion means that bytes are of a format that this release does not know.
	ErrVersion = errors.New("an unknown version of the pool's format")
	// ErrDamaged means that bytes are not what a pool writes.
	ErrDamaged = errors.New("damaged data")
)

// An encoder appends numbers as unsigned varints, and texts and lists after their lengths.
type encoder struct{ data []byte }

func newEncoder(size int) *encoder { return &encoder{append(make([]byte, 0, size+1), version)} }

func (e *encoder) uint(n uint64)            { e.data = binary.AppendUvarint(e.data, n) }
func (e *encoder) int(n int)                { e.uint(uint64(n)) }
func (e *encoder) duration(d time.Duration) { e.uint(uint64(d)) }
func (e *encoder) digest(n uint64)          { e.data = binary.BigEndian.AppendUint64(e.data, n) }

func (e *encoder) bool(b bool) {
	if b {
		e.uint(1)
	} else {
		e.uint(0)
	}
}

func (e *encoder) bytes(b []byte) {
	e.int(len(b))
	e.data = append(e.data, b...)
}

func (e *encoder) string(s string) {
	e.int(len(s))
	e.data = append(e.data, s...)
}

func (e *encoder) ref(r Ref) {
	e.uint(uint64(r.Set))
	e.int(r.Index)
	e.int(r.Try)
}

func (e *encoder) result(r Result) {
	e.int(r.Index)
	e.int(r.Try)
	e.int(int(r.Outcome))
	e.digest(r.Digest)
	e.bytes(r.Value)
	e.string(r.Error)
	e.int(r.Round)
}

func encodeList[T any](e *encoder, list []T, element func(T)) {
	e.int(len(list))
	for _, x := range list {
		element(x)
	}
}

// A decoder reads what an encoder wrote. After its first error it yields zeros.
type decoder struct {
	data []byte
	err  error
}

func newDecoder(data []byte) *decoder {
	d := &decoder{data: data}
	if v := d.uint(); d.err == nil && v != version {
		d.data, d.err = nil, fmt.Errorf("%w: it is %d, and this release knows %d", ErrVersion, v, version)
	}
	return d
}

// require fails the decoder unless ok.
func (d *decoder) require(ok bool) bool {
	if !ok && d.err == nil {
		d.data, d.err = nil, ErrDamaged
	}
	return ok
}

// end returns the first error. Bytes that are left over are one.
func (d *decoder) end() error {
	d.require(len(d.data) == 0)
	return d.err
}

func (d *decoder) upTo(limit uint64) uint64 {
	n, size := binary.Uvarint(d.data)
	if !d.require(size > 0 && n <= limit) {
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) uint() uint64            { return d.upTo(math.MaxUint64) }
func (d *decoder) int() int                { return int(d.upTo(math.MaxInt)) }
func (d *decoder) epoch() uint32           { return uint32(d.upTo(math.MaxUint32)) }
func (d *decoder) bool() bool              { return d.upTo(1) == 1 }
func (d *decoder) duration() time.Duration { return time.Duration(d.upTo(math.MaxInt64)) }
func (d *decoder) string() string          { return string(d.bytes()) }
func (d *decoder) ref() Ref                { return Ref{ID(d.uint()), d.int(), d.int()} }

// bytes returns a part of the decoder's data, and no copy.
func (d *decoder) bytes() []byte { return d.take(d.int()) }

func (d *decoder) take(n int) (taken []byte) {
	if d.require(n <= len(d.data)) && n > 0 {
		taken, d.data = d.data[:n:n], d.data[n:]
	}
	return taken
}

func (d *decoder) digest() uint64 {
	if b := d.take(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

func (d *decoder) result() Result {
	return Result{d.int(), d.int(), Outcome(d.upTo(uint64(NoFunction))), d.digest(), d.bytes(), d.string(), d.int()}
}

func decodeList[T any](d *decoder, element func() T) (list []T) {
	n := d.int()
	if n > 0 {
		list = make([]T, 0, min(n, len(d.data), 1024))
	}
	for ; n > 0 && d.err == nil; n-- {
		list = append(list, element())
	}
	return list
}

// EncodeTexts joins byte strings, so that [DecodeTexts] can part them.
func EncodeTexts(texts ...string) []byte {
	e := newEncoder(0)
	encodeList(e, texts, e.string)
	return e.data
}

// DecodeTexts undoes [EncodeTexts].
func DecodeTexts(data []byte) ([]string, error) {
	d := newDecoder(data)
	texts := decodeList(d, d.string)
	return texts, d.end()
}
