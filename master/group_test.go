package master_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

// group returns a group of the tasks that specs describe.
func group(specs ...master.Spec) master.GroupSpec {
	g := master.GroupSpec{Name: "g"}
	for _, s := range specs {
		g.Members = append(g.Members, master.Member{Name: s.Name, Request: s.Request, Launch: s.Launch, LaunchFunc: s.LaunchFunc})
	}
	return g
}

func (w *world) startGroup(m *master.Master, s master.GroupSpec) *master.Group {
	w.t.Helper()
	g, err := m.StartGroup(w.ctx, s)
	w.must(err)
	return g
}

func TestMembersKnowTheirPeers(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		told := make(chan []master.Try, 2)
		build := func(_ context.Context, try master.Try) (launch.Command, error) {
			told <- try.Peers
			return script("0"), nil
		}
		g := w.startGroup(m, group(
			master.Spec{Name: "a", Request: small, LaunchFunc: build},
			master.Spec{Name: "b", Request: small, LaunchFunc: build}))
		w.must(g.Wait(w.ctx))

		var want []master.Try
		for _, task := range g.Tasks() {
			want = append(want, master.Try{Task: task.Name(), Number: 1, Container: task.Status().Container})
		}
		w.equal("peers", <-told, want)
		w.equal("peers", <-told, want)
	})
}

func TestGroupRetriesAsAWhole(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("done", "0"), spec("breaks", "late", "0"), spec("hangs", "hang", "0"))
		s.Retry.Failures = 1
		g := w.startGroup(m, s)
		w.must(g.Wait(w.ctx))
		w.equal("generation", g.Generation(), 2)
		w.equal("failures", g.Tasks()[0].Status().Failures, 1)
		w.ran(map[string][]int{"done": {1, 2}, "breaks": {1, 2}, "hangs": {1, 2}})
		w.idle()
	})
}

func TestGroupFailureNamesTheMember(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("hangs", "hang"), spec("breaks", "late"))
		want := w.startGroup(m, s).Wait(w.ctx)
		w.fails(want, master.ErrFailed, "task breaks failed: group g gave up after member breaks")

		g := w.startGroup(w.restart(m), s)
		w.equal("the error in the next attempt", fmt.Sprint(g.Wait(w.ctx)), want.Error())
	})
}

func TestGroupLaunchesNothingUntilAllAreGranted(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("a", "0"), absent("b"))
		s.Timeout, s.Retry = time.Minute, master.Retry{Interruptions: 1, Backoff: 20 * time.Second}
		g := w.startGroup(m, s)

		time.Sleep(10 * time.Second)
		w.must(w.cluster.ExpireGrant(w.app().Containers[0].ID)) // a held grant is replaced
		time.Sleep(10 * time.Second)
		w.equal("held", len(w.app().Containers), 1)

		time.Sleep(45 * time.Second) // between the two rounds
		w.equal("held and pending", len(w.app().Containers)+w.app().Pending, 0)

		w.fails(g.Wait(w.ctx), master.ErrTimedOut, "group g got 1 of its 2 containers within 1m0s")
		w.idle()
		w.ran(nil)
	})
}

func TestGroupIsAdoptedWhole(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("a", "0"), spec("b", "slow"))
		w.running(w.startGroup(m, s).Tasks()[1], 1)

		m = w.restart(m)
		_, err := m.Start(w.ctx, spec("a", "0"))
		w.fails(err, master.ErrSpecChanged, "member of group g")
		_, err = m.StartGroup(w.ctx, group(spec("a", "0")))
		w.fails(err, master.ErrSpecChanged, "other members")

		g := w.startGroup(m, s)
		w.must(g.Wait(w.ctx))
		w.ran(map[string][]int{"a": {1}, "b": {1}})

		w.must(g.Forget(w.ctx))
		w.equal("tasks after Forget", len(w.restart(m).Tasks()), 0)
	})
}

func TestIncompleteGroupStartsOver(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("a", "hang", "0"), master.Spec{Name: "b", Request: small})
		s.Members[1].LaunchFunc = func(ctx context.Context, try master.Try) (launch.Command, error) {
			if try.Number == 1 {
				<-ctx.Done() // the master dies with one member launched
			}
			return script("0"), nil
		}
		w.running(w.startGroup(m, s).Tasks()[0], 1)

		w.must(w.startGroup(w.restart(m), s).Wait(w.ctx))
		w.ran(map[string][]int{"a": {1, 2}, "b": {2}})
		w.idle()
	})
}

func TestSpreadGroupWaitsForANewNode(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("a", "0"), spec("b", "0"), spec("c", "0"))
		for i := range s.Members {
			s.Members[i].Request.Placement.Spread = "g"
		}
		g := w.startGroup(m, s)
		time.Sleep(30 * time.Second)
		w.ran(nil)

		_, err := w.cluster.AddNode(w.ctx, yarntest.NodeOptions{})
		w.must(err)
		w.must(g.Wait(w.ctx))
		nodes := map[records.NodeID]bool{}
		for _, task := range g.Tasks() {
			nodes[task.Status().Container.Node] = true
		}
		w.equal("distinct nodes", len(nodes), 3)
	})
}

func TestAtMostOnceGroupIsRepeatedIfNothingRan(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		build := func(ctx context.Context, try master.Try) (launch.Command, error) {
			if try.Number == 1 {
				if try.Task == "a" {
					w.check(w.cluster.ExpireGrant(try.Container.ID))
				}
				<-ctx.Done()
			}
			return script("0"), nil
		}
		s := group(master.Spec{Name: "a", Request: small, LaunchFunc: build}, master.Spec{Name: "b", Request: small, LaunchFunc: build})
		s.AtMostOnce = true
		w.must(w.startGroup(m, s).Wait(w.ctx))
		w.ran(map[string][]int{"a": {2}, "b": {2}})
	})
}

// The members that a dead master was stopping are not to blame, however soon their ends are heard.
func TestNextAttemptBlamesTheSameMember(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := group(spec("breaks", "late"), spec("tidies", "tidy"))
		s.Grace = time.Minute
		g := w.startGroup(m, s)
		id := w.running(g.Tasks()[1], 1).ID
		w.await("the failure", func() bool { return g.Tasks()[0].Status().Exit.Code == 1 })
		w.must(m.Close())
		w.must(w.cluster.KillContainer(id))

		w.diskSlow.Store(true)
		g = w.startGroup(w.restart(m), s)
		w.fails(g.Wait(w.ctx), master.ErrFailed, "after member breaks")
		w.equal("reason", g.Tasks()[1].Status().Exit.Reason, records.ExitStopped)
	})
}
