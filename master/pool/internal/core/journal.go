package core

import "time"

const (
	// minBlock is the size at which results get a key of their own, in bytes. Fewer are written
	// again with each commit, as a key costs the log as much as 256 bytes.
	minBlock = 4 << 10
	// maxBlock is the size at which a block takes no more. With one more result it fits in a value.
	maxBlock = 256 << 10
	// maxCommit is the size at which a commit takes no more.
	maxCommit = 8 << 20
	perChange = 512
)

// A Mark stands for all the changes up to some moment. Later marks are greater.
type Mark uint64

// A journal writes the sets that have changed, with one commit under way at a time.
type journal struct {
	mark, logged Mark
	dirty        []*set // in the order of their first change, so a name is freed before it is used again

	writing     []write // nil unless a commit is under way
	writingMark Mark
}

// A write is one set's part of a commit.
type write struct {
	set     *set
	history History
	results []Result
}

// Logged returns the latest mark up to which all is durable.
func (p *Pool) Logged() Mark { return p.logged }

func (p *Pool) touch(s *set) {
	if p.mark++; !s.dirty {
		s.dirty = true
		p.dirty = append(p.dirty, s)
	}
}

func (p *Pool) commit() {
	if p.writing != nil || len(p.dirty) == 0 {
		return
	}
	for room := maxCommit; room > 0 && len(p.dirty) > 0; {
		s := shift(&p.dirty)
		w := write{set: s}
		if s.forgotten {
			s.erase()
		} else {
			w.results = p.writeResults(s, room)
			w.history = s.history()
			s.changes = append(s.changes, s.headChange())
		}
		for _, c := range s.changes {
			room -= perChange + len(c.Value)
		}
		p.out.Commit, p.writing = append(p.out.Commit, s.changes...), append(p.writing, w)
		if s.changes, s.dirty = nil, len(s.unwritten) > 0; s.dirty {
			p.dirty = append(p.dirty, s)
			break
		}
	}
	if len(p.dirty) == 0 {
		p.writingMark = p.mark
	}
}

// writeResults moves results of about room bytes at most into blocks, and returns them.
func (p *Pool) writeResults(s *set, room int) (written []Result) {
	n := 0
	for ; n < len(s.unwritten) && room > 0; n++ {
		r := s.unwritten[n]
		room -= r.Size()
		s.done = s.done.with(r.Index)
		delete(s.items, r.Index)
		delete(s.tallies, r.Index)
		if r.Outcome != Succeeded {
			if s.failed++; len(s.failedAt) < maxFailedSpans {
				s.failedAt = s.failedAt.with(r.Index)
			}
			s.failures = noteFailure(s.failures, s.name, r)
		}
		if s.tail.add(r); len(s.tail.results) >= maxBlock {
			p.seal(s)
		}
	}
	if len(s.tail.results) >= minBlock {
		p.seal(s)
	}
	if written, s.unwritten = s.unwritten[:n:n], s.unwritten[n:]; len(s.unwritten) == 0 {
		s.unwritten = nil
	}
	return written
}

// seal makes a block of the tail.
func (p *Pool) seal(s *set) {
	b := s.tail
	b.seq, s.tail = s.nextBlock, block{}
	s.nextBlock++
	s.changes = append(s.changes, s.blockChange(b))
	p.addBlock(s, b)
}

// erase deletes all of a set's keys with the next commit.
func (s *set) erase() {
	for _, b := range s.blocks {
		s.changes = append(s.changes, Change{Key: blockKey(s.id, b.seq), Delete: true})
	}
	s.changes = append(s.changes, Change{Key: headKey(s.id), Delete: true})
}

// Committed says that the commit under way is durable.
func (p *Pool) Committed(now time.Time) {
	for _, w := range p.writing {
		s, size := w.set, 0
		s.inLog, s.logged = true, w.history
		for _, r := range w.results {
			size += r.Size()
			p.count(s, r)
		}
		if s.pending -= size; p.open[s.id] != nil && size > 0 {
			s.unconsumed += size
			p.out.Deliver = append(p.out.Deliver, Delivery{s.id, w.results})
		}
		p.giveTurn(s)
		if s.forgotten && !s.dirty {
			for _, b := range s.blocks {
				if b.file != "" {
					p.out.Remove = append(p.out.Remove, b.file)
				}
			}
		}
	}
	p.writing, p.logged = nil, p.writingMark
	p.endDelays(now)
}
