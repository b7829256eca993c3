package hdfsclient

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

const (
	// suspicionTime is about as long as the NameNode takes to notice a dead datanode by itself.
	suspicionTime = 11 * time.Minute

	// maxFailures bounds how many failed pipelines are remembered.
	maxFailures = 64
)

// suspects finds the datanodes that break write pipelines. A time-out does not tell which node of its
// pipeline was at fault, so suspects excludes a few nodes that together explain all recent failures. If
// that guess is wrong, the next pipeline fails and refutes it. The zero value is ready.
type suspects struct {
	mu       sync.Mutex
	failures []failure // oldest first
}

type failure struct {
	pipeline []*pb.DatanodeInfo
	time     time.Time
}

// report notes that one of some nodes has failed.
func (s *suspects) report(pipeline []*pb.DatanodeInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, failure{pipeline, time.Now()})
	s.failures = s.failures[max(0, len(s.failures)-maxFailures):]
}

// reset forgets all failures, for when the exclusions leave no node to write to.
func (s *suspects) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = nil
}

// excluded returns the nodes that a new pipeline should avoid: one of each failed pipeline at least, and
// none that could be spared.
func (s *suspects) excluded() []*pb.DatanodeInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = slices.DeleteFunc(s.failures, func(f failure) bool { return time.Since(f.time) > suspicionTime })

	nodes := map[string]*pb.DatanodeInfo{}
	involved := map[string][]int{}             // the failures of each node
	excludedOf := make([]int, len(s.failures)) // how many nodes of each failure are excluded
	for i, f := range s.failures {
		for _, node := range f.pipeline {
			address := datanode.Address(node)
			nodes[address] = node
			involved[address] = append(involved[address], i)
			excludedOf[i]++
		}
	}
	leastSuspectFirst := func(a, b string) int {
		return cmp.Or(cmp.Compare(len(involved[a]), len(involved[b])), cmp.Compare(a, b))
	}
	for _, address := range slices.SortedFunc(maps.Keys(nodes), leastSuspectFirst) {
		if !slices.ContainsFunc(involved[address], func(i int) bool { return excludedOf[i] == 1 }) {
			delete(nodes, address)
			for _, i := range involved[address] {
				excludedOf[i]--
			}
		}
	}
	return slices.Collect(maps.Values(nodes))
}
