// Pooljob maps a pool over many items, for a test that kills things meanwhile.
//
//	pooljob DIR ITEMS
//
// Each item notes in DIR/marks that it runs, and the master that it has been handed a result. The
// master takes no argument past the number in DIR/limit, so the job cannot end before the test's faults.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

var marks *os.File

var square = pool.Func("square", func(_ context.Context, n int64) (int64, error) {
	_, err := fmt.Fprintln(marks, "ran", n, os.Getenv(master.EnvContainer))
	time.Sleep(time.Millisecond)
	return n * n, err
})

func main() {
	var err error
	if marks, err = os.OpenFile(filepath.Join(os.Args[1], "marks"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600); err != nil {
		log.Fatal(err)
	}
	app.Main(app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{square}}, Submit: rm.Spec{MaxAttempts: 10}}, job)
}

func job(ctx context.Context, m *master.Master) error {
	items, err := strconv.ParseInt(os.Args[2], 10, 64)
	if err != nil {
		return err
	}
	self, err := m.Self(os.Args[1])
	if err != nil {
		return err
	}
	p, err := pool.Start(ctx, m, pool.Spec{Min: 2, Slots: 8, Launch: self, Request: records.Request{Placement: records.Placement{Spread: "workers"}}})
	if err != nil {
		return err
	}
	numbers := func(yield func(int64) bool) {
		for n, allowed := int64(0), int64(0); n < items; n++ {
			for n >= allowed && ctx.Err() == nil {
				time.Sleep(20 * time.Millisecond)
				text, _ := os.ReadFile(filepath.Join(os.Args[1], "limit")) // absent or empty is 0
				allowed, _ = strconv.ParseInt(string(text), 10, 64)
			}
			if !yield(n) {
				return
			}
		}
	}
	delivered := 0
	for r, err := range square.With(pool.Options{Unordered: true}).Map(ctx, p, numbers) {
		if err == nil {
			_, err = fmt.Fprintln(marks, "got", r.Arg, r.Value)
		}
		if err != nil {
			return err
		}
		delivered++
	}
	return m.SetResult(fmt.Appendln(nil, delivered, "results in attempt", m.Attempt().Number))
}
