package aggregated_test

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm/internal/aggregated"
)

// This file writes both formats, for cases that Hadoop's own files in testdata cannot give.

// An entry is one log file of an upload.
type entry struct {
	container     records.ContainerID
	name, content string
	claimed       int64 // its length, if that is not to be the true one
}

func (e entry) size() int64 { return cmp.Or(e.claimed, int64(len(e.content))) }

func compress(codec string, p []byte) []byte {
	if codec != "gz" {
		return p
	}
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = w.Write(p)
	_ = w.Close()
	return out.Bytes()
}

func utf(s string) []byte { return append(binary.BigEndian.AppendUint16(nil, uint16(len(s))), s...) }
func long(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// number uses the longest of TFile's encodings.
func number(n int) []byte  { return append([]byte{0x87}, long(int64(n))...) }
func text(p []byte) []byte { return append(number(len(p)), p...) }

// tfile gives each entry a block.
func tfile(codec string, entries ...entry) []byte {
	file := []byte(aggregated.TFileMagic)
	add := func(content []byte) []byte {
		at := len(file)
		file = append(file, compress(codec, content)...)
		return slices.Concat(number(at), number(len(file)-at), number(len(content)))
	}
	blocks, keys := append(text([]byte(codec)), number(len(entries))...), text(nil)
	for _, e := range entries {
		key := text(utf(e.container.String()))
		block := slices.Clone(key)
		for chunk := range slices.Chunk(slices.Concat(utf(e.name), utf(strconv.FormatInt(e.size(), 10)), []byte(e.content)), 1<<20) {
			block = append(append(block, number(-len(chunk))...), chunk...)
		}
		blocks = append(blocks, add(append(block, 0))...)
		keys = append(keys, text(append(key, 1))...)
	}
	list := slices.Concat(number(2),
		text([]byte("data:BCFile.index")), text([]byte(codec)), add(blocks),
		text([]byte("data:TFile.index")), text([]byte(codec)), add(keys))
	return slices.Concat(file, list, long(int64(len(file))), []byte{0, 1, 0, 0}, []byte(aggregated.TFileMagic))
}

// An ifile grows by uploads.
type ifile struct {
	codec         string
	content, logs []byte
}

func javaString(s string) []byte { return append([]byte{0x74}, utf(s)...) }

// javaObject begins an object whose class writes more than its fields. A field is its type and its name.
func javaObject(class string, fields ...string) []byte {
	object := slices.Concat([]byte{0x73, 0x72}, utf("Controller$"+class), long(1), []byte{3, 0, byte(len(fields))})
	for _, f := range fields {
		if object = append(append(object, f[0]), utf(f[1:])...); f[0] == 'L' {
			object = append(object, javaString("Ljava/lang/String;")...)
		}
	}
	return append(object, 0x78, 0x70)
}

func (f *ifile) upload(entries ...entry) []byte {
	id := sha256.Sum256([]byte(entries[0].container.Attempt.Application.String()))
	if f.content == nil {
		f.content = id[:]
	}
	for _, e := range entries {
		stored := compress(f.codec, []byte(e.content))
		f.logs = slices.Concat(f.logs,
			javaObject("IndexedFileLogMeta", "JfileCompressedSize", "JfileSize", "JstartIndex", "LcontainerId", "LfileName"),
			long(int64(len(stored))), long(e.size()), long(int64(len(f.content))), javaString(e.container.String()), javaString(e.name), []byte{0x78})
		f.content = append(f.content, stored...)
	}
	index := slices.Concat([]byte{0xac, 0xed, 0, 5}, javaObject("IndexedLogsMeta", "LcompressName"), javaString(f.codec), f.logs, []byte{0x78})
	f.content = slices.Concat(f.content, index, binary.BigEndian.AppendUint32(nil, uint32(len(index))), id[:])
	return f.content
}

// A kind is a format and a codec.
type kind struct{ format, codec string }

func kinds() []kind {
	return []kind{{"TFile", "none"}, {"TFile", "gz"}, {"IFile", "none"}, {"IFile", "gz"}}
}

func (k kind) file(entries ...entry) []byte {
	if k.format == "TFile" {
		return tfile(k.codec, entries...)
	}
	return (&ifile{codec: k.codec}).upload(entries...)
}
