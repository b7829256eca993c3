package service_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

func TestLostRacesAreNoFailures(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Version, spec.Restart.CrashLoop = "unlucky", 1
		w.equal("the failures", w.ready(spec).Status().Replicas[0].Failures, 0)
		w.equal("the launches", len(w.launched("")), 9)
		spec.Name, spec.Version = "other", "doomed"
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrCrashLoop, "its ports were taken 11 times in a row")
	})
}

// Another process has the port, and the node takes its time to run the container's check.
func TestStrangerOnThePortIsNotListed(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Version = "squatted"
		w.equal("the first that is ready", tasksOf(w.ready(spec).Lookup()), "[web-0.2]")
	})
}

func TestReadinessAndLiveness(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Live = service.HTTP("http", "/live")
		s := w.ready(spec)
		p := w.process("web-0.1")
		p.unready.Store(true)
		w.lists(s, "web-1.2")
		time.Sleep(3 * time.Minute)
		w.says(s.Status().Replicas[0].String(), "web-0 v1 unready at http=")
		w.says(s.Status().Replicas[0].Detail, "/ready: status 503")
		p.unready.Store(false)
		w.lists(s, "web-0.1", "web-1.2")
		p.stuck.Store(true)
		w.lists(s, "web-0.3", "web-1.2")
		w.equal("the dead one's end", p.ended.Load(), true)

		spec = web(1)
		spec.Name, spec.Version, spec.Probing.StartUp, spec.Restart.CrashLoop = "late", "slow", 10*time.Second, 1
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrCrashLoop, "it was not ready within 10s")
	})
}

func TestSlowProbesAndHooksDelayNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		var stuck atomic.Int32
		spec := web(3)
		spec.Ready = service.Func(func(_ context.Context, r service.Replica) error {
			switch r.Number {
			case 0:
				stuck.Add(1)
				<-w.ctx.Done()
			case 1:
				panic("oops")
			}
			return nil
		})
		spec.Drain = func(context.Context, service.Replica, service.Reason) error {
			<-w.ctx.Done()
			return nil
		}
		s := w.start(spec)
		w.lists(s, "web-2.3")
		time.Sleep(time.Minute)
		w.says(s.Status().Replicas[0].Detail, "has not returned")
		w.says(s.Status().Replicas[1].Detail, "it panicked: oops")
		w.equal("the calls that are stuck", stuck.Load(), 1)
		w.must(s.Stop(w.ctx))
	})
}

func TestMasterThatIsCutOffKillsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(3)
		spec.Rolling.MaxUnavailable = 3
		s := w.ready(spec)
		before := s.Lookup()
		w.cutOff.Store(new(func(string) bool { return true }))
		w.lists(s)
		time.Sleep(4 * time.Minute)
		w.cutOff.Store(nil)
		w.must(s.WaitReady(w.ctx))
		w.equal("the replicas", s.Lookup(), before)
	})
}

func TestReplicaOnASilentNodeIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Spread = true
		s := w.ready(spec)
		app, err := w.cluster.Application(w.app.ID())
		w.must(err)
		nodes := w.cluster.Nodes()
		for _, r := range s.Status().Replicas {
			if nodes[slices.IndexFunc(nodes, func(n records.NodeReport) bool { return n.ID == r.Node })].Containers == 1 { // so not the master's
				w.must(w.cluster.Node(r.Node).Close())
				w.await("a replacement", func() bool {
					return len(s.Lookup()) == 2 && !slices.Contains(tasksOf(s.Lookup()), r.Task)
				})
				return
			}
		}
		t.Fatalf("both replicas share a node with %v", app.Master)
	})
}

func TestAllReplicasOnASilentNodeAreReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(5)
		spec.Request.Resource.MemoryMB = 8 << 10 // a node has room for four
		s := w.ready(spec)
		on := map[records.NodeID][]string{}
		for _, r := range s.Status().Replicas {
			on[r.Node] = append(on[r.Node], r.Task)
		}
		nodes := w.cluster.Nodes()
		at := slices.IndexFunc(nodes, func(n records.NodeReport) bool { return len(on[n.ID]) >= 2 && n.Containers == len(on[n.ID]) }) // so not the master's
		if at < 0 {
			t.Fatalf("no node but the master's has two replicas: %v", on)
		}
		_, err := w.cluster.AddNode(w.ctx, yarntest.NodeOptions{})
		w.must(errors.Join(err, w.cluster.Node(nodes[at].ID).Close()))
		w.await("the replacements", func() bool { // which is sooner than the node expires
			ready := tasksOf(s.Lookup())
			return len(ready) == 5 && !slices.ContainsFunc(ready, func(task string) bool { return slices.Contains(on[nodes[at].ID], task) })
		})
	})
}

// The replacement is reached before the replica, which has been healthy all along, is probed again.
func TestHealedNetworkKillsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Probing.Timeout = 30 * time.Second
		s := w.ready(spec)
		before := s.Lookup()
		w.cutOff.Store(new(func(string) bool { return true }))
		w.await("a replacement to be wanted", func() bool { return len(s.Status().Replicas) == 2 })
		time.Sleep(11 * time.Second) // the next probe has begun
		w.cutOff.Store(nil)
		w.must(s.WaitReady(w.ctx))
		w.equal("the launches", len(w.launched("")), 2)
		w.equal("the replicas", s.Lookup(), before)
	})
}
