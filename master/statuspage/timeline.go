package statuspage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// A timeline draws at most maxBars single tries, on at most maxLanes nodes.
const maxLanes, maxBars = 10, 300

// A timeline has the steps of all tries, and lanes with a choice of them.
type timeline struct {
	Start       time.Time    `json:"start"`
	End         time.Time    `json:"end"`
	StepSeconds float64      `json:"step_seconds"`
	Steps       []stepReport `json:"steps"`
	Restarts    []restart    `json:"restarts"`
	Nodes       int          `json:"nodes"` // that could have a lane
	Lanes       []lane       `json:"lanes"`
	Dropped     int          `json:"dropped"` // tries that only the steps still count
}

type restart struct {
	Attempt int       `json:"attempt"`
	Time    time.Time `json:"time"`
}

// A lane is the tries of one node.
type lane struct {
	Node  records.NodeID `json:"node"`
	Total int            `json:"total"`
	Items []tryReport    `json:"items"`
	// Running has a mean for each step, if there are too many tries to list.
	Running []float64 `json:"running,omitempty"`

	lost, trouble int // tries
	wasLost       bool
}

type tryReport struct {
	Task    string    `json:"task"`
	Try     int       `json:"try"`
	State   state     `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started"`
	Exited  time.Time `json:"exited,omitzero"`
	LogURL  string    `json:"log_url,omitempty"`
}

func (l *ledger) timeline(q query, attempt int, now millis) timeline {
	t := timeline{Steps: l.activity.report(now), Restarts: l.restarts(attempt), Dropped: l.pastGood.dropped + l.pastBad.dropped}
	t.Start, t.End, t.StepSeconds = l.activity.first.time(), l.activity.last.time(), float64(l.activity.length)/1000
	t.Lanes, t.Nodes = l.chooseLanes(q)
	l.fill(t.Lanes, q)
	return t
}

// restarts returns when each master but the first began. For an earlier one
// that is when its first known try did.
func (l *ledger) restarts(current int) []restart {
	all := l.restartsBefore(current)
	// An unmanaged or upgraded master keeps its attempt number.
	if first, known := l.firstTries[current]; current > 1 || known && first.Before(l.opened) {
		all = append(all, restart{current, stamp(l.opened)})
	}
	return all
}

func (l *ledger) restartsBefore(current int) []restart {
	all := []restart{}
	for _, attempt := range slices.Sorted(maps.Keys(l.firstTries)) {
		if attempt > 1 && attempt < current {
			all = append(all, restart{attempt, stamp(l.firstTries[attempt])})
		}
	}
	return all
}

// chooseLanes returns empty lanes for the nodes with the most to tell, by name,
// and the number of nodes from which it chose.
func (l *ledger) chooseLanes(q query) ([]lane, int) {
	byNode := map[records.NodeID]*lane{}
	laneOf := func(node records.NodeID) *lane {
		found := byNode[node]
		if found == nil {
			found = &lane{Node: node}
			byNode[node] = found
		}
		return found
	}
	for t := range l.tries() {
		if q.has(t) {
			lane := laneOf(t.node)
			if lane.Total++; t.state.IsTrouble() {
				lane.trouble++
			}
		}
	}
	for _, loss := range l.losses {
		if byNode[loss.Node] != nil || loss.Tries > 0 && q.Name == "" && q.hasNode(loss.Node) {
			lane := laneOf(loss.Node)
			lane.wasLost, lane.lost = true, lane.lost+loss.Tries
		}
	}
	chosen := shortlist[*lane]{size: maxLanes, compare: func(a, b *lane) int {
		return cmp.Or(cmp.Compare(b.lost, a.lost), trueFirst(a.wasLost, b.wasLost), cmp.Compare(b.trouble, a.trouble), compareNodes(a.Node, b.Node))
	}}
	for _, lane := range byNode {
		chosen.add(lane)
	}
	lanes := []lane{}
	for _, lane := range chosen.best() {
		lanes = append(lanes, *lane)
	}
	slices.SortFunc(lanes, func(a, b lane) int { return compareNodes(a.Node, b.Node) })
	return lanes, len(byNode)
}

// fill gives each lane its tries. One that has more than its share gets their
// sum instead, and only the latest of those that went wrong.
func (l *ledger) fill(lanes []lane, q query) {
	type draft struct {
		bars shortlist[*try]
		sum  *activity
	}
	drafts, share := map[records.NodeID]*draft{}, maxBars/max(len(lanes), 1)
	for _, lane := range lanes {
		d := &draft{bars: shortlist[*try]{size: share, compare: func(a, b *try) int { return cmp.Compare(b.started, a.started) }}}
		if drafts[lane.Node] = d; lane.Total > share {
			d.sum = l.activity.blank()
		}
	}
	for t := range l.tries() {
		d := drafts[t.node]
		if d == nil || !q.has(t) {
			continue
		}
		if d.sum != nil {
			d.sum.include(t)
		}
		if d.sum == nil || t.state.IsTrouble() {
			d.bars.add(t)
		}
	}
	for i := range lanes {
		lane, d := &lanes[i], drafts[lanes[i].Node]
		lane.Items = []tryReport{}
		for _, t := range slices.Backward(d.bars.best()) {
			lane.Items = append(lane.Items, t.report())
		}
		if d.sum != nil {
			lane.Running = runningIn(d.sum.report(l.activity.last))
		}
	}
}

func (t *try) report() tryReport {
	r := tryReport{Task: t.task, Try: t.number, State: t.state, Started: t.started.time(), LogURL: t.logURL}
	if t.state != running {
		r.Reason, r.Exited = t.reason.String(), t.ends.time()
	}
	return r
}

func compareNodes(a, b records.NodeID) int {
	return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
