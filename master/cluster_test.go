package master_test

import (
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func TestClientsSeeProgressAndTrackingURL(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		client, err := rm.New(w.cluster.Dialer())
		w.must(err)
		defer func() { w.must(client.Close()) }()
		report := func() rm.Report {
			time.Sleep(2 * time.Second) // a heartbeat carries the news
			r, err := client.Attach(w.id).Report(w.ctx)
			w.must(err)
			return r
		}

		w.start(m, spec("hangs", "hang"))
		w.succeeds(w.start(m, spec("ends", "0")))
		w.equal("the share of ended tasks", report().Progress, 0.5)

		m.SetProgress(0.25)
		m.SetTrackingURL("http://am.invalid/")
		w.succeeds(w.start(m, spec("ends too", "0")))
		w.equal("the caller's own progress", report().Progress, 0.25)
		w.equal("tracking URL", report().OriginalTrackingURL, "http://am.invalid/")
	})
}

func TestMasterHearsOfNodes(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		events := w.collect(m)
		time.Sleep(2 * time.Second)
		node, err := w.cluster.AddNode(w.ctx, yarntest.NodeOptions{})
		w.must(err)
		w.await("a third node", func() bool { return m.Cluster().Nodes == 3 })
		time.Sleep(5 * time.Second)
		w.must(w.cluster.LoseNode(node.ID()))
		time.Sleep(5 * time.Second)

		var states []records.NodeState
		for _, ev := range eventsOf[master.NodeChanged](events) {
			if ev.Node.ID == node.ID() {
				states = append(states, ev.Node.State)
			}
		}
		w.equal("the node's states", states, []records.NodeState{records.NodeRunning, records.NodeLost})
	})
}
