//go:build hadoop

package scheduling_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

// TestDefaultCluster has every optional feature off. Only the nodes' heartbeat
// and the smallest size differ from Hadoop's defaults, and on 3.5 that it grants
// at heartbeats alone: between them it visits nodes at random, and a preference is a matter of chance.
func TestDefaultCluster(t *testing.T) {
	env := racked(t, hadoop.Options{Stock: true}, map[string]string{
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": "100",
		"yarn.scheduler.minimum-allocation-mb":                    "128",
		"yarn.scheduler.capacity.schedule-asynchronously.enable":  "false",
	})
	run(t, env, "preferred", preferred) // alone, as another's grant would end its host's turn
	together(t, env, map[string]trial{
		"required": required, "fall back": fallBack, "spread": spread, "missing features": missingFeatures,
		"mixed spread": mixedSpread, "rounded resize": roundedResize,
	})
	run(t, env, "a full cluster", fullCluster)
	run(t, env, "nodes come and go", nodesComeAndGo)
}

func TestFairScheduler(t *testing.T) {
	env := nodeless(t, hadoop.Options{FairScheduler: true, Files: map[string]string{"fair-scheduler.xml": fairQueues}}, map[string]string{handlerKey: "scheduler"})
	early := askOfNoNodes(t, env)
	fillRacks(t, env)
	scenario.AwaitGrants(t, early)
	together(t, env, map[string]trial{
		"required": required, "fall back": fallBack, "spread": spread, "missing features": missingFeatures,
		"mixed spread": mixedSpread, "rounded resize": roundedResize,
	})
}

func required(t *testing.T, env *scenario.Env, am *scenario.Driver) {
	asks := map[*amrm.Ask][]string{
		am.MustAsk(t, on(host(1, 1)), 3):                                                       {host(1, 1)},
		am.MustAsk(t, on(host(1, 2)), 1):                                                       {host(1, 2)},
		am.MustAsk(t, on(host(3, 1)), 2):                                                       {host(3, 1)},
		am.MustAsk(t, on(host(2, 1), host(3, 2)), 3):                                           {host(2, 1), host(3, 2)},
		am.MustAsk(t, placed(records.Placement{Racks: []string{"/rack2"}, Required: true}), 4): {"/rack2"},
		am.MustAsk(t, placed(records.Placement{Racks: []string{"/rack3"}, Hosts: []string{host(1, 1)}, Required: true}), 3): {"/rack3", host(1, 1)},
	}
	for ask, places := range asks {
		wantOn(t, scenario.AwaitGrants(t, ask), places...)
	}
	if v := view(t, env, am, "nothing to be pending", func(v scenario.View) bool { return v.Pending == 0 }); v.Granted != 16 {
		t.Errorf("the RM granted %d, want 16", v.Granted)
	}
}

func preferred(t *testing.T, _ *scenario.Env, am *scenario.Driver) {
	// For so large an ask the scheduler holds out for a round of node heartbeats,
	// in which the host takes it all. Chance would put a sixth there.
	local := 0
	for _, c := range am.Grant(t, placed(records.Placement{Hosts: []string{host(2, 2)}}), 36) {
		if c.Node.Host == host(2, 2) {
			local++
		}
	}
	if t.Logf("%d of 36 are on the preferred host", local); local < 24 {
		t.Error("want at least 24")
	}
	am.Grant(t, placed(records.Placement{Hosts: []string{host(9, 9)}}), 1) // an absent host is no obstacle
}

func fallBack(t *testing.T, _ *scenario.Env, am *scenario.Driver) {
	r := on(host(9, 9))
	stuck := am.MustAsk(t, r, 1)
	r.Placement.FallBackAfter = time.Second
	ask := am.MustAsk(t, r, 2)
	if scenario.AwaitGrants(t, ask); ask.Age() < time.Second {
		t.Errorf("it fell back after %v", ask.Age())
	}
	awaitReason(t, stuck, amrm.HostAbsent)
}

func spread(t *testing.T, env *scenario.Env, am *scenario.Driver) {
	r := placed(records.Placement{Spread: "replicas"})
	replicas := append(am.Grant(t, r, 2), am.Grant(t, r, 4)...)
	wantApart(t, replicas, records.NodeID.String)

	seventh := am.MustAsk(t, r, 1)
	awaitReason(t, seventh, amrm.NoDistinctNode)
	am.Grant(t, scenario.Small(), 12) // it blocks no other ask
	am.Release(replicas[3].ID)
	wantOn(t, scenario.AwaitGrants(t, seventh), replicas[3].Node.Host)

	r.Placement = records.Placement{Spread: "witnesses", Racks: []string{"/rack2"}, Required: true}
	witnesses := am.Grant(t, r, 2)
	wantOn(t, witnesses, "/rack2")
	wantApart(t, witnesses, records.NodeID.String)
	if v := view(t, env, am, "nothing to be pending", func(v scenario.View) bool { return v.Pending == 0 }); v.Granted != 21 {
		t.Errorf("the RM granted %d, want 21: none only to be released", v.Granted)
	}
}

func missingFeatures(t *testing.T, _ *scenario.Env, am *scenario.Driver) {
	forConstraints := handlerKey
	if !hadoop.Has(hadoop.Constraints) {
		forConstraints = "Hadoop 3.1"
	}
	for remedy, r := range map[string]records.Request{
		"yarn.node-labels.enabled":                   {Label: "ssd"},
		"yarn.resource-types":                        {Resource: records.Resource{Custom: map[string]int64{records.GPU: 1}}},
		"resource-profiles.enabled":                  {Profile: "small"},
		"opportunistic-container-allocation.enabled": {Execution: records.Opportunistic},
		forConstraints:                               {Tags: []string{"db"}, Constraint: records.AntiAffinity(records.NodeScope, "db")},
	} {
		wantError(t, am.Failure(t, r), errors.ErrUnsupported, remedy)
	}
	c := am.Grant(t, scenario.Small(), 1)[0]
	wantError(t, am.Demote(c.ID), errors.ErrUnsupported, "opportunistic-container-allocation.enabled")
}

func fullCluster(t *testing.T, _ *scenario.Env, am *scenario.Driver) {
	sized := func(memoryMB int64) records.Request {
		return records.Request{Resource: records.Resource{MemoryMB: memoryMB}}
	}
	am.Grant(t, sized(8192), 5)
	am.Grant(t, sized(7168), 1)
	large := am.MustAsk(t, sized(8192), 1)
	awaitReason(t, large, amrm.NoHeadroom)
	small := am.MustAsk(t, sized(512), 1)
	awaitReason(t, small, amrm.BehindLarger)
	r := sized(256)
	r.Timeout = time.Second
	wantError(t, am.Failure(t, r), amrm.ErrTimedOut, amrm.BehindLarger.String())
	large.Cancel()
	scenario.AwaitGrants(t, small)
}

func nodesComeAndGo(t *testing.T, env *scenario.Env, am *scenario.Driver) {
	newcomer := host(4, 1)
	waiting := am.MustAsk(t, on(newcomer), 1)
	awaitReason(t, waiting, amrm.HostAbsent)
	node := join(t, env, yarntest.NodeOptions{Host: newcomer, Resource: records.Resource{MemoryMB: 4096, VCores: 3}})
	await := func(state records.NodeState) records.NodeReport {
		t.Helper()
		return scenario.AwaitEvent(t, am, func(e amrm.NodeChanged) bool { return e.Node.ID == node.ID() && e.Node.State == state }).Node
	}
	if n := await(records.NodeRunning); n.Rack != "/rack4" || n.Capacity.MemoryMB != 4096 || n.Capacity.VCores != 3 {
		t.Errorf("the node was added as %+v", n)
	}
	c := scenario.AwaitGrants(t, waiting)[0]
	scenario.Eventually(t, "7 nodes", func() bool { return am.Cluster().Nodes == 7 })
	nodes, err := am.Nodes(scenario.Context(t))
	if scenario.Must(t, err); !slices.ContainsFunc(nodes, func(n records.NodeReport) bool { return n.ID == node.ID() }) {
		t.Errorf("the node is not among %v", nodes)
	}

	node.SetHealth("disk on fire")
	if n := await(records.NodeUnhealthy); n.Health != "disk on fire" {
		t.Errorf("its health is %q", n.Health)
	}
	if exit := am.AwaitExit(t, c.ID); exit.Reason != records.ExitLost {
		t.Errorf("its container ended as %v: %s", exit, exit.Diagnostics)
	}
	node.SetHealth("")
	await(records.NodeRunning)
	scenario.Must(t, node.Leave(scenario.Context(t)))
	await(records.NodeShutDown)
}
