package core

import (
	"slices"
	"sort"
)

// ranges is a set of indexes, as sorted spans with gaps between them.
type ranges []span

// A span is the indexes from lo up to, and without, hi.
type span struct{ lo, hi int }

// find returns the position of the first span that holds index or lies after it.
func (r ranges) find(index int) int {
	return sort.Search(len(r), func(i int) bool { return r[i].hi > index })
}

func (r ranges) has(index int) bool { return r.gapFrom(index) != index }

// gapFrom returns the least index that is not in r, and not below from.
func (r ranges) gapFrom(from int) int {
	if i := r.find(from); i < len(r) && r[i].lo <= from {
		return r[i].hi
	}
	return from
}

// with adds an index that r lacks. It may change r.
func (r ranges) with(index int) ranges {
	i := r.find(index)
	joinsLeft, joinsRight := i > 0 && r[i-1].hi == index, i < len(r) && r[i].lo == index+1
	switch {
	case joinsLeft && joinsRight:
		r[i-1].hi = r[i].hi
		return slices.Delete(r, i, i+1)
	case joinsLeft:
		r[i-1].hi++
	case joinsRight:
		r[i].lo--
	default:
		return slices.Insert(r, i, span{index, index + 1})
	}
	return r
}

// countFrom returns how many indexes of r are not below from.
func (r ranges) countFrom(from int) (n int) {
	for _, s := range r[r.find(from):] {
		n += s.hi - max(s.lo, from)
	}
	return n
}

// without returns r less a subset of it.
func (r ranges) without(subset ranges) (rest ranges) {
	for _, s := range r {
		for ; len(subset) > 0 && subset[0].lo < s.hi; subset = subset[1:] {
			if s.lo < subset[0].lo {
				rest = append(rest, span{s.lo, subset[0].lo})
			}
			s.lo = subset[0].hi
		}
		if s.lo < s.hi {
			rest = append(rest, s)
		}
	}
	return rest
}
