package core

import "testing"

// A result that is never asked for would keep its whole file in memory.
func TestAReplayKeepsNoFailureThatAResumeHasDropped(t *testing.T) {
	s := &set{done: ranges{{0, 3}}, failedAt: ranges{{1, 2}}, failed: 1}
	for index, outcome := range []Outcome{Succeeded, Failed, Succeeded} {
		s.tail.add(Result{Index: index, Outcome: outcome})
	}
	s.resume("next")
	replay := s.history().Replay()
	for _, index := range []int{0, 2} {
		if r, err := replay.Next(index, nil); err != nil || r.Index != index {
			t.Fatalf("item %d has %+v, %v", index, r, err)
		}
	}
	if len(replay.results) > 0 {
		t.Errorf("it keeps %+v", replay.results)
	}
}
