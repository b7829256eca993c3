package statuspage

import "slices"

// A shortlist picks the first few of very many items, without sorting them all.
// Of equal items it prefers those that were added first.
type shortlist[T any] struct {
	size    int
	compare func(a, b T) int

	items []T
	full  bool // items[:size] is sorted
}

func (s *shortlist[T]) add(item T) {
	if s.full && s.compare(item, s.items[s.size-1]) >= 0 {
		return
	}
	if s.items = append(s.items, item); len(s.items) == 2*s.size {
		s.items, s.full = s.best(), true
	}
}

// best returns the picks in order.
func (s *shortlist[T]) best() []T {
	slices.SortStableFunc(s.items, s.compare)
	return s.items[:min(len(s.items), s.size)]
}
