package core

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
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

// maxReplayed is the size of the results that a [Replay] holds, past which it drops those that it needs last.
// The files of an unordered map can each hold an early item among much later ones.
const maxReplayed = 128 << 20

// A Replay reads a [History] in the order of the items.
type Replay struct {
	done        ranges
	unread      []*source // by their least index
	results     map[int]replayed
	size, limit int
}

// A source is a block whose least index is that of the first result that is still to be read from it.
type source struct {
	block

	unread bool
}

// A replayed result has been read, and not yet asked for.
type replayed struct {
	Result

	from *source
}

// size leaves out what the core keeps beside a result that is on its way.
func (r replayed) size() int { return perResult/2 + len(r.Value) + len(r.Error) }

// Replay begins to read h.
func (h History) Replay() *Replay {
	r := &Replay{done: h.done, results: map[int]replayed{}, limit: maxReplayed}
	for _, b := range append(slices.Clone(h.blocks), h.tail) {
		r.unread = append(r.unread, &source{b, true})
	}
	slices.SortFunc(r.unread, byLeastIndex)
	return r
}

func byLeastIndex(a, b *source) int { return cmp.Compare(a.min, b.min) }

// Next returns the result of an item that the history has, and that lies after the one last asked
// for. It calls read for the files that it needs.
func (r *Replay) Next(index int, read func(file string) ([]byte, error)) (Result, error) {
	for len(r.unread) > 0 && r.unread[0].min <= index {
		if b := shift(&r.unread); b.max >= index {
			b.unread = false
			if err := r.load(b, index, read); err != nil {
				return Result{}, fmt.Errorf("read the results in %s: %w", cmp.Or(b.file, "the log"), err)
			}
			r.trim(index)
		}
	}
	result, ok := r.take(index)
	if !ok {
		return Result{}, fmt.Errorf("%w: the log lacks the result of item %d", ErrDamaged, index)
	}
	return result.Result, nil
}

func (r *Replay) take(index int) (replayed, bool) {
	result, ok := r.results[index]
	if ok {
		delete(r.results, index)
		r.size -= result.size()
	}
	return result, ok
}

func (r *Replay) load(b *source, from int, read func(string) ([]byte, error)) error {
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
		// A failure that a resume has dropped is never asked for.
		if result := d.result(); result.Index >= from && r.done.has(result.Index) && result.Round >= r.results[result.Index].Round {
			r.take(result.Index)
			result.Value = bytes.Clone(result.Value) // or it would keep its whole file in memory
			kept := replayed{result, b}
			r.results[result.Index], r.size = kept, r.size+kept.size()
		}
	}
	return d.end()
}

// trim halves the results if they are past the limit, and keeps that of index. The blocks of those
// that it drops are read again when their turn comes.
func (r *Replay) trim(index int) {
	if r.size <= r.limit {
		return
	}
	for _, i := range slices.Backward(slices.Sorted(maps.Keys(r.results))) {
		if r.size <= r.limit/2 || i <= index {
			break
		}
		dropped, _ := r.take(i)
		if b := dropped.from; b.unread {
			b.min = min(b.min, i)
		} else {
			b.min, b.unread, r.unread = i, true, append(r.unread, b)
		}
	}
	slices.SortStableFunc(r.unread, byLeastIndex)
}
