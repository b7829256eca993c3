// Wordcount counts the words in a file, or in the files of a directory, on HDFS or another file system.
//
//	wordcount INPUT OUTPUT
//
// The first stage counts each block near its datanodes. The second adds up a share of the words in each
// of OUTPUT/part-N. Files appear whole, so an item that runs twice does no harm.
package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/master/pool"
)

const parts = 4

type block struct {
	dfs.Split
	To string
}

type part struct {
	From, To string
	Blocks   int
}

var files *dfs.FS // each worker opens its own

var count = pool.Func("count", func(ctx context.Context, b block) (words int, err error) {
	counts := map[string]int{}
	for line, err := range files.Lines(ctx, b.Split) {
		if err != nil {
			return 0, err
		}
		for word := range strings.FieldsSeq(line) {
			counts[strings.Clone(word)]++
			words++
		}
	}
	return words, write(ctx, b.To, counts)
}).Near(func(b block) []string { return b.Hosts })

var add = pool.Func("add", func(ctx context.Context, p part) (distinct int, err error) {
	counts, mine := map[string]int{}, uint32(pool.TryOf(ctx).Index)
	for i := range p.Blocks {
		for line, err := range files.Lines(ctx, dfs.Split{URL: fmt.Sprint(p.From, i), Size: math.MaxInt64}) {
			if err != nil {
				return 0, err
			}
			if word, number, _ := strings.Cut(line, "\t"); crc32.ChecksumIEEE([]byte(word))%parts == mine {
				n, _ := strconv.Atoi(number) // write has made it
				counts[word] += n
			}
		}
	}
	return len(counts), write(ctx, p.To, counts)
})

// write puts the item's index after the prefix, and fills that file with sorted lines of a word, a tab and a count.
func write(ctx context.Context, prefix string, counts map[string]int) error {
	var text []byte
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		text = fmt.Appendf(text, "%s\t%d\n", word, counts[word])
	}
	return files.WriteFile(ctx, fmt.Sprint(prefix, pool.TryOf(ctx).Index), text)
}

func main() {
	if len(os.Args) != 3 && master.RoleOf(nil) == master.RoleClient {
		log.Fatal("usage: wordcount INPUT OUTPUT")
	}
	setup := func(ctx context.Context) (err error) { files, err = dfs.New(pool.TryOf(ctx).Dialer); return err }
	app.Main(app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{count, add}, Setup: setup}, Embedded: embedded.Cluster{}}, job)
}

func job(ctx context.Context, m *master.Master) error {
	p, err := pool.Start(ctx, m, pool.Spec{Max: 8, Slots: 2})
	splits, splitErr := m.FS().Splits(ctx, os.Args[1])
	if err := errors.Join(err, splitErr); err != nil {
		return err
	}
	blocks, counts, words, distinct := []block{}, m.StagingDir()+"/counts/", 0, 0
	for _, split := range splits {
		blocks = append(blocks, block{split, counts})
	}
	for result, err := range count.Map(ctx, p, slices.Values(blocks)) {
		if err != nil {
			return err
		}
		words += result.Value
	}
	for result, err := range add.Map(ctx, p, slices.Values(slices.Repeat([]part{{counts, os.Args[2] + "/part-", len(blocks)}}, parts))) {
		if err != nil {
			return err
		}
		distinct += result.Value
	}
	return m.SetResult(fmt.Appendf(nil, "%d words, %d distinct\n", words, distinct))
}
