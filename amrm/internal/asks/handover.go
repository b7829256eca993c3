package asks

import (
	"slices"

	"github.com/yarnam/yarnam/records"
)

// SaidAll reports whether the call that [Table.Next] last returned holds all that the RM has yet to be told.
func (t *Table) SaidAll() bool { return !t.replaying && len(t.queue) == 0 && !t.replanning }

// Handover returns the response id that makes the RM repeat its last reply, and the containers that it is
// known to count as live, in the order of their ids.
func (t *Table) Handover() (responseID int32, live []records.Container) {
	for _, id := range slices.SortedFunc(t.held.Keys(), records.ContainerID.Compare) {
		if h := t.held.Get(id); h.Confirmed() {
			c := records.Container{ID: id, Node: h.Node(), Resource: *h.resource, Version: int(h.version)}
			if h.opportunistic {
				c.Execution = records.Opportunistic
			}
			live = append(live, c)
		}
	}
	return t.previousID, live
}

// TakeOver makes a new table go on from another's [Table.Handover]. The reply that the id has brought goes
// to [Table.Accept] next.
func (t *Table) TakeOver(responseID int32) { t.responseID = responseID }
