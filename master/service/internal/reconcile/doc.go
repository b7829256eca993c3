// Package reconcile decides which of the services' containers to start and to stop. It has no I/O,
// goroutine or clock, and the same inputs always give the same outputs.
//
// A [Service] has numbered replicas, and a [Replica] is run by an [Instance]: one task with one try.
// While a replica is being replaced it has two.
//
// The driver notes what it has heard through the methods of [Core] and [Service], and then calls
// [Core.Reconcile], which compares what is wanted with what is there. The driver commits the records of
// the [Step] in one piece. Only then does it show the new state to anyone, and carry out the actions.
// After a crash it restores the records and goes on in the same way, so recovery is no special case.
// If the log has no room for a step, the driver tells [Core.Refused], and reconciles again.
//
// An instance goes through these stages, each of which is logged before anything follows from it:
//
//	Active ──► Leaving ──► Stopping ──► Ended ──► its task is forgotten, and then its record
//	           out of discovery,
//	           and being drained
//
// One that has never been ready, or is dead, is not drained. Any may end by itself.
package reconcile
