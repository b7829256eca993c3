package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const parts = 4

// A split is a block of a file. It has the lines that begin after its first byte, and up to the byte after its last.
type split struct {
	File         string
	Offset, Size int64
	Counts       string   // the directory for its parts
	hosts        []string // not in the argument, which must be the same in every attempt
}

type part struct {
	Number int
	Counts string // with a split's number, its directory
	Splits int
	Output string
}

func countSplit(ctx context.Context, s split) (words int, err error) {
	file, err := files.Open(ctx, s.File)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	counts, lines := map[string]int{}, bufio.NewReader(io.NewSectionReader(file, s.Offset, 1<<62))
	var line string
	for at := s.Offset; at <= s.Offset+s.Size && err == nil; at += int64(len(line)) {
		if line, err = lines.ReadString('\n'); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		} else if at == 0 || at > s.Offset {
			for word := range strings.FieldsSeq(strings.TrimPrefix(line, "\ufeff")) {
				counts[strings.Clone(word)]++
				words++
			}
		}
	}
	for n, text := range format(counts) {
		if err := files.WriteFile(ctx, fmt.Sprint(s.Counts, "/part-", n), text); err != nil {
			return 0, err
		}
	}
	return words, nil
}

func addPart(ctx context.Context, p part) (distinct int, err error) {
	counts := map[string]int{}
	for i := range p.Splits {
		text, err := files.ReadFile(ctx, fmt.Sprint(p.Counts, i, "/part-", p.Number))
		if err != nil {
			return 0, err
		}
		for line := range strings.Lines(string(text)) {
			word, number, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
			n, _ := strconv.Atoi(number) // format has made it
			counts[strings.Clone(word)] += n
		}
	}
	return len(counts), files.WriteFile(ctx, fmt.Sprint(p.Output, "/part-", p.Number), format(counts)[p.Number])
}

// format deals the words into parts, by their hashes.
func format(counts map[string]int) (texts [parts][]byte) {
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		n := crc32.ChecksumIEEE([]byte(word)) % parts
		texts[n] = fmt.Appendf(texts[n], "%s\t%d\n", word, counts[word])
	}
	return texts
}
