package store

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/yarnam/yarnam/internal/pb"
)

// exclusionTime is about as long as the NameNode takes to notice a dead datanode by itself.
const exclusionTime = 11 * time.Minute

// suspects finds the datanodes that break write pipelines. A failure does not tell which node of its
// pipeline was at fault, so they are excluded in turn until writes succeed. The zero value is ready.
type suspects struct {
	mu         sync.Mutex
	exclusions map[string]exclusion // by address
	candidates []string             // the nodes in all the latest failures; the first is the guess
}

type exclusion struct {
	node  *pb.DatanodeInfo
	until time.Time
}

// report notes that a pipeline has failed, and excludes one of its nodes.
func (s *suspects) report(pipeline []*pb.DatanodeInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	failed := addressesOf(pipeline)
	if len(failed) == 0 || slices.ContainsFunc(failed, s.isExcluded) {
		return // it was set up before that exclusion, and tells nothing new
	}
	common := slices.DeleteFunc(slices.Clone(s.candidates), func(a string) bool { return !slices.Contains(failed, a) })
	if len(common) > 0 {
		delete(s.exclusions, s.candidates[0]) // one other node explains all these failures
		s.candidates = common
	} else {
		s.candidates = failed
	}
	if s.exclusions == nil {
		s.exclusions = map[string]exclusion{}
	}
	guess := s.candidates[0]
	s.exclusions[guess] = exclusion{pipeline[slices.Index(failed, guess)], time.Now().Add(exclusionTime)}
}

// excluded returns the nodes that a new pipeline should avoid.
func (s *suspects) excluded() []*pb.DatanodeInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire()
	var nodes []*pb.DatanodeInfo
	for _, e := range s.exclusions {
		nodes = append(nodes, e.node)
	}
	return nodes
}

// pardon forgets everything, for when the exclusions leave no node to write to.
func (s *suspects) pardon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exclusions, s.candidates = nil, nil
}

func (s *suspects) isExcluded(address string) bool {
	_, ok := s.exclusions[address]
	return ok
}

func (s *suspects) expire() {
	maps.DeleteFunc(s.exclusions, func(_ string, e exclusion) bool { return time.Now().After(e.until) })
	if len(s.exclusions) == 0 {
		s.candidates = nil
	}
}

func addressesOf(nodes []*pb.DatanodeInfo) []string {
	addresses := make([]string, len(nodes))
	for i, node := range nodes {
		addresses[i] = net.JoinHostPort(node.GetId().GetIpAddr(), strconv.Itoa(int(node.GetId().GetXferPort())))
	}
	return addresses
}
