package asks

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/yarnam/yarnam/internal/wire/request"
	"github.com/yarnam/yarnam/records"
)

// A Reason is the likely cause of an ask's wait. Package amrm documents them.
type Reason int

// The reasons.
const (
	NotWaiting Reason = iota
	Scheduling
	FindingNodes
	NoHeadroom
	HostAbsent
	AllExcluded
	NoDistinctNode
	BehindLarger
	NoLargeNode
	NoRoom
)

func (r Reason) String() string {
	texts := [...]string{
		NotWaiting:     "not waiting",
		Scheduling:     "waiting for the scheduler",
		FindingNodes:   "looking up nodes and racks",
		NoHeadroom:     "no headroom in the queue",
		HostAbsent:     "no running node is in a place that will do",
		AllExcluded:    "all nodes that would do are excluded",
		NoDistinctNode: "every node that would do has one of its spread",
		BehindLarger:   "behind a larger ask that does not fit",
		NoLargeNode:    "no running node that would do is large enough",
		NoRoom:         "no node has room",
	}
	if r < 0 || int(r) >= len(texts) {
		return fmt.Sprintf("WaitReason(%d)", int(r))
	}
	return texts[r]
}

// Reason guesses why an ask waits. The RM does not say.
func (t *Table) Reason(a *Ask) Reason {
	switch {
	case a.pending == 0:
		return NotWaiting
	case a.list == &t.oversized:
		return NoLargeNode
	case a.batch == nil:
		return FindingNodes
	}
	obstacle := t.obstacle(a)
	if obstacle != Scheduling && obstacle != NoRoom && obstacle != BehindLarger {
		return obstacle
	}
	if t.replies == 0 || a.request.Execution == records.Opportunistic {
		return Scheduling
	}
	t.room.wanted = true
	switch size := a.request.Resource; {
	case obstacle != Scheduling && (t.roomFor(size) || size.MemoryMB <= t.room.freeMB):
		return obstacle // what the scheduler reserves on a full node also takes away headroom
	case !t.roomFor(size):
		return NoHeadroom
	case !t.roomFor(t.ordered.largestBefore(a.batch)): // the scheduler stops at the first that does not fit
		return BehindLarger
	}
	return Scheduling
}

// A search is all that a search of the hosts for an obstacle depends on.
type search struct {
	ask, ahead shape
	measured   bool
}

// obstacle returns what stands between an ask and the node that comes closest to suiting it.
// Where that takes a search of all hosts, the answer is kept for the asks that are like it.
func (t *Table) obstacle(a *Ask) Reason {
	if !t.listed {
		return Scheduling
	}
	key, p := search{ask: a.batch.shape, measured: t.room.measured.After(a.since)}, &a.request.Placement
	var ahead records.Request
	if key.measured {
		ahead.Resource = t.ordered.largestBefore(a.batch)
	}
	find := func(hosts iter.Seq[string]) Reason {
		nodes, reason := t.suitableNodes(a.request, hosts)
		if len(nodes) == 0 || !key.measured {
			return reason
		}
		return crowding(nodes, t.counted(t.config.Sizes.round(a.request.Resource)), t.counted(ahead.Resource))
	}
	if p.Required && len(p.Racks) == 0 {
		return find(slices.Values(p.Hosts))
	}
	key.ask.priority, key.ahead = 0, shapeOf(&ahead)
	reason, known := t.obstacles[key]
	if !known {
		if t.obstacles == nil || len(t.obstacles) > 2*len(t.batches) {
			t.obstacles = map[search]Reason{}
		}
		reason = find(maps.Keys(t.hosts))
		t.obstacles[key] = reason
	}
	return reason
}

// suitableNodes returns those on some hosts that would do for a request if they had room, in any order.
// The reason is Scheduling if there is one, and else tells why not.
func (t *Table) suitableNodes(r *records.Request, hosts iter.Seq[string]) (nodes []*node, reason Reason) {
	p, size := &r.Placement, t.counted(r.Resource)
	inPartition := func(n *node) bool {
		return n.report.State == records.NodeRunning && (r.Label == "" || r.Label == request.Partition(&n.report))
	}
	largeEnough := func(n *node) bool { return inPartition(n) && size.Fits(n.report.Capacity) }
	byCloseness, closest := [...]Reason{HostAbsent, NoLargeNode, AllExcluded, NoDistinctNode, Scheduling}, 0
	for name := range hosts {
		switch h := t.hosts[name]; {
		case !allows(p, name, h.rack) || !slices.ContainsFunc(h.nodes, inPartition):
		case !slices.ContainsFunc(h.nodes, largeEnough):
			closest = max(closest, 1)
		case t.excluded[name] || t.excluded[h.rack]:
			closest = max(closest, 2)
		case t.taken(p.Spread, name):
			closest = max(closest, 3)
		default:
			closest = 4
			for _, n := range h.nodes {
				if largeEnough(n) {
					nodes = append(nodes, n)
				}
			}
		}
	}
	return nodes, byCloseness[closest]
}

// allows reports whether a placement, with its places sorted, may be met on a host.
func allows(p *records.Placement, host, rack string) bool {
	_, hostNamed := slices.BinarySearch(p.Hosts, host)
	_, rackNamed := slices.BinarySearch(p.Racks, rack)
	return !p.Required || hostNamed || rackNamed
}

func (t *Table) roomFor(r records.Resource) bool {
	if !t.limits.CountsCores {
		r = records.Resource{MemoryMB: r.MemoryMB}
	}
	return t.headroom.MemoryMB > 0 && r.Fits(t.headroom)
}
