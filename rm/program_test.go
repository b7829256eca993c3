package rm

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"strings"
	"testing"
)

// elfFile returns a 64-bit binary with one segment.
func elfFile(t testing.TB, kind elf.Type, abi elf.OSABI, segment elf.ProgType) []byte {
	t.Helper()
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1, byte(abi)},
		Type:  uint16(kind), Machine: uint16(elf.EM_X86_64), Version: 1, Entry: 0x1000,
		Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1,
	}
	file, err := binary.Append(nil, binary.LittleEndian, struct {
		Header  elf.Header64
		Segment elf.Prog64
		Content [100]byte
	}{Header: header, Segment: elf.Prog64{Type: uint32(segment), Off: 120, Filesz: 100}})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func identifyBytes(file []byte) (program, error) {
	return identify(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}

func TestIdentify(t *testing.T) {
	static := elfFile(t, elf.ET_EXEC, elf.ELFOSABI_NONE, elf.PT_LOAD)
	for name, tc := range map[string]struct {
		file    []byte
		want    program
		wantErr string
	}{
		"static":      {file: static, want: program{goos: "linux"}},
		"dynamic":     {file: elfFile(t, elf.ET_DYN, elf.ELFOSABI_LINUX, elf.PT_INTERP), want: program{goos: "linux", dynamic: true}},
		"FreeBSD":     {file: elfFile(t, elf.ET_EXEC, elf.ELFOSABI_FREEBSD, elf.PT_LOAD), want: program{goos: "freebsd"}},
		"macOS":       {file: []byte("\xcf\xfa\xed\xfe\x0c\x00\x00\x01"), want: program{goos: "darwin"}},
		"Windows":     {file: []byte("MZ\x90\x00"), want: program{goos: "windows"}},
		"script":      {file: []byte("#!/bin/sh\necho\r\n")},
		"CRLF script": {file: []byte("#!/bin/sh\r\n"), wantErr: "line endings"},
		"object file": {file: elfFile(t, elf.ET_REL, elf.ELFOSABI_NONE, elf.PT_LOAD), wantErr: "object file"},
		"half a body": {file: static[:150], wantErr: "cut short"},
		"half a head": {file: static[:30], wantErr: "cut short"},
		"source":      {file: []byte("package main\n"), wantErr: "GOOS=linux"},
		"empty":       {wantErr: "neither"},
	} {
		got, err := identifyBytes(tc.file)
		if got != tc.want || (err == nil) != (tc.wantErr == "") || (err != nil && !strings.Contains(err.Error(), tc.wantErr)) {
			t.Errorf("%s: got %+v, %v; want %+v, %q", name, got, err, tc.want, tc.wantErr)
		}
	}
}

func FuzzIdentify(f *testing.F) {
	f.Add(elfFile(f, elf.ET_EXEC, elf.ELFOSABI_NONE, elf.PT_LOAD))
	f.Add([]byte("#!/bin/sh\r\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if p, err := identifyBytes(file); err == nil && p.goos == "linux" && !bytes.HasPrefix(file, []byte(elf.ELFMAG)) {
			t.Error("took a file that is not ELF for a Linux binary")
		}
	})
}
