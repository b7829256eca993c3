package asks

import (
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// room is what is known of the nodes' free resources. Only the node list tells of them, and it is
// large. So it is fetched for that purpose only when grants have stalled, or a reason has been asked for.
type room struct {
	measured time.Time     // when the fetch of the latest list began
	freeMB   int64         // on all running nodes, by that list
	wanted   bool          // a reason that rests on it has been given since then
	pause    time.Duration // before a stall has it measured again
}

// measureGap returns the least time between two fetches, which grows with their cost.
func (t *Table) measureGap() time.Duration {
	return max(listGap, time.Duration(t.nodeCount)*30*time.Millisecond)
}

// reviewRoom has the node list fetched again if that would explain a wait better.
func (t *Table) reviewRoom(now time.Time) {
	gap, age, stalled := t.measureGap(), now.Sub(t.listBegan), t.hurried.Add(eager)
	switch r := &t.room; {
	case t.ordered == nil:
		r.wanted, r.pause = false, 0
	case !t.listed || t.listing || t.listStale || age < gap:
	case r.wanted:
		t.listStale = true
	case now.After(stalled) && t.listBegan.Before(stalled) && age >= r.pause:
		t.listStale, r.pause = true, min(2*max(r.pause, gap), max(time.Minute, 10*gap))
	}
}

// measureRoom takes in that the nodes' reports are those of a new list.
func (t *Table) measureRoom() {
	r := &t.room
	r.measured, r.freeMB, r.wanted, t.obstacles = t.listBegan, 0, false, nil
	for _, n := range t.nodes {
		if n.running() {
			r.freeMB += max(n.report.Capacity.MemoryMB-n.report.Used.MemoryMB, 0)
		}
	}
}

// crowding returns NoRoom if none of some nodes has room for size. It returns BehindLarger if each
// that has is kept for an earlier ask, of size ahead, which will fit there once there is more.
func crowding(nodes []*node, size, ahead records.Resource) Reason {
	hasRoom := func(n *node, r records.Resource) bool { return r.Fits(n.report.Capacity.Sub(n.report.Used)) }
	switch {
	case !slices.ContainsFunc(nodes, func(n *node) bool { return hasRoom(n, size) }):
		return NoRoom
	case !slices.ContainsFunc(nodes, func(n *node) bool {
		return hasRoom(n, size) && (hasRoom(n, ahead) || !ahead.Fits(n.report.Capacity))
	}):
		return BehindLarger
	}
	return Scheduling
}
