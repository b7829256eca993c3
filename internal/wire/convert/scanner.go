package convert

import "google.golang.org/protobuf/encoding/protowire"

// A tag is the number and wire type of a field.
type tag uint64

// integer is the tag of a field that holds an integer or an enum.
func integer(n protowire.Number) tag { return tag(protowire.EncodeTag(n, protowire.VarintType)) }

// delimited is the tag of a field that holds a string, bytes or a message.
func delimited(n protowire.Number) tag { return tag(protowire.EncodeTag(n, protowire.BytesType)) }

// A scanner goes through the fields of an encoded message, and allocates nothing.
type scanner struct {
	rest []byte
	err  *error // the last failure, here or in a message within

	// These describe the present field.
	tag   tag
	whole []byte // tag included
	value uint64 // of an integer
	data  []byte // of a delimited field
}

// next moves to the next field, and reports false at the end or on a failure.
func (s *scanner) next() bool {
	if len(s.rest) == 0 {
		return false
	}
	number, kind, head := protowire.ConsumeTag(s.rest)
	size := head
	switch {
	case head < 0:
	case kind == protowire.VarintType:
		s.value, size = protowire.ConsumeVarint(s.rest[head:])
	case kind == protowire.BytesType:
		s.data, size = protowire.ConsumeBytes(s.rest[head:])
	default:
		size = protowire.ConsumeFieldValue(number, kind, s.rest[head:])
	}
	if size < 0 {
		*s.err = protowire.ParseError(size)
		return false
	}
	s.tag, s.whole, s.rest = tag(protowire.EncodeTag(number, kind)), s.rest[:head+size], s.rest[head+size:]
	return true
}

// message returns a scanner of the message that the present field holds.
func (s *scanner) message() scanner { return scanner{rest: s.data, err: s.err} }

func (s *scanner) int32() int { return int(int32(s.value)) }
