package core

import (
	"fmt"
	"slices"
	"time"
)

// spillPause is the time between a spill that has failed and the next.
const spillPause = 5 * time.Second

// A spiller moves blocks from the log to files, so that neither the log nor the master's memory
// grows with the length of a map.
type spiller struct {
	withBlocks    map[ID]*set
	inBlocks      int // the sum over those
	spilling      *Spill
	noSpillBefore time.Time
}

// A Spill is a file to write. Its methods may be called while the pool goes on.
type Spill struct {
	// Name is that of no other file of the pool.
	Name string

	set    *set
	blocks []block
	size   int
}

// Data returns the file's content, and its digest for [Pool.Spilled].
func (sp *Spill) Data() (data []byte, digest uint64) {
	e := newEncoder(sp.size)
	for _, b := range sp.blocks {
		e.data = append(e.data, b.results...)
	}
	return e.data, Digest("", e.data)
}

func (p *Pool) addBlock(s *set, b block) {
	s.blocks = append(s.blocks, b)
	s.inBlocks += len(b.results)
	p.inBlocks += len(b.results)
	if s.inBlocks > 0 {
		p.withBlocks[s.id] = s
	}
}

// spillLags reports whether results come faster than they can be moved.
func (p *Pool) spillLags() bool { return p.spilling != nil && p.inBlocks > 4*p.config.SpillAt }

// spill begins to move the blocks of the set that has most, if the log holds too many.
func (p *Pool) spill(now time.Time) {
	if p.config.SpillAt == 0 || p.inBlocks < p.config.SpillAt || p.spilling != nil || now.Before(p.noSpillBefore) {
		return
	}
	var largest *set
	for _, s := range p.withBlocks {
		if largest == nil || s.inBlocks > largest.inBlocks || s.inBlocks == largest.inBlocks && s.id < largest.id {
			largest = s
		}
	}
	sp := &Spill{Name: fmt.Sprintf("%x", uint64(p.newID())), set: largest}
	for _, b := range largest.blocks {
		if b.file == "" && sp.size < p.config.SpillAt {
			sp.blocks, sp.size = append(sp.blocks, b), sp.size+len(b.results)
		}
	}
	p.spilling, p.out.Spill = sp, sp
}

// Spilled says that the spill under way is in a file, or with "" that it has failed.
func (p *Pool) Spilled(now time.Time, file string, digest uint64) {
	sp := p.spilling
	s := sp.set
	switch p.spilling = nil; {
	case file == "":
		p.noSpillBefore = now.Add(spillPause)
		return
	case s.forgotten:
		p.out.Remove = append(p.out.Remove, file)
		return
	}
	merged := block{seq: s.nextBlock, min: sp.blocks[0].min, file: file, digest: digest}
	s.nextBlock++
	moved := map[int]bool{}
	for _, b := range sp.blocks {
		merged.min, merged.max, moved[b.seq] = min(merged.min, b.min), max(merged.max, b.max), true
		s.changes = append(s.changes, Change{Key: blockKey(s.id, b.seq), Delete: true})
	}
	s.changes = append(s.changes, s.blockChange(merged))
	s.blocks = append(slices.DeleteFunc(slices.Clone(s.blocks), func(b block) bool { return moved[b.seq] }), merged)
	p.inBlocks -= sp.size
	if s.inBlocks -= sp.size; s.inBlocks == 0 {
		delete(p.withBlocks, s.id)
	}
	p.touch(s)
}
