package asks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// listGap is the least time between fetches of the node list, which is large.
const listGap = 2 * time.Second

// cluster is what is known of the nodes.
type cluster struct {
	nodes          map[records.NodeID]*node
	hosts          map[string]host // by the scheduler's name for them
	excluded       map[string]bool
	obstacles      map[search]Reason // see obstacle; dropped when anything changes that they rest on
	usable         int
	nodeCount      int // the RM's figure
	headroom       records.Resource
	largestNewNode records.Resource
	nodesChanged   bool // since the maximum last followed them

	room room

	listed    bool  // the RM has given a full list
	listErr   error // why the last fetch failed
	listStale bool
	listing   bool
	listBegan time.Time
	listVoid  bool // the RM has restarted since then

	unracked  bool // an ask has been parked since the last search for racks began
	resolving bool
}

type node struct {
	report    records.NodeReport
	announced time.Time // when a reply last told of it
	joined    bool      // the present RM has taken in its containers
	told      bool      // announcing its present state would be no news
	since     time.Time // when it last joined or changed
}

// running reports whether the present RM grants containers on n.
func (n *node) running() bool { return n.joined && n.report.State == records.NodeRunning }

// expected reports whether n runs, or is away and may come back.
func (n *node) expected() bool { return n.report.State != records.NodeDecommissioned }

type host struct {
	rack    string
	guessed bool // the search for its rack failed
	usable  int  // how many of its nodes are running
	nodes   []*node
}

func newCluster() cluster {
	return cluster{
		nodes: map[records.NodeID]*node{}, hosts: map[string]host{}, excluded: map[string]bool{},
		listStale: true,
	}
}

// Cluster returns the RM's latest figures.
func (t *Table) Cluster() (nodes int, headroom, maximum records.Resource) {
	return t.nodeCount, t.headroom, t.maximum
}

// NodeName returns the name by which the scheduler knows a node.
func (t *Table) NodeName(id records.NodeID) string {
	if t.config.PortInNodeName {
		return id.String()
	}
	return id.Host
}

// placeNames returns the scheduler's names for racks, hosts and node ids.
func (t *Table) placeNames(places []string) []string {
	names := slices.Clone(places)
	for i, name := range names {
		if id, err := records.ParseNodeID(name); err == nil && !isRack(name) {
			names[i] = t.NodeName(id)
		}
	}
	return distinct(names)
}

// checkPort refuses a bare host where the scheduler would match no node to it.
func (t *Table) checkPort(place string) error {
	if _, err := records.ParseNodeID(place); err == nil || isRack(place) || !t.config.PortInNodeName {
		return nil
	}
	return fmt.Errorf("%q needs its port, as the site sets yarn.scheduler.include-port-in-node-name", place)
}

func (t *Table) joined(id records.NodeID) bool { return t.nodes[id] != nil && t.nodes[id].joined }

// hearNodes takes in a reply's news of nodes. A change of count that the news
// does not explain calls for the full list.
func (t *Table) hearNodes(now time.Time, reports []records.NodeReport, count int) {
	for _, r := range reports {
		n, changed := t.setNode(now, r)
		if changed || !n.told {
			t.tell(n)
		}
		n.announced = now
	}
	if count != t.nodeCount && (count != t.usable || t.listing) {
		t.listStale = true
	}
	t.nodeCount = count
}

func (t *Table) tell(n *node) {
	n.told = true
	if c := n.report.Capacity; n.report.State == records.NodeRunning && !c.Fits(t.largestNewNode) {
		t.largestNewNode = largest(t.largestNewNode, c)
	}
	t.emit(Event{Kind: NodeChanged, Node: new(n.report)})
}

// setNode records a report, and says whether it differs from the last in a way that matters.
func (t *Table) setNode(now time.Time, r records.NodeReport) (n *node, changed bool) {
	t.obstacles = nil
	name := t.NodeName(r.ID)
	h := t.hosts[name]
	if n = t.nodes[r.ID]; n == nil {
		n = &node{}
		t.nodes[r.ID], h.nodes = n, append(h.nodes, n)
	}
	old, rejoins := n.report, !n.joined && r.State != records.NodeNew
	if rejoins {
		t.live.NodeJoined(now, r.ID)
	}
	n.report, n.joined = r, r.State != records.NodeNew
	changed = old.ID != r.ID || old.State != r.State || old.Rack != r.Rack || !old.Capacity.Equal(r.Capacity)
	if changed || rejoins {
		n.since, t.nodesChanged = now, true
		t.replanAll()
		if n.running() && !r.Capacity.Fits(t.maximum) {
			t.testSizeSoon(now)
		}
	}
	if !changed {
		return n, false
	}
	gain := running(r) - running(old)
	rack := cmp.Or(r.Rack, h.rack, DefaultRack)
	t.hosts[name] = host{rack: rack, usable: h.usable + gain, nodes: h.nodes}
	t.usable += gain
	if h.rack != "" && h.rack != rack {
		t.move(name)
	}
	for _, b := range t.offered {
		t.offer(b, name)
	}
	return n, true
}

func running(r records.NodeReport) int {
	if r.State == records.NodeRunning {
		return 1
	}
	return 0
}

// move rebuilds the rows of the asks that name a host whose rack is not the one assumed.
func (t *Table) move(host string) {
	for _, b := range t.sortedBatches() {
		if b.places[host] == nil || enumerated(&b.request.Placement) {
			continue
		}
		t.close(b)
		for _, a := range b.asks.all() {
			t.unplace(a)
			t.place(a)
		}
	}
}

// forgetNodes notes that the RM has restarted, and that each node has yet to rejoin.
func (t *Table) forgetNodes() {
	for _, n := range t.nodes {
		n.joined, n.told = false, true
	}
	t.listVoid, t.listStale = true, true
}

// StartListing reports whether the node list should be fetched now. If so, the
// outcome must be given to [Table.Listed].
func (t *Table) StartListing(now time.Time) bool {
	if !t.listStale || t.listing || t.replies == 0 || now.Sub(t.listBegan) < listGap {
		return false
	}
	t.listStale, t.listVoid, t.listing, t.listBegan = false, false, true, now
	return true
}

// Listed takes in the RM's full node list, or the failure to get it. The first
// list is the baseline; in later ones, each difference is an event.
func (t *Table) Listed(now time.Time, reports []records.NodeReport, err error) {
	t.listing = false
	outage := err != nil && t.sent.After(t.heard) && now.Sub(t.sent) > listGap
	if outage || t.listVoid {
		t.listStale = true
		return
	}
	for _, r := range reports {
		if n := t.nodes[r.ID]; r.State == records.NodeNew || n != nil && n.joined && !n.announced.Before(t.listBegan) {
			continue // too early to say, or older than what a reply has said
		}
		if n, changed := t.setNode(now, r); changed && t.listed {
			t.tell(n)
		}
	}
	t.listed, t.listErr = t.listed || err == nil, err
	if err == nil {
		t.measureRoom()
	}
	if t.needsList && !t.listBegan.Before(t.refusedAt) {
		t.judge(true)
	}
	t.queueSizeTest(now)
	t.unracked = true // for the asks that a list would have placed
	t.unpark(func(a *Ask) error {
		if !enumerated(&a.request.Placement) {
			return nil
		}
		return fmt.Errorf("amrm: Spread and required Racks need the list of nodes, from the ResourceManager's client port: %w", err)
	})
}
