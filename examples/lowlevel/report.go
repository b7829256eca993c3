package main

import (
	"fmt"

	"github.com/yarnam/yarnam/records"
)

// A tally counts the containers that have ended, in all attempts.
type tally struct{ done, killed, failed int }

func (t tally) String() string {
	return fmt.Sprintf("%d done, %d killed, %d failed", t.done, t.killed, t.failed)
}

// report tells the ResourceManager and the standard output how the job stands.
func (s *scheduler) report() {
	s.am.SetProgress(float64(s.tally.done+s.tally.failed) / float64(s.job.shards))
	line := fmt.Sprintf("%d outstanding, %d running, %v", len(s.asked), len(s.running), s.tally)
	if asks := s.am.Asks(); len(asks) > 0 {
		line += fmt.Sprintf("; the oldest request has waited %.0f s: %v", asks[0].Age().Seconds(), asks[0].Reason())
	}
	fmt.Println(line)
}

func showNode(n records.NodeReport) {
	fmt.Printf("node %v in rack %s is %v, with %v\n", n.ID, n.Rack, n.State, n.Capacity)
}
