package aggregated

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"

	"github.com/yarnam/yarnam/rm/internal/javaserial"
)

// A TFile is
//
//	magic, data blocks, named blocks, the list of named blocks, its offset (8), version (4), magic
//
// The block "BCFile.index" says where the data blocks are, and "TFile.index" how many entries each has. An entry
// has a container's id as its key. Its value has, for each log file, the name, the length in decimal, and the content.
const (
	tfileMagic       = "\xd1\x11\xd3\x68\x91\xb5\xd7\xb6\x39\xdf\x41\x40\x92\xba\xe1\x50"
	tfileTrailerSize = 8 + 4 + 16
	tfileVersion     = 1

	maxBlocks      = 1 << 20 // a container fills at most one
	maxNamedBlocks = 16      // Hadoop writes three
)

// A dataBlock is a block with so many entries.
type dataBlock struct {
	block
	entries int64
}

func scanTFile(r io.ReaderAt, size int64, container string) ([]Part, error) {
	blocks, err := readTFileIndex(r, size)
	if err != nil {
		return nil, err
	}
	key := string(binary.BigEndian.AppendUint16(nil, uint16(len(container)))) + container
	for _, b := range blocks {
		if parts, found, err := b.find(r, key); found || err != nil {
			return parts, err
		}
	}
	return nil, nil
}

// find does not read a block's last value unless it is the one. A large value is always that.
func (b dataBlock) find(r io.ReaderAt, key string) (parts []Part, found bool, err error) {
	s, err := b.open(r)
	if err != nil {
		return nil, false, err
	}
	for left := b.entries; left > 0; left-- {
		d := decoder{stream: s}
		switch got := d.text(); {
		case d.err != nil:
			return nil, false, d.err
		case got == key:
			parts, err = b.parts(&value{stream: s})
			return parts, true, err
		case left > 1:
			if err := (&value{stream: s}).skipRest(); err != nil {
				return nil, false, err
			}
		}
	}
	return nil, false, nil
}

func (b dataBlock) parts(v *value) (parts []Part, err error) {
	for {
		name, err := javaserial.ReadUTF(v)
		if err == io.EOF { //nolint:errorlint // As io.Reader has it.
			return parts, v.stream.verify()
		} else if err != nil {
			return nil, cutShort(err)
		}
		length, err := javaserial.ReadUTF(v)
		if err != nil {
			return nil, cutShort(err)
		}
		size, err := strconv.ParseInt(length, 10, 64)
		if err != nil {
			return nil, corrupt("the length of %.100q is %.30q", name, length)
		}
		part := Part{Name: name, Size: size, block: b.block, chunked: true, offset: v.stream.offset, chunk: v.chunk}
		if parts, err = addPart(parts, part); err != nil {
			return nil, err
		}
		if err := v.skip(size); err != nil {
			return nil, err
		}
	}
}

func readTFileIndex(r io.ReaderAt, size int64) ([]dataBlock, error) {
	named, err := readNamedBlocks(r, size)
	if err != nil {
		return nil, err
	}
	d := decode(r, named["data:BCFile.index"])
	zlib, blocks := d.codec(), []dataBlock(nil)
	for n, end := d.count(maxBlocks), int64(0); n > 0 && d.err == nil; n-- {
		b := d.block(zlib, size)
		if b.offset < end {
			d.note(corrupt("its blocks overlap"))
		}
		blocks, end = append(blocks, dataBlock{block: b}), b.offset+b.size
	}
	if d.finish(); d.err != nil {
		return nil, d.err
	}
	d = decode(r, named["data:TFile.index"])
	d.text() // the first key
	for i := range blocks {
		d.number() // the size of the rest
		d.text()   // the block's last key
		blocks[i].entries = d.number()
	}
	d.finish()
	return blocks, d.err
}

func readNamedBlocks(r io.ReaderAt, size int64) (map[string]block, error) {
	var trailer [tfileTrailerSize]byte
	end := size - tfileTrailerSize
	if _, err := io.ReadFull(io.NewSectionReader(r, end, tfileTrailerSize), trailer[:]); err != nil {
		return nil, err
	}
	if string(trailer[12:]) != tfileMagic { // a node gives a TFile its name only when it has stopped writing
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, ErrUnfinished)
	}
	if version := binary.BigEndian.Uint16(trailer[8:]); version != tfileVersion {
		return nil, corrupt("it is a TFile of version %d", version)
	}
	list := block{offset: int64(binary.BigEndian.Uint64(trailer[:]))}
	list.size = end - list.offset
	if err := list.check(end); err != nil {
		return nil, err
	}
	d, named := decode(r, list), map[string]block{}
	for range d.count(maxNamedBlocks) {
		name := d.text()
		named[name] = d.block(d.codec(), size)
	}
	return named, d.err
}
