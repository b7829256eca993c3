//go:build long

package pool_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/pool"
)

func TestASlowLoopHoldsBackLargeResults(t *testing.T) {
	const items, size = 200, 400 << 10
	for _, unordered := range []bool{false, true} {
		inWorld(t, func(w *world) {
			fill := define(w, "fill", func(context.Context, int) ([]byte, error) { return make([]byte, size), nil })
			p, taken := w.start(pool.Spec{Slots: 4}), 0
			for _, err := range fill.With(pool.Options{Unordered: unordered}).Map(w.ctx, p, upTo(items)) {
				w.must(errors.Join(err, sleep(w.ctx, time.Second)))
				if taken++; (p.Stats().Succeeded-taken)*size > 52<<20 {
					w.Fatalf("%d results are logged, and the loop has taken %d", p.Stats().Succeeded, taken)
				}
			}
			w.wantRuns("fill", items, 1)
		})
	}
}
