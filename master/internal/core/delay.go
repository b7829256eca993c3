package core

import "time"

// A Delay is why a pending task has no ask. Package master documents them.
type Delay uint8

// The delays.
const (
	NoDelay Delay = iota
	BackingOff
	AwaitingGroup
	Paced
	Logging
)

// Delay returns why t has no ask at present, and for a back-off when that ends.
func (c *Core) Delay(t *Task) (delay Delay, until time.Time) {
	switch u := t.unit; {
	case t.ask == heldBack:
		return Paced, time.Time{}
	case t.ask == asked:
	case u.phase == gathering:
		return AwaitingGroup, time.Time{}
	case u.phase != idle:
		return Logging, time.Time{}
	case u.timer.pending() && u.policy != nil:
		return BackingOff, u.timer.at
	}
	return NoDelay, time.Time{}
}
