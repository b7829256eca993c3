package amrm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// unmanaged returns the dialer of a master on an embedded cluster. In a
// container, rpc.NewDialer(rpc.Options{}) takes its place.
func unmanaged(ctx context.Context, o yarntest.Options) (_ *rpc.Dialer, stop func()) {
	cluster := must(yarntest.Start(o))
	client := must(rm.New(cluster.Dialer()))
	app := must(client.Submit(ctx, rm.Spec{Name: "example", Unmanaged: true, NoChangeLog: true}))
	return must(app.Dialer(ctx)), func() { _, _ = client.Close(), cluster.Close() }
}

// A master that runs two containers, driven by events.
func Example() {
	ctx := context.Background()
	dialer, stop := unmanaged(ctx, yarntest.Options{})
	defer stop()

	am := must(amrm.Register(ctx, dialer, amrm.Options{}))
	defer am.Close()
	nodes := must(nm.New(dialer, nm.Options{}))
	defer nodes.Close()

	must(am.Ask(records.Request{Resource: records.Resource{MemoryMB: 512}}, 2))
	for ended := 0; ended < 2; {
		switch e := must(am.Next(ctx)).(type) {
		case amrm.Granted:
			must(nodes.Start(ctx, e.Container, must(launch.Exec("true").Build(e.Container.Resource))))
		case amrm.Completed:
			fmt.Println(e.Exit)
			ended++
		case amrm.AskFailed:
			log.Panic(e.Err)
		default:
		}
	}
	fmt.Println(am.Finish(ctx, records.FinalSucceeded, ""))
	// Output:
	// succeeded
	// succeeded
	// <nil>
}

// Replicas on distinct nodes. There are three, so a fourth must wait.
func ExampleClient_Ask_spread() {
	ctx := context.Background()
	dialer, stop := unmanaged(ctx, yarntest.Options{Nodes: 3, Site: map[string]string{"yarn.scheduler.include-port-in-node-name": "true"}})
	defer stop()
	am := must(amrm.Register(ctx, dialer, amrm.Options{}))
	defer am.Close()

	replica := records.Request{Placement: records.Placement{Spread: "replicas"}}
	nodes := map[records.NodeID]bool{}
	for _, c := range must(must(am.Ask(replica, 3)).Wait(ctx)) {
		nodes[c.Node] = true
	}
	fmt.Println(len(nodes), "nodes")
	fmt.Println(must(am.Ask(replica, 1)).Reason())
	// Output:
	// 3 nodes
	// every node that would do has one of its spread
}
