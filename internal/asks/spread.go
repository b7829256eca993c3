package asks

import (
	"maps"
	"slices"
)

// A spread is a set of containers of which no two share a node.
//
// Each of its batches requires one of the free hosts, by a row with a count of
// one for each. The RM then never grants twice on a host, and other asks are
// free to use every node, as they would not be under a blacklist.
type spread struct {
	taken   map[string]int // containers by host
	batches []*batch
}

func (t *Table) spreadNamed(name string) *spread {
	s := t.spreads[name]
	if s == nil {
		s = &spread{taken: map[string]int{}}
		t.spreads[name] = s
	}
	return s
}

func (t *Table) taken(spread, host string) bool {
	s := t.spreads[spread]
	return s != nil && s.taken[host] > 0
}

func (t *Table) joinSpread(b *batch) {
	if b.shape.spread == "" {
		return
	}
	s := t.spreadNamed(b.shape.spread)
	s.batches = append(s.batches, b)
	for _, host := range slices.Sorted(maps.Keys(t.hosts)) {
		t.offer(b, host)
	}
}

func (t *Table) leaveSpread(b *batch) {
	if s := t.spreads[b.shape.spread]; s != nil {
		s.batches = slices.DeleteFunc(s.batches, func(other *batch) bool { return other == b })
		t.tidySpread(b.shape.spread)
	}
}

func (t *Table) tidySpread(name string) {
	if s := t.spreads[name]; len(s.taken)+len(s.batches) == 0 {
		delete(t.spreads, name)
	}
}

// occupy makes a container one of the named spread, and of no other.
func (t *Table) occupy(h *holding, spread string) {
	if h.spread != spread {
		host := t.NodeName(h.node)
		t.count(h.spread, host, -1)
		t.count(spread, host, +1)
		h.spread = spread
	}
}

func (t *Table) count(spread, host string, n int) {
	if spread == "" {
		return
	}
	s := t.spreadNamed(spread)
	if s.taken[host] += n; s.taken[host] == 0 {
		delete(s.taken, host)
	}
	for _, b := range s.batches {
		t.offer(b, host)
	}
	t.tidySpread(spread)
}

// offerEverywhere tells every spread of a host that has become usable.
func (t *Table) offerEverywhere(host string) {
	for _, name := range slices.Sorted(maps.Keys(t.spreads)) {
		for _, b := range t.spreads[name].batches {
			t.offer(b, host)
		}
	}
}

// offer brings a spread batch's row for a host up to date.
func (t *Table) offer(b *batch, host string) {
	if t.taken(b.shape.spread, host) {
		if p := b.places[host]; p != nil {
			p.count = 0
			t.revise(b, p)
		}
		return
	}
	if h := t.hosts[host]; h.usable > 0 && allows(&b.request.Placement, host, h.rack) {
		p := b.row(host)
		p.count = 1
		t.revise(b, p, b.row(h.rack))
	}
}

// countSpreadRacks gives each rack row that is to be sent room for the whole
// batch. They all go with the total, which may have risen.
func (b *batch) countSpreadRacks() {
	if b.recount {
		for _, rack := range b.racks {
			b.touch(rack)
		}
	}
	for _, p := range b.stale {
		if isRack(p.name) {
			p.count = b.pending
		}
	}
}
