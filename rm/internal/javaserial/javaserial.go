// Package javaserial reads Java's object serialization, as far as plain data needs it: objects, strings, enums
// and the standard collections. It builds no graph and loads no class. It reports each object as it ends.
package javaserial

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// ErrMalformed is matched by the error for a stream that breaks the format or the limits.
var ErrMalformed = errors.New("not a serialized Java object")

const (
	maxNesting = 32      // of objects in objects, and of superclasses
	maxFields  = 64      // of a class
	maxClasses = 1 << 10 // of a stream
	maxHandles = 1 << 22 // objects, strings and classes of a stream
)

// The constants of java.io.ObjectStreamConstants.
const (
	streamHeader = 0xaced0005
	firstHandle  = 0x7e0000
	hasOwnWriter = 0x01
	serializable = 0x02

	tagNull      = 0x70
	tagReference = 0x71
	tagClass     = 0x72
	tagObject    = 0x73
	tagString    = 0x74
	tagBlock     = 0x77
	tagEndBlock  = 0x78
	tagLongBlock = 0x7a
	tagEnum      = 0x7e
)

// An Object has the fields of a Java object that are strings or primitives.
type Object struct {
	Class  string
	fields []field
	values []value
}

// Text returns a field that is a string, or "".
func (o Object) Text(name string) string { return o.get(name).text }

// Long returns a field that is a long, or 0.
func (o Object) Long(name string) int64 { return o.get(name).number }

func (o Object) get(name string) value {
	for i, f := range o.fields {
		if f.name == name {
			return o.values[i]
		}
	}
	return value{}
}

type value struct {
	text   string
	number int64
	class  *class
}

type class struct {
	name      string
	ownWriter bool
	fields    []field
	super     *class
	depth     int
}

type field struct {
	name string
	size int // of a primitive, and otherwise 0
}

// Walk reads one object with all that it holds, and calls visit for each, the inner ones first. An Object has
// the fields that its own class declares. Walk's memory grows with the stream's strings, and with none of its
// length fields.
func Walk(r io.Reader, visit func(Object)) error {
	d := decoder{r: bufio.NewReader(r), visit: visit, texts: map[int32]string{}, classes: map[int32]*class{}}
	if d.number(4) != streamHeader {
		d.fail("it has another header")
	}
	d.value(d.byte())
	return d.err
}

// A decoder yields zeros after its first error.
type decoder struct {
	r       *bufio.Reader
	visit   func(Object)
	err     error
	nesting int
	handles int32
	texts   map[int32]string
	classes map[int32]*class
}

func (d *decoder) fail(format string, args ...any) {
	d.note(fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...)))
}

func (d *decoder) note(err error) {
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // One that is wrapped is the source's failure.
		err = fmt.Errorf("%w: it is cut short", ErrMalformed)
	}
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) byte() byte { return byte(d.number(1)) }

func (d *decoder) number(size int) (n int64) {
	for ; size > 0 && d.err == nil; size-- {
		b, err := d.r.ReadByte()
		d.note(err)
		n = n<<8 | int64(b)
	}
	return n
}

func (d *decoder) text() string {
	if d.err != nil {
		return ""
	}
	text, err := ReadUTF(d.r)
	d.note(err)
	return text
}

func (d *decoder) newHandle() int32 {
	if d.handles++; d.handles > maxHandles {
		d.fail("it has over %d objects", maxHandles)
	}
	return firstHandle + d.handles - 1
}

func (d *decoder) value(tag byte) (v value) {
	if d.nesting++; d.nesting > maxNesting {
		d.fail("objects are nested over %d deep", maxNesting)
	}
	defer func() { d.nesting-- }()
	if d.err != nil {
		return v
	}
	switch tag {
	case tagNull:
	case tagReference:
		handle := int32(d.number(4))
		if handle < firstHandle || handle >= firstHandle+d.handles {
			d.fail("a reference leads nowhere")
		}
		v.text, v.class = d.texts[handle], d.classes[handle]
	case tagString:
		v.text = d.text()
		if handle := d.newHandle(); v.text != "" {
			d.texts[handle] = v.text
		}
	case tagClass:
		v.class = d.class()
	case tagEnum:
		d.value(d.byte())
		d.newHandle()
		d.value(d.byte())
	case tagObject:
		d.object()
	default:
		d.fail("it has the tag %#x", tag)
	}
	return v
}

func (d *decoder) class() *class {
	c := &class{name: d.text()}
	d.number(8) // serialVersionUID
	handle, flags, count := d.newHandle(), d.byte(), d.number(2)
	c.ownWriter = flags&hasOwnWriter != 0
	if flags&serializable == 0 || count > maxFields || len(d.classes) >= maxClasses {
		d.fail("the class %.100q is not plain data", c.name)
	}
	for ; count > 0 && d.err == nil; count-- {
		c.fields = append(c.fields, d.field())
	}
	d.extras()
	if c.super = d.value(d.byte()).class; c.super != nil {
		c.depth = c.super.depth + 1
	}
	if c.depth > maxNesting {
		d.fail("a class has over %d superclasses", maxNesting)
	}
	d.classes[handle] = c // only now, so that none is its own superclass
	return c
}

func (d *decoder) field() field {
	kind := d.byte()
	f := field{name: d.text()}
	switch kind {
	case 'B', 'Z':
		f.size = 1
	case 'C', 'S':
		f.size = 2
	case 'F', 'I':
		f.size = 4
	case 'D', 'J':
		f.size = 8
	case 'L', '[':
		d.value(d.byte()) // the name of its class
	default:
		d.fail("a field has the type %q", kind)
	}
	return f
}

func (d *decoder) object() {
	c := d.value(d.byte()).class
	if c == nil {
		d.fail("an object has no class")
		return
	}
	d.newHandle()
	if values := d.values(c); d.err == nil {
		d.visit(Object{Class: c.name, fields: c.fields, values: values})
	}
}

// values reads an object's data, that of its superclasses first.
func (d *decoder) values(c *class) []value {
	if c.super != nil {
		d.values(c.super)
	}
	values := make([]value, len(c.fields))
	for i, f := range c.fields {
		if f.size > 0 {
			values[i].number = d.number(f.size)
		} else {
			values[i] = d.value(d.byte())
		}
	}
	if c.ownWriter {
		d.extras()
	}
	return values
}

// extras reads what a class writes by itself, as a collection does its elements.
func (d *decoder) extras() {
	for d.err == nil {
		switch tag := d.byte(); tag {
		case tagEndBlock:
			return
		case tagBlock:
			d.skip(d.number(1))
		case tagLongBlock:
			d.skip(d.number(4))
		default:
			d.value(tag)
		}
	}
}

func (d *decoder) skip(n int64) {
	_, err := io.CopyN(io.Discard, d.r, n)
	d.note(err)
}
