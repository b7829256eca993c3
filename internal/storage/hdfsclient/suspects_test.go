package hdfsclient

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

func datanodes(ports ...uint32) (nodes []*pb.DatanodeInfo) {
	for _, port := range ports {
		nodes = append(nodes, &pb.DatanodeInfo{Id: &pb.DatanodeID{IpAddr: new("127.0.0.1"), XferPort: &port}})
	}
	return nodes
}

func addressesOf(nodes []*pb.DatanodeInfo) (addresses []string) {
	for _, node := range nodes {
		addresses = append(addresses, datanode.Address(node))
	}
	return addresses
}

// For each set of dead nodes among three, the search must end soon, with just those excluded.
func TestSuspectsFindTheDead(t *testing.T) {
	all := datanodes(1, 2, 3)
	for _, ports := range [][]uint32{{1}, {2}, {3}, {1, 2}, {1, 3}, {2, 3}} {
		dead := addressesOf(datanodes(ports...))
		var s suspects
		for failures := 0; ; failures++ {
			excluded := s.excluded()
			pipeline := slices.DeleteFunc(slices.Clone(all), func(n *pb.DatanodeInfo) bool { return slices.Contains(excluded, n) })
			if !slices.ContainsFunc(addressesOf(pipeline), func(a string) bool { return slices.Contains(dead, a) }) {
				if len(excluded) != len(dead) {
					t.Errorf("dead %v, excluded %v", dead, addressesOf(excluded))
				}
				break
			}
			if failures == 3*len(dead) {
				t.Fatalf("dead %v: still failing after %d attempts", dead, failures)
			}
			s.report(pipeline)
			s.report(pipeline) // by a second writer
		}
	}
}

func TestSuspicionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s suspects
		for _, end := range []func(){s.reset, func() { time.Sleep(suspicionTime + 1) }} {
			s.report(datanodes(1, 2))
			before := len(s.excluded())
			end()
			if after := len(s.excluded()); before != 1 || after != 0 {
				t.Errorf("%d excluded, and then %d", before, after)
			}
		}
	})
}
