package javaserial

import (
	"errors"
	"strings"
	"testing"
)

// Package aggregated has the tests on streams that Java wrote.
const (
	header = "\xac\xed\x00\x05"
	uid    = "\x00\x00\x00\x00\x00\x00\x00\x01"
	// node describes "class Node { long n; Object next; }".
	node = "\x72\x00\x04Node" + uid + "\x02\x00\x02" + "J\x00\x01n" + "L\x00\x04next\x74\x00\x01O" + "\x78\x70"
	// another begins an object of the stream's first class.
	another = "\x73\x71\x00\x7e\x00\x00"
	list    = header + "\x73" + node + "\x00\x00\x00\x00\x00\x00\x00\x07" + another + "\xff\xff\xff\xff\xff\xff\xff\xfe\x74\x00\x03end"
)

func TestWalk(t *testing.T) {
	var got []Object
	if err := Walk(strings.NewReader(list), func(o Object) { got = append(got, o) }); err != nil || len(got) != 2 {
		t.Fatalf("got %v, %v", got, err)
	}
	if got[0].Long("n") != -2 || got[0].Text("next") != "end" || got[1].Long("n") != 7 || got[1].Class != "Node" || got[1].Text("absent") != "" {
		t.Errorf("got %v", got)
	}
}

func TestRefusals(t *testing.T) {
	for stream, want := range map[string]string{
		"":                              "cut short",
		list[:len(list)-1]:              "cut short",
		"text":                          "another header",
		header + "\x75":                 "the tag 0x75",
		header + "\x71\x00\x7e\x00\x00": "leads nowhere",
		header + "\x73\x70":             "no class",
		header + "\x73" + node + strings.Repeat(uid+another, 100):                       "nested",
		header + "\x73\x72\x00\x01A" + uid + "\x02\xff\xff":                             "not plain data",
		header + "\x73\x72\x00\x01A" + uid + "\x03\x00\x00\x78\x70\x7a\xff\xff\xff\xff": "cut short",
	} {
		if err := Walk(strings.NewReader(stream), func(Object) {}); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", stream, err, want)
		}
	}
}

func TestReadUTF(t *testing.T) {
	if got, err := ReadUTF(strings.NewReader("\x00\x0ba\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80")); got != "a\x00é😀" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzWalk(f *testing.F) {
	f.Add(list)
	f.Add(header + "\x73\x72\x00\x01A" + uid + "\x03\x00\x00\x78\x70\x77\x01x\x74\x00\x02\xc0\x80\x78")
	f.Fuzz(func(t *testing.T, stream string) {
		if err := Walk(strings.NewReader(stream), func(o Object) { o.Text("next") }); err != nil && !errors.Is(err, ErrMalformed) {
			t.Error(err)
		}
	})
}
