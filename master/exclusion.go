package master

import (
	"cmp"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/records"
)

// Exclusion says when the master stops asking for containers on a node where
// launches keep failing: the node refuses or does not answer them, cannot fetch
// their files, or has bad disks. With the caller's own exclusions counted, it
// leaves at least half of the nodes open. Exclusions of its own making start
// afresh in each attempt.
type Exclusion struct {
	// After is how many failures in a row exclude a node. The default is 3;
	// a negative number never excludes.
	After int
	// For is how long a node stays excluded. The default is five minutes.
	For time.Duration
}

const (
	defaultExcludeAfter = 3
	defaultExcludeFor   = 5 * time.Minute
)

// exclusions is the master's memory of bad nodes. Master.mu guards it.
type exclusions struct {
	Exclusion
	m        *Master
	failures map[records.NodeID]int
	excluded []excludedNode  // oldest first
	manual   map[string]bool // the names given to Master.Exclude
}

type excludedNode struct {
	id     records.NodeID
	expiry *time.Timer
}

// ended takes account of how a try ended on node.
func (e *exclusions) ended(node records.NodeID, exit records.Exit) {
	switch exit.Reason {
	case records.ExitNotLocalized, records.ExitDiskFailed:
		e.failed(node, exit.String())
	case records.ExitSucceeded, records.ExitFailed, records.ExitSignaled: // the node did its part
		delete(e.failures, node)
	default:
	}
}

func (e *exclusions) failed(node records.NodeID, cause string) {
	if e.After < 0 || e.index(node) >= 0 {
		return
	}
	e.failures[node]++
	if e.failures[node] < cmp.Or(e.After, defaultExcludeAfter) || e.room() <= 0 {
		return
	}
	if e.m.am.Exclude(node.String()) != nil {
		return // the client has ended, and the master is about to
	}
	delete(e.failures, node)
	expiry := time.AfterFunc(cmp.Or(e.For, defaultExcludeFor), func() {
		e.m.whileOpen(func() { e.readmit(node) })
	})
	e.excluded = append(e.excluded, excludedNode{node, expiry})
	e.m.log.Warn("excluding a node where launches keep failing", zap.Stringer("node", node), zap.String("cause", cause))
	e.m.publish(NodeExcluded{Node: node, Cause: cause})
}

// room is how many more nodes may be excluded.
func (e *exclusions) room() int {
	return e.m.am.Cluster().Nodes/2 - len(e.excluded) - len(e.manual)
}

// trim readmits nodes early, oldest first, if too few others are left.
func (e *exclusions) trim() {
	for len(e.excluded) > 0 && e.room() < 0 {
		e.readmit(e.excluded[0].id)
	}
}

func (e *exclusions) readmit(node records.NodeID) {
	i := e.index(node)
	if i < 0 {
		return
	}
	e.excluded[i].expiry.Stop()
	e.excluded = slices.Delete(e.excluded, i, i+1)
	if !e.manual[node.String()] {
		_ = e.m.am.Readmit(node.String()) // it took this name before
	}
	e.m.publish(NodeReadmitted{Node: node})
}

func (e *exclusions) index(node records.NodeID) int {
	return slices.IndexFunc(e.excluded, func(n excludedNode) bool { return n.id == node })
}

func (e *exclusions) stopTimers() {
	for _, n := range e.excluded {
		n.expiry.Stop()
	}
}

// Exclude asks for no more containers on the named hosts, racks or nodes, until
// [Master.Readmit]. What already runs there goes on. See [amrm.Client.Exclude].
func (m *Master) Exclude(places ...string) error {
	return m.locked(func() error {
		if err := m.am.Exclude(places...); err != nil {
			return err
		}
		for _, place := range places {
			m.exclusions.manual[place] = true
		}
		m.exclusions.trim()
		return nil
	})
}

// Readmit undoes [Master.Exclude], and ends the master's own exclusion of a
// node that is named by its host or its id.
func (m *Master) Readmit(places ...string) error {
	return m.locked(func() error {
		if err := m.am.Readmit(places...); err != nil {
			return err
		}
		e := &m.exclusions
		for _, place := range places {
			delete(e.manual, place)
		}
		for _, n := range slices.Clone(e.excluded) {
			if slices.Contains(places, n.id.Host) || slices.Contains(places, n.id.String()) {
				e.readmit(n.id)
			}
		}
		return nil
	})
}
