package asks

import (
	"maps"
	"slices"

	"github.com/yarnam/yarnam/records"
)

// enumerated reports whether a placement is put to the RM as a row for each host
// that would do. A spread is, and so is a required rack: by default the capacity
// scheduler holds out for a named host before it grants on a rack, and for a
// request that must not go elsewhere that wait never ends.
func enumerated(p *records.Placement) bool {
	return p.Spread != "" || p.Required && len(p.Racks) > 0
}

// startOffers offers a new batch the hosts that are known, and any that come.
func (t *Table) startOffers(b *batch) {
	if !enumerated(&b.request.Placement) {
		return
	}
	t.offered = append(t.offered, b)
	if name := b.shape.spread; name != "" {
		s := t.spreadNamed(name)
		s.batches = append(s.batches, b)
	}
	for _, host := range slices.Sorted(maps.Keys(t.hosts)) {
		t.offer(b, host)
	}
}

func (t *Table) stopOffers(b *batch) {
	if !enumerated(&b.request.Placement) {
		return
	}
	this := func(other *batch) bool { return other == b }
	t.offered = slices.DeleteFunc(t.offered, this)
	if s := t.spreads[b.shape.spread]; s != nil {
		s.batches = slices.DeleteFunc(s.batches, this)
		t.tidySpread(b.shape.spread)
	}
}

// offer brings a batch's row for a host up to date.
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

// countOffers gives the rows that are to be sent room for the whole batch, but
// for a spread's hosts. All racks go with the total, which may have risen.
func (b *batch) countOffers() {
	if b.recount {
		for _, rack := range b.racks {
			b.touch(rack)
		}
	}
	for _, p := range b.stale {
		if isRack(p.name) || b.shape.spread == "" {
			p.count = b.pending
		}
	}
}
