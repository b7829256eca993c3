package javaserial

import (
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// ReadUTF reads a string as java.io.DataOutput.writeUTF writes it. The error is [io.EOF] only if r has no byte.
func ReadUTF(r io.Reader) (string, error) {
	var size [2]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return "", err
	}
	encoded := make([]byte, binary.BigEndian.Uint16(size[:]))
	if _, err := io.ReadFull(r, encoded); errors.Is(err, io.EOF) {
		return "", io.ErrUnexpectedEOF
	} else if err != nil {
		return "", err
	}
	if utf8.Valid(encoded) {
		return string(encoded), nil
	}
	return decodeModified(encoded), nil
}

// decodeModified decodes Java's variant of UTF-8, which gives NUL two bytes, and each half of a surrogate pair three.
func decodeModified(p []byte) string {
	var units []uint16
	for len(p) > 0 {
		unit, size := uint16(utf8.RuneError), 1
		switch {
		case p[0] < 0x80:
			unit = uint16(p[0])
		case p[0]>>5 == 0b110 && len(p) >= 2:
			unit, size = uint16(p[0]&0x1f)<<6|uint16(p[1]&0x3f), 2
		case p[0]>>4 == 0b1110 && len(p) >= 3:
			unit, size = uint16(p[0]&0x0f)<<12|uint16(p[1]&0x3f)<<6|uint16(p[2]&0x3f), 3
		}
		units, p = append(units, unit), p[size:]
	}
	return string(utf16.Decode(units))
}
