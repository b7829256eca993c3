package aggregated

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/yarnam/yarnam/rm/internal/javaserial"
)

// An IFile is an id, and then for each upload
//
//	a block for each log file, the index, its length (4), the id
//
// The id is the SHA-256 of the application's. An index is a serialized Java object, and covers the uploads before it too.
const (
	idSize           = sha256.Size
	ifileTrailerSize = 4 + idSize
	maxIndexSize     = 64 << 20 // a million log files
)

func ifileID(application string) string {
	sum := sha256.Sum256([]byte(application))
	return string(sum[:])
}

// scanIFile reads the index that ends at an offset.
func scanIFile(r io.ReaderAt, end int64, application, container string) ([]Part, error) {
	var trailer [ifileTrailerSize]byte
	if end -= ifileTrailerSize; end < idSize {
		return nil, ErrUnfinished
	}
	if _, err := io.ReadFull(io.NewSectionReader(r, end, ifileTrailerSize), trailer[:]); err != nil {
		return nil, err
	}
	if string(trailer[4:]) != ifileID(application) {
		return nil, ErrUnfinished
	}
	size := int64(binary.BigEndian.Uint32(trailer[:]))
	if size > min(end-idSize, maxIndexSize) {
		return nil, corrupt("its index has the length %d, and at most %d is possible", size, min(end-idSize, maxIndexSize))
	}
	parts, codec, err := readIFileIndex(io.NewSectionReader(r, end-size, size), container)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	zlib, err := isZlib(codec)
	for i := 0; err == nil && i < len(parts); i++ {
		parts[i].block.zlib = zlib
		err = parts[i].block.check(end - size)
	}
	if err != nil {
		return nil, err
	}
	return parts, nil
}

func readIFileIndex(r io.Reader, container string) (parts []Part, codec string, err error) {
	var refusal error
	whole := false
	err = javaserial.Walk(r, func(o javaserial.Object) {
		switch whole = strings.HasSuffix(o.Class, "$IndexedLogsMeta"); {
		case whole:
			codec = o.Text("compressName")
		case refusal == nil && strings.HasSuffix(o.Class, "$IndexedFileLogMeta") && o.Text("containerId") == container:
			stored := block{offset: o.Long("startIndex"), size: o.Long("fileCompressedSize")}
			parts, refusal = addPart(parts, Part{Name: o.Text("fileName"), Size: o.Long("fileSize"), block: stored})
		}
	})
	switch {
	case errors.Is(err, javaserial.ErrMalformed):
		return nil, "", corrupt("its index is %v", err)
	case err != nil:
		return nil, "", err
	case !whole:
		return nil, "", corrupt("its index is another kind of object")
	}
	return parts, codec, refusal
}

// parseChecksumFile reads the file that a node keeps beside an IFile while it appends to that. Despite its name it
// has no checksum, but the IFile's name and former length.
func parseChecksumFile(p []byte) (name string, length int64, ok bool) {
	if len(p) < 4+8 || int64(binary.BigEndian.Uint32(p)) != int64(len(p)-4-8) {
		return "", 0, false
	}
	return string(p[4 : len(p)-8]), int64(binary.BigEndian.Uint64(p[len(p)-8:])), true
}
