package core

import (
	"cmp"
	"fmt"
	"slices"
)

// A History is the results that the log had of a set at one moment. It never changes, and is safe
// for concurrent use.
type History struct {
	done   ranges
	blocks []block
	tail   block
}

func (s *set) history() History { return History{slices.Clone(s.done), slices.Clip(s.blocks), s.tail} }

// Has reports whether an item has a result.
func (h History) Has(index int) bool { return h.done.has(index) }

// A Replay reads a [History] in the order of the items. It holds few blocks at a time.
type Replay struct {
	done    ranges
	unread  []block // by their least index
	results map[int]Result
}

// Replay begins to read h.
func (h History) Replay() *Replay {
	r := &Replay{done: h.done, unread: append(slices.Clone(h.blocks), h.tail), results: map[int]Result{}}
	slices.SortFunc(r.unread, func(a, b block) int { return cmp.Compare(a.min, b.min) })
	return r
}

// Next returns the result of an item that the history has, and that lies after the one last asked
// for. It calls read for the files that it needs.
func (r *Replay) Next(index int, read func(file string) ([]byte, error)) (Result, error) {
	for len(r.unread) > 0 && r.unread[0].min <= index {
		if b := shift(&r.unread); b.max >= index {
			if err := r.load(b, index, read); err != nil {
				return Result{}, fmt.Errorf("read the results in %s: %w", cmp.Or(b.file, "the log"), err)
			}
		}
	}
	result, ok := r.results[index]
	if !ok {
		return result, fmt.Errorf("%w: the log lacks the result of item %d", ErrDamaged, index)
	}
	delete(r.results, index)
	return result, nil
}

func (r *Replay) load(b block, from int, read func(string) ([]byte, error)) error {
	d := &decoder{data: b.results}
	if b.file != "" {
		data, err := read(b.file)
		if err != nil {
			return err
		}
		d = newDecoder(data)
		d.require(Digest("", data) == b.digest)
	}
	for len(d.data) > 0 {
		// A failure that a resume has dropped is never asked for, and would keep the whole file in memory.
		if result := d.result(); result.Index >= from && r.done.has(result.Index) && result.Round >= r.results[result.Index].Round {
			r.results[result.Index] = result
		}
	}
	return d.end()
}
