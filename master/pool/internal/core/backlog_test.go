package core

import (
	"testing"
	"time"
)

// The first item waits for a host with no worker, while all others are taken from the list of another host.
func TestListsDropTheItemsThatWereTakenFromOthers(t *testing.T) {
	p, s := &Pool{backlog: backlog{byHost: map[string][]*item{}}}, &set{}
	for index := range 10_000 {
		it := &item{set: s, index: index, claimed: true, hosts: []string{"absent"}}
		p.enqueue(time.Time{}, it)
		if p.offerToAll(it); index > 0 {
			p.setState(it, held)
		}
	}
	for _, list := range [][]*item{s.queue, p.byHost["absent"]} {
		if len(list) > 10 || list[0].index != 0 {
			t.Errorf("a list has %d items for one that waits, and item %d first", len(list), list[0].index)
		}
	}
}
