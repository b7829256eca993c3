// Wordcount counts the words in a file, or in the files of a directory, on HDFS or another file system.
//
//	wordcount INPUT OUTPUT
//
// The first stage counts each block near its datanodes, and deals the words into parts. The second adds
// up each part, and writes OUTPUT/part-N: sorted lines of a word, a tab and a count. Files appear whole,
// so an item that runs twice does no harm.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/master/pool"
)

var (
	count = pool.Func("count", countSplit).Near(func(s split) []string { return s.hosts })
	add   = pool.Func("add", addPart)
	files *dfs.FS // each worker opens its own
)

func main() {
	if len(os.Args) != 3 && master.RoleOf(nil) == master.RoleClient {
		log.Fatal("usage: wordcount INPUT OUTPUT")
	}
	setup := func(ctx context.Context) (err error) {
		files, err = dfs.New(pool.TryOf(ctx).Dialer)
		return err
	}
	app.Main(app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{count, add}, Setup: setup}, Embedded: embedded.Cluster{}}, job)
}

func job(ctx context.Context, m *master.Master) error {
	p, err := pool.Start(ctx, m, pool.Spec{Max: 8, Slots: 2})
	inputs, listErr := m.FS().List(ctx, os.Args[1])
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	var splits []split
	for _, input := range inputs {
		blocks, err := m.FS().Blocks(ctx, input.URL)
		if err != nil {
			return err
		}
		for _, b := range blocks {
			splits = append(splits, split{input.URL, b.Offset, b.Size, fmt.Sprint(m.StagingDir(), "/counts/", len(splits)), b.Hosts})
		}
	}
	words, distinct := 0, 0
	for result, err := range count.Map(ctx, p, slices.Values(splits)) {
		if words += result.Value; err != nil {
			return err
		}
	}
	var all []part
	for n := range parts {
		all = append(all, part{n, m.StagingDir() + "/counts/", len(splits), os.Args[2]})
	}
	for result, err := range add.Map(ctx, p, slices.Values(all)) {
		if distinct += result.Value; err != nil {
			return err
		}
	}
	return m.SetResult(fmt.Appendf(nil, "%d words, %d distinct\n", words, distinct))
}
