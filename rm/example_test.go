package rm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// An unmanaged AM runs in the submitting process, which suits a debugger.
func ExampleApplication_Dialer() {
	ctx := context.Background()
	cluster, err := yarntest.Start(yarntest.Options{})
	check(err)
	defer cluster.Close()
	client, err := rm.New(cluster.Dialer()) // for a real cluster, rpc.NewDialer(rpc.Options{})
	check(err)
	defer client.Close()

	app, err := client.Submit(ctx, rm.Spec{Name: "demo", Unmanaged: true})
	check(err)
	d, err := app.Dialer(ctx)
	check(err)

	am, err := amrm.Register(ctx, d, amrm.Options{})
	check(err)
	defer am.Close()
	check(am.Finish(ctx, records.FinalSucceeded, "nothing to do"))

	report, err := app.Wait(ctx)
	check(err)
	check(app.Cleanup(ctx))
	fmt.Println(report.Name, report.FinalStatus, report.Diagnostics)
	// Output: demo SUCCEEDED nothing to do
}

func ExampleClient_Nodes() {
	cluster, err := yarntest.Start(yarntest.Options{Nodes: 3, Racks: 2})
	check(err)
	defer cluster.Close()
	client, err := rm.New(cluster.Dialer())
	check(err)
	defer client.Close()

	nodes, err := client.Nodes(context.Background(), records.NodeRunning)
	check(err)
	memoryMB := map[string]int64{}
	for _, node := range nodes {
		memoryMB[node.Rack] += node.Capacity.MemoryMB
	}
	fmt.Println(memoryMB)
	// Output: map[/rack1:16384 /rack2:8192]
}
