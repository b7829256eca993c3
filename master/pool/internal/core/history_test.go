package core

import (
	"bytes"
	"fmt"
	"testing"
)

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

// Each of the first items has ended late, and so lies in another file.
func TestAReplayOfAnUnorderedMapHoldsFewResults(t *testing.T) {
	const files, perFile, limit = 50, 20, 100 << 10
	value := func(index int) []byte { return bytes.Repeat([]byte{byte(index)}, 1000) }
	s, disk := &set{done: ranges{{0, files * (perFile + 1)}}}, map[string][]byte{}
	for n := range files {
		var b block
		b.add(Result{Index: n, Outcome: Succeeded, Value: value(n)})
		for i := files + n*perFile; i < files+(n+1)*perFile; i++ {
			b.add(Result{Index: i, Outcome: Succeeded, Value: value(i)})
		}
		b.file = fmt.Sprint(n)
		disk[b.file] = append(newEncoder(0).data, b.results...)
		b.digest, b.results = Digest("", disk[b.file]), nil
		s.blocks = append(s.blocks, b)
	}

	replay, reads := s.history().Replay(), 0
	replay.limit = limit
	for index := range files * (perFile + 1) {
		r, err := replay.Next(index, func(file string) ([]byte, error) {
			reads++
			return disk[file], nil
		})
		if err != nil || !bytes.Equal(r.Value, value(index)) {
			t.Fatalf("item %d has the result of %d, %v", index, r.Index, err)
		}
		if held := len(replay.results) * len(r.Value); held > limit {
			t.Fatalf("it holds %d bytes at item %d", held, index)
		}
	}
	if reads > 2*files || replay.size != 0 {
		t.Errorf("%d reads of %d files, and %d bytes are left", reads, files, replay.size)
	}
}
