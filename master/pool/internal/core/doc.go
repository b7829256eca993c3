// Package core holds the two state machines of a pool: [Pool] in the master, and [Worker] in each
// worker's process. Neither has I/O, a goroutine, a lock or a clock. Inputs are method calls, and
// [Pool.Advance] returns what the driver is to do.
//
// Items belong to sets. A set is a map, or one item that was submitted alone. The log holds each
// set's results and retry counts, and not the arguments: the program supplies those again.
//
// # Why nothing runs twice when only the master dies
//
// Handing out an item is not logged, so it waits for no sync. Instead a worker keeps each result
// until it is told that the log has it, and a new master hands out nothing until every worker that
// it has adopted has said what it holds, or has been given up. A worker that has heard of a later
// epoch, which is a later start of the pool, takes no more orders from an earlier one.
//
// These wait for a commit: a set's first item, a result's delivery and acknowledgement, a retry,
// an order to cancel, and the handing out of an at-most-once item.
//
// # Messages
//
// A worker sends numbered [Report] messages, and fetches numbered [Orders]. Each side sends the
// next only when the last has arrived, and ignores a number that it has seen.
package core
