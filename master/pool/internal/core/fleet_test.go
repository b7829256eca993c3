package core

import "testing"

func TestOfTwoHostsInEqualNeedTheOneWithNoWorkerGetsTheNext(t *testing.T) {
	for _, hosts := range [][2]string{{"a", "b"}, {"b", "a"}} {
		served, bare := hosts[0], hosts[1]
		p := &Pool{config: Config{Slots: 1}, backlog: backlog{byHost: map[string][]*item{served: make([]*item, 2), bare: make([]*item, 1)}}}
		if got := p.neediestHost(map[string]int{served: 1}); got != bare {
			t.Errorf("%s has a worker and %s has none, and the next goes to %s", served, bare, got)
		}
	}
}
