package core

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The keys of a pool's namespace. docs/pools.md has the bytes of their values.
const (
	epochKey    = "epoch"
	headPrefix  = "set/"
	blockPrefix = "results/"
)

func headKey(set ID) string           { return headPrefix + strconv.FormatUint(uint64(set), 16) }
func blockKey(set ID, seq int) string { return fmt.Sprintf("%s%x/%x", blockPrefix, uint64(set), seq) }

// A Change is a put or a delete in the pool's namespace of the log.
type Change struct {
	Key    string
	Value  []byte
	Delete bool
}

// A block is some results of a set, in no order. They are in the log, or have been moved to a file.
type block struct {
	seq      int
	min, max int    // bound their indexes
	results  []byte // encoded, one after another

	file   string
	digest uint64 // of the file
}

// add appends a result. Copies of the block stay as they were.
func (b *block) add(r Result) {
	if len(b.results) == 0 {
		b.min, b.max = r.Index, r.Index
	}
	b.min, b.max = min(b.min, r.Index), max(b.max, r.Index)
	e := encoder{b.results}
	e.result(r)
	b.results = e.data
}

func (e *encoder) block(b block) {
	e.int(b.min)
	e.int(b.max)
	e.bytes(b.results)
	if e.string(b.file); b.file != "" {
		e.digest(b.digest)
	}
}

func (d *decoder) block() block {
	b := block{min: d.int(), max: d.int(), results: d.bytes(), file: d.string()}
	if b.file != "" {
		b.digest = d.digest()
	}
	return b
}

func (e *encoder) ranges(r ranges) {
	last := 0
	encodeList(e, r, func(s span) {
		e.int(s.lo - last)
		e.int(s.hi - s.lo)
		last = s.hi
	})
}

func (d *decoder) ranges() ranges {
	last := 0
	return decodeList(d, func() (s span) {
		s.lo = last + d.int()
		s.hi = s.lo + d.int()
		d.require(last <= s.lo && s.lo < s.hi)
		last = s.hi
		return s
	})
}

func (s *set) blockChange(b block) Change {
	e := newEncoder(len(b.results) + len(b.file) + 48)
	e.uint(uint64(s.id))
	e.int(b.seq)
	e.block(b)
	return Change{Key: blockKey(s.id, b.seq), Value: e.data}
}

// headChange writes all that the log knows of a set, but for its full blocks.
func (s *set) headChange() Change {
	e := newEncoder(len(s.tail.results) + len(s.name) + 64)
	e.uint(uint64(s.id))
	e.string(s.name)
	e.int(s.policy.Failures)
	e.int(s.policy.Interruptions)
	e.duration(s.policy.Backoff)
	e.duration(s.policy.MaxBackoff)
	e.bool(s.policy.AtMostOnce)
	e.bool(s.canceled)
	e.int(s.failed)
	e.string(s.writer)
	e.int(s.round)
	e.ranges(s.done)
	e.ranges(s.failedAt)
	last := 0
	encodeList(e, slices.Sorted(maps.Keys(s.tallies)), func(index int) {
		t := s.tallies[index]
		e.int(index - last)
		e.int(t.failures)
		e.int(t.interruptions)
		e.int(t.crashes)
		e.uint(uint64(t.worker))
		last = index
	})
	encodeList(e, s.failures, func(f Failure) {
		e.int(f.Index)
		e.int(f.Tries)
		e.string(f.Error)
	})
	e.block(s.tail)
	return Change{Key: headKey(s.id), Value: e.data}
}

func (d *decoder) head() *set {
	s := &set{id: ID(d.uint()), name: d.string(), tallies: map[int]tally{}}
	s.policy = Policy{d.int(), d.int(), d.duration(), d.duration(), d.bool()}
	s.canceled, s.failed = d.bool(), d.int()
	s.writer, s.round, s.done, s.failedAt = d.string(), d.int(), d.ranges(), d.ranges()
	last := 0
	decodeList(d, func() struct{} {
		last += d.int()
		s.tallies[last] = tally{d.int(), d.int(), d.int(), ID(d.uint())}
		d.require(last >= 0 && !s.done.has(last))
		return struct{}{}
	})
	s.failures = decodeList(d, func() Failure { return Failure{s.name, d.int(), d.int(), d.string()} })
	s.tail = d.block()
	return s
}

// load reads the log's values, and returns the last epoch.
func (p *Pool) load(values iter.Seq2[string, []byte]) (epoch uint32, err error) {
	blocks := map[ID][]block{}
	for key, value := range values {
		d := newDecoder(value)
		switch {
		case key == epochKey:
			epoch = d.epoch()
		case strings.HasPrefix(key, headPrefix):
			s := d.head()
			d.require(key == headKey(s.id) && p.byName[s.name] == nil)
			p.sets[s.id], p.byName[s.name] = s, s
		case strings.HasPrefix(key, blockPrefix):
			set, seq, b := ID(d.uint()), d.int(), d.block()
			b.seq = seq
			blocks[set] = append(blocks[set], b)
		default:
			continue // a later release's, which an earlier one can do without
		}
		if err := d.end(); err != nil {
			return 0, fmt.Errorf("the log's value %q: %w", key, err)
		}
	}
	for id, s := range p.sets {
		for _, b := range blocks[id] {
			s.nextBlock = max(s.nextBlock, b.seq+1)
			p.addBlock(s, b)
		}
		if s.writer != p.config.Application {
			s.resume(p.config.Application)
		}
		s.inLog, s.logged = true, s.history()
	}
	return epoch, nil
}
