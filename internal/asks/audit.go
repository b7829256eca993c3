package asks

import (
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

const (
	// quickestAudit is the least time between audits.
	quickestAudit = 5 * time.Second
	// auditPace is the time between audits for each container that they check, which
	// bounds their cost whatever is held.
	auditPace = 3 * time.Millisecond
)

// audits look for exits that the RM has dropped. It notes the end of an earlier
// attempt's container under the lock of that attempt and hands it out under that
// of ours, and can lose it in between.
type audits struct {
	legacy  []records.ContainerID // earlier attempts' containers, some of which may have ended
	audited time.Time
}

// audit queues a check of each such container, if that is due. It is for a call
// that is about to be made, so that it causes none.
func (t *Table) audit(now time.Time) {
	if now.Sub(t.audited) < max(quickestAudit, auditPace*time.Duration(min(len(t.legacy), len(t.held)))) {
		return
	}
	t.audited = now
	t.legacy = slices.DeleteFunc(t.legacy, func(id records.ContainerID) bool { return t.held[id] == nil })
	if len(t.legacy) == 0 {
		t.legacy = nil
	}
	for _, id := range t.legacy {
		t.queue = append(t.queue, check(id))
	}
}

// A check is the probe of a container that is not in doubt.
type check records.ContainerID

func (c check) write(t *Table, call *Call) bool {
	id := records.ContainerID(c)
	if !t.trusted(id) {
		return false
	}
	call.Updates = append(call.Updates, probeOf(id))
	return true
}

func (check) accepted(*Table, time.Time) {}
func (check) refused(*Table, error)      {}

// trusted reports whether the RM is counted on to report a container's end.
func (t *Table) trusted(id records.ContainerID) bool {
	h := t.held[id]
	return h != nil && h.parting == nil && t.doubted[id] == nil
}
