//go:build hadoop && long

package nodes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

func TestTenThousandContainersOnAThousandNodes(t *testing.T) {
	const nodeCount, containerCount = 1000, 10_000
	env := bareRM(t)
	began := time.Now()
	lap := func(what string) { t.Logf("%v: %s", time.Since(began).Round(time.Millisecond), what) }

	// Memory is ample, and vcores limit each node to 10 containers, so every node gets some.
	nodes := join(t, env, nodeCount, yarntest.NodeOptions{Resource: records.Resource{MemoryMB: 8192, VCores: 10}, Run: yarntest.Idle})
	lap("nodes joined")

	app, d := env.Unmanaged(t)
	master, err := amrm.Register(scenario.Context(t), d, amrm.Options{})
	scenario.Must(t, err)
	defer master.Close()
	launcher, err := nm.New(d, nm.Options{})
	scenario.Must(t, err)
	defer launcher.Close()

	var handles []*nm.Handle
	for _, memory := range []int64{256, 512} {
		ask, err := master.Ask(records.Request{Resource: records.Resource{MemoryMB: memory, VCores: 1}}, containerCount/2)
		scenario.Must(t, err)
		grants, err := ask.Wait(scenario.Context(t))
		scenario.Must(t, err)
		handles = append(handles, gather(t, grants, func(c records.Container, done func(*nm.Handle, error)) {
			launcher.StartAsync(c, records.LaunchContext{Commands: []string{"nothing"}}, done)
		})...)
		wantAgreement(t, env, nodes, len(handles))
	}
	lap("containers started")
	for _, n := range nodes {
		if usage := n.Usage(); usage.Containers != containerCount/nodeCount || usage.Available.VCores != 0 {
			t.Fatalf("node %v should be full: %v", n.ID(), usage)
		}
	}

	var dropped int
	for i, half := range [][]*nm.Handle{handles[:containerCount/2], handles[containerCount/2:]} {
		for _, exit := range gather(t, half, func(h *nm.Handle, done func(records.Exit, error)) { h.StopAsync(0, done) }) {
			// A node drops an exit once the master has had it from the ResourceManager, which can be
			// before Stop has asked. wantCompletions checks those exits too.
			if exit.Reason == records.ExitUnknown {
				dropped++
			} else if exit.Reason != records.ExitStopped {
				t.Fatalf("a stopped container ended as %v: %s", exit, exit.Diagnostics)
			}
		}
		wantAgreement(t, env, nodes, containerCount/2*(1-i))
	}
	lap(fmt.Sprint("containers stopped; exits that only the ResourceManager told: ", dropped))

	wantCompletions(t, master, containerCount)
	if view := env.AwaitIdle(t, app.ID); view.Granted != containerCount {
		t.Errorf("the ResourceManager granted %d containers, want %d", view.Granted, containerCount)
	}
	scenario.Must(t, master.Finish(scenario.Context(t), records.FinalSucceeded, ""))
}

// gather begins a request for each of the inputs, and returns their results in that order.
func gather[In, Out any](t *testing.T, inputs []In, begin func(In, func(Out, error))) []Out {
	t.Helper()
	results, errs := make([]Out, len(inputs)), make(chan error, len(inputs))
	for i, input := range inputs {
		begin(input, func(result Out, err error) {
			results[i] = result
			errs <- err
		})
	}
	for range inputs {
		scenario.Must(t, <-errs)
	}
	return results
}

// wantCompletions waits until the ResourceManager has told the master of each stop, once.
func wantCompletions(t *testing.T, master *amrm.Client, count int) {
	t.Helper()
	ctx, seen := scenario.Context(t), map[records.ContainerID]bool{}
	for len(seen) < count {
		event, err := master.Next(ctx)
		scenario.Must(t, err)
		if e, ok := event.(amrm.Completed); ok {
			if seen[e.ID] || e.Exit.Reason != records.ExitStopped {
				t.Fatalf("%v: %v, seen before: %t", e.ID, e.Exit, seen[e.ID])
			}
			seen[e.ID] = true
		}
	}
}
