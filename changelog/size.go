package changelog

import (
	"slices"

	"github.com/yarnam/yarnam/internal/storage/logsize"
	"github.com/yarnam/yarnam/records"
)

func liveSize(_ records.ContainerID, c *packedContainer) int64 {
	return logsize.PerContainer + containerTexts(c)
}

func containerTexts(c *packedContainer) int64 {
	if c == nil {
		return 0
	}
	node := c.node.Value()
	size := len(node.id.Host) + len(node.http) + len(c.task) + len(c.version) + len(c.result) + len(c.shape.Value().spread)
	if c.failure != nil {
		size += len(c.failure.Diagnostics)
	}
	for name := range c.custom {
		size += logsize.PerItem + len(name)
	}
	return int64(size)
}

func taskSize(name string, e *entry) int64 { return logsize.PerTask + taskTexts(name, e) }

func taskTexts(name string, e *entry) int64 {
	end := orZero(e.end)
	return int64(len(name)+len(e.version)+len(end.exit.Diagnostics)+len(end.cause)) + containerTexts(e.last)
}

func groupSize(name string, g Group) int64 {
	size := logsize.PerTask + len(name) + len(g.Version)
	for _, member := range g.Members {
		size += logsize.PerItem + len(member)
	}
	return int64(size)
}

// maxGrowth returns a bound on what c can add to the size of any state. The most that one record adds is a
// container and its task, which count a text up to three times, and a custom resource twice.
func (c *commit) maxGrowth() int64 {
	growth := 3*c.payload.size() + len(c.changes)*(logsize.PerContainer+logsize.PerTask)
	for _, change := range c.changes {
		switch r := change.(type) {
		case ContainerAdded:
			growth += 2 * logsize.PerItem * len(r.Container.Resource.Custom)
		case GroupChanged:
			growth += logsize.PerItem * len(r.Group.Members)
		}
	}
	return int64(growth)
}

// admit returns the commits that keep the state within limit when they are applied in order, and
// gives each of the others its refusal. Near the limit it applies them to l, and then undoes that.
func (l *ledger) admit(commits []*commit, limit int64) []*commit {
	most := l.size
	for _, c := range commits {
		most += c.maxGrowth()
	}
	if most <= limit { // the usual case, in which a burst needs no undo list
		return commits
	}
	l.undo = []func(){}
	start := l.size
	admitted := make([]*commit, 0, len(commits))
	for _, c := range commits {
		steps, before := len(l.undo), l.size
		if growth := l.applyAndMeasure(c.changes); growth > 0 && l.size > max(before, limit) {
			c.refusal = logsize.Refusal(ErrTooLarge, l.size, limit)
			l.rollBack(steps, before)
		} else {
			admitted = append(admitted, c)
		}
	}
	l.rollBack(0, start)
	l.undo = nil
	return admitted
}

// applyAndMeasure applies changes, and returns by how much they grew the state. It does not count the
// records of a task's progress, as an application that could not commit those could not go on.
func (l *ledger) applyAndMeasure(changes []Record) (growth int64) {
	for _, change := range changes {
		before := l.size
		change.apply(l)
		switch change.(type) {
		case ContainerRemoved, TaskRetried, StopRequested, TaskEnded:
		default:
			growth += l.size - before
		}
	}
	return growth
}

// rollBack undoes all but the first steps of the undo list, and restores the size that the state had then.
func (l *ledger) rollBack(steps int, size int64) {
	for _, undo := range slices.Backward(l.undo[steps:]) {
		undo()
	}
	l.undo, l.size = l.undo[:steps], size
}
