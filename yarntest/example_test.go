package yarntest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// myMaster is the ApplicationMaster under test.
func myMaster(ctx context.Context, m *master.Master) error {
	task, err := m.Start(ctx, master.Spec{
		Name:    "worker",
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
		Launch:  launch.Exec("./worker"),
	})
	if err != nil {
		return err
	}
	return master.WaitAll(ctx, task)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// This tests that an ApplicationMaster outlasts the loss of a node. A Go function
// stands in for its task. In a test, [yarntest.New] would start and close the cluster.
func Example_lostNode() {
	ctx := context.Background()
	var cluster *yarntest.Cluster
	cluster = must(yarntest.Start(yarntest.Options{
		InMemory: true,
		Run: func(_ context.Context, c *yarntest.Container) int {
			fmt.Println(c.Args(), "try", c.Getenv(master.EnvTry), "on", c.Node.Host)
			if c.Node.Host == "node1" {
				_ = cluster.LoseNode(c.Node) // and the task with it, whatever it returns
			}
			return 0
		},
	}))
	defer cluster.Close()

	client := must(rm.New(cluster.Dialer()))
	defer client.Close()
	app := must(client.Submit(ctx, rm.Spec{Unmanaged: true}))
	err := master.Run(ctx, master.Options{Dialer: must(app.Dialer(ctx))}, myMaster)

	fmt.Println("result:", err, must(cluster.Wait(ctx, app.ID())).Status)
	fmt.Println("leaks:", cluster.CheckLeaks())
	// Output:
	// [./worker] try 1 on node1
	// [./worker] try 2 on node2
	// result: <nil> SUCCEEDED
	// leaks: <nil>
}
