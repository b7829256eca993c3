// Package pool runs many short pieces of work in containers that stay, and logs each result.
//
// An item is a call of a Go function in the program's own binary, or a command. A worker is an
// ordinary task that takes item after item.
//
//	var count = pool.Func("count", func(ctx context.Context, path string) (int, error) { ... })
//
//	func main() { app.Main(app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{count}}}, job) }
//
//	func job(ctx context.Context, m *master.Master) error {
//		p, err := pool.Start(ctx, m, pool.Spec{Max: 50, Slots: 4})
//		...
//		for result, err := range count.Map(ctx, p, paths) { ... }
//	}
//
// An item has a name, or is known by its position in a map that has one. If the master dies, the
// same lines run again and get the logged results. There is no recovery code to write.
//
// # Promises
//
//   - A result is in the log before the program sees it, and is then never computed again.
//   - While no master is up, workers finish what they hold and keep the results. If only the master
//     dies, no item runs twice, but for those of a just-launched worker that YARN kills with it.
//   - An item whose worker is lost is repeated, unless it is [Options.AtMostOnce]. A worker that is
//     cut off may still run it meanwhile.
//   - An item's own failures, panics included, are repeated only under its [Retry] policy.
//   - An item that kills its worker fails with [ErrCrashed]. The others that were there do not.
//
// A [Pool], a [Function] and an [Item] are safe for concurrent use. Every wait takes a context, and
// also ends when the pool or the master does. docs/pools.md is the manual.
package pool
