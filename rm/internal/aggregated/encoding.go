package aggregated

import (
	"io"
	"math"
)

// maxTextSize is TFile's limit on a key.
const maxTextSize = 64 << 10

// A decoder reads TFile's numbers and strings. It yields zeros after its first error.
type decoder struct {
	stream *stream
	err    error
}

func decode(r io.ReaderAt, b block) *decoder {
	s, err := b.open(r)
	return &decoder{stream: s, err: err}
}

func (d *decoder) note(err error) {
	if d.err == nil {
		d.err = cutShort(err)
	}
}

func (d *decoder) fill(p []byte) {
	if d.err == nil {
		_, err := io.ReadFull(d.stream, p)
		d.note(err)
	}
}

func (d *decoder) finish() {
	if d.err == nil {
		d.note(d.stream.verify())
	}
}

// number reads an integer of variable length. Its first byte tells how many follow, and for the shorter ones also
// holds their highest bits. That is not the encoding of Hadoop's Writables.
func (d *decoder) number() int64 {
	var buffer [8]byte
	d.fill(buffer[:1])
	n, more := int64(int8(buffer[0])), 0
	switch {
	case n >= -32:
	case n >= -72:
		n, more = n+52, 1
	case n >= -104:
		n, more = n+88, 2
	case n >= -120:
		n, more = n+112, 3
	case n >= -125:
		more = int(n + 128)
		d.fill(buffer[:1])
		n = int64(int8(buffer[0]))
	default:
		d.note(corrupt("a number begins with %#x", buffer[0]))
	}
	d.fill(buffer[:more])
	for _, b := range buffer[:more] {
		n = n<<8 | int64(b)
	}
	if d.err != nil {
		return 0
	}
	return n
}

func (d *decoder) count(limit int64) int64 {
	n := d.number()
	if n < 0 || n > limit {
		d.note(corrupt("it has the count %d where the limit is %d", n, limit))
		return 0
	}
	return n
}

func (d *decoder) text() string {
	p := make([]byte, d.count(maxTextSize))
	d.fill(p)
	return string(p)
}

func (d *decoder) codec() bool {
	zlib, err := isZlib(d.text())
	d.note(err)
	return zlib
}

func (d *decoder) block(zlib bool, fileSize int64) block {
	b := block{offset: d.number(), size: d.number(), zlib: zlib}
	d.number() // the size of its content, which Hadoop gets wrong above 2 GiB
	d.note(b.check(fileSize))
	return b
}

// A chunk is what remains of a piece of a value. The zero value lies before the first.
type chunk struct {
	left int64
	last bool
}

// A value reads an entry's value, which comes in chunks. Each has its length before it, negated in all but the last.
type value struct {
	stream *stream
	chunk  chunk
}

// available returns how much of the current chunk is left, or [io.EOF].
func (v *value) available() (int64, error) {
	for v.chunk.left == 0 {
		if v.chunk.last {
			return 0, io.EOF
		}
		d := decoder{stream: v.stream}
		n := d.number()
		if n < -math.MaxInt32 || n > math.MaxInt32 {
			d.note(corrupt("a chunk has the length %d", n))
		}
		if d.err != nil {
			return 0, d.err
		}
		v.chunk = chunk{left: max(n, -n), last: n >= 0}
	}
	return v.chunk.left, nil
}

func (v *value) Read(p []byte) (int, error) {
	left, err := v.available()
	if err != nil {
		return 0, err
	}
	n, err := v.stream.Read(p[:min(int64(len(p)), left)])
	v.chunk.left -= int64(n)
	return n, cutShort(err)
}

func (v *value) skip(n int64) error {
	for n > 0 {
		left, err := v.available()
		if err != nil {
			return cutShort(err)
		}
		step := min(n, left)
		if err := v.stream.skip(step); err != nil {
			return err
		}
		n, v.chunk.left = n-step, v.chunk.left-step
	}
	return nil
}

func (v *value) skipRest() error {
	for {
		left, err := v.available()
		if err == nil {
			err = v.skip(left)
		}
		if err == io.EOF { //nolint:errorlint // As io.Reader has it.
			return nil
		} else if err != nil {
			return err
		}
	}
}
