package master

import (
	"fmt"
	"time"

	"github.com/yarnam/yarnam/master/internal/core"
)

// A Delay is why a pending task has no ask.
type Delay int

const (
	// NoDelay means that the task has an ask, is unclaimed or is not pending.
	NoDelay = Delay(core.NoDelay)
	// BackingOff means that the task pauses between tries, until [Status.NextTry].
	BackingOff = Delay(core.BackingOff)
	// AwaitingGroup means that the task has its container, and another member of its group does not.
	AwaitingGroup = Delay(core.AwaitingGroup)
	// Paced means that the task is one of thousands with the same request, and asks as earlier ones start.
	Paced = Delay(core.Paced)
	// Logging means that the task's next try, or its end, is being written to the change log.
	Logging = Delay(core.Logging)
)

func (d Delay) String() string {
	if d < NoDelay || d > Logging {
		return fmt.Sprintf("Delay(%d)", int(d))
	}
	return [...]string{
		NoDelay: "no delay", BackingOff: "backing off", AwaitingGroup: "has a container, and waits for the rest of its group",
		Paced: "asks once earlier tasks have started", Logging: "waiting for the change log",
	}[d]
}

// delayBits of [Task.delay] hold the Delay, and the rest the end of a back-off in milliseconds since 1970.
const delayBits = 3

// noteDelay lets [Task.Status] know why t has no ask.
func (d *driver) noteDelay(t *Task) {
	delay, until := d.core.Delay(t.core)
	packed := int64(delay)
	if delay == core.BackingOff {
		packed |= until.UnixMilli() << delayBits
	}
	t.delay.Store(packed)
}

// noteGrant is noteDelay for a task that has been granted a container. The last grant of a group ends the wait of all.
func (d *driver) noteGrant(t *Task) {
	d.noteDelay(t)
	if t.group != nil && Delay(t.delay.Load()) == Logging {
		for _, member := range t.group.tasks {
			d.noteDelay(member)
		}
	}
}

// delayNow returns why a pending task that is claimed has no ask, and when its back-off ends.
func (t *Task) delayNow() (delay Delay, until time.Time) {
	packed := t.delay.Load()
	if delay = Delay(packed & (1<<delayBits - 1)); delay != BackingOff {
		return delay, time.Time{}
	}
	if until = time.UnixMilli(packed >> delayBits); time.Since(until) > time.Second {
		return Paced, time.Time{} // nothing is shown when a back-off ends, and no ask has followed
	}
	return BackingOff, until
}
