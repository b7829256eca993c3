//go:build hadoop && long

package nodes_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// The ResourceManager may drop the exit of an earlier attempt's container if that coincides with a
// heartbeat. So many end here, one by one, while the master heartbeats without a pause.
//
// Nothing can force that race. A pass shows that each exit arrives once. It shows that dropped exits
// are found only if the log says that there were some.
func TestEveryExitArrivesWhileTheRMMayDropSome(t *testing.T) {
	const nodeCount, containerCount, code = 20, 3000, 7
	env := bareRM(t)
	gate := make(chan struct{})
	firstMaster, killFirstMaster := context.WithCancel(t.Context())
	defer killFirstMaster()
	join(t, env, nodeCount, yarntest.NodeOptions{
		Resource: records.Resource{MemoryMB: 1 << 20, VCores: 1 + containerCount/nodeCount},
		Run: func(ctx context.Context, c *yarntest.Container) int {
			switch {
			case c.Master && c.ID.Attempt.Number == 1:
				return c.Exec(firstMaster)
			case c.Master:
				return c.Exec(ctx)
			}
			select {
			case <-gate:
			case <-ctx.Done():
			}
			return code
		},
	})
	app := env.Submit(t, scenario.Submission{Managed: true, Keep: true})
	first := scenario.Drive(t, app.Master(t, 1), amrm.Options{})
	gather(t, first.Grant(t, scenario.Small(), containerCount), func(c records.Container, done func(*nm.Handle, error)) {
		first.NM.StartAsync(c, records.LaunchContext{Commands: []string{"nothing"}}, done)
	})
	env.Await(t, app.ID, "all to run", func(v scenario.View) bool { return len(v.Running) == containerCount })
	killFirstMaster()

	var reported atomic.Int64
	d := app.Master(t, 2).WithHooks(rpc.Hooks{Heartbeat: func(beat rpc.HeartbeatInfo) { reported.Add(int64(beat.Completed)) }})
	second := scenario.Drive(t, d, amrm.Options{Interval: time.Microsecond})
	nodeOf := map[records.ContainerID]records.NodeID{}
	for _, c := range second.Registration().Survivors {
		nodeOf[c.ID] = c.Node
	}
	if len(nodeOf) != containerCount {
		t.Fatalf("%d containers survived, want %d", len(nodeOf), containerCount)
	}
	for range containerCount {
		select {
		case gate <- struct{}{}:
			time.Sleep(time.Millisecond)
		case <-time.After(scenario.Patience):
			t.Fatal("no container is left to end")
		}
	}
	var forgotten int
	for len(nodeOf) > 0 {
		e := scenario.AwaitEvent[amrm.Completed](t, second, nil)
		node, awaited := nodeOf[e.ID]
		delete(nodeOf, e.ID)
		switch {
		case !awaited:
			t.Fatalf("%v has ended twice", e.ID)
		case e.Exit.Reason == records.ExitUnknown: // right only if the node was told to forget the exit
			forgotten++
			if status, err := second.NM.Attach(e.ID, node).Status(scenario.Context(t)); !errors.Is(err, nm.ErrEnded) {
				t.Errorf("the outcome of %v is unknown, but its node says %+v, %v", e.ID, status, err)
			}
		case e.Exit.Code != code:
			t.Errorf("%v: %v, want code %d", e.ID, e.Exit, code)
		}
	}
	if !d.AwaitHooks(t.Context()) || d.Stats().LostHookCalls > 0 {
		t.Fatal("the count of reported exits is incomplete")
	}
	if dropped := containerCount - reported.Load(); dropped > 0 {
		t.Logf("SHOWN: the ResourceManager dropped %d exits, and had the nodes forget %d of them; all were found", dropped, forgotten)
	} else {
		t.Log("NOT SHOWN: the ResourceManager dropped no exit, so this run says nothing about finding dropped ones")
	}
}
