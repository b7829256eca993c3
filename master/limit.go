package master

import (
	"maps"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/storage/logsize"
	"github.com/yarnam/yarnam/master/internal/core"
)

// runningTaskSize is what a task adds to the state once it has a container.
const runningTaskSize = logsize.PerTask + logsize.PerContainer

// stateSize returns the size of the log's state, with room for the pending tasks to run.
func (d *driver) stateSize() int64 {
	if d.changes == nil {
		return 0
	}
	return d.changes.Size() + runningTaskSize*int64(d.core.Stats().Now[core.Pending])
}

// checkRoom fails if so many more bytes would take the state past its limit.
func (d *driver) checkRoom(more int64) error {
	size := d.stateSize() + more
	if d.changes != nil && size > d.stateLimit {
		return logsize.Refusal(changelog.ErrTooLarge, size, d.stateLimit)
	}
	return nil
}

// admit returns the records of a write. It leaves out, and refuses, each commit of the caller's that
// would grow the state past its limit.
func (m *Master) admit(w write) []changelog.Record {
	all := make([]changelog.Record, 0, 2*len(w.commits)) // few commits have more
	size, admitted := w.size, valueSizes{}
	for _, c := range w.commits {
		if c.outcome != nil {
			after, grown := sizesAfter(c.records), size
			for key, n := range after {
				grown += n - admitted.of(key, m.changes)
			}
			if grown > max(size, m.stateLimit) {
				c.outcome.err = logsize.Refusal(changelog.ErrTooLarge, grown, m.stateLimit)
				continue
			}
			size = grown
			maps.Copy(admitted, after)
		}
		all = append(all, c.records...)
	}
	return all
}

// valueSizes tells what keys will add to the size of the state.
type valueSizes map[string]int64

func sizesAfter(values []changelog.Record) valueSizes {
	sizes := valueSizes{}
	for _, r := range values {
		switch r := r.(type) {
		case changelog.Put:
			sizes[r.Key] = logsize.Value(r.Key, r.Value)
		case changelog.Delete:
			sizes[r.Key] = 0
		}
	}
	return sizes
}

// of returns the size of a key's value in s or else, as committed, in the log.
func (s valueSizes) of(key string, log *changelog.Log) int64 {
	if size, ok := s[key]; ok {
		return size
	}
	if value, ok := log.Get(key); ok {
		return logsize.Value(key, value)
	}
	return 0
}
