package asks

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
