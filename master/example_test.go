package master_test

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// runEmbedded runs job as an unmanaged master on an embedded cluster. A master
// that rm.Submit launches calls master.Run with zero options instead.
func runEmbedded(job func(context.Context, *master.Master) error) error {
	ctx := context.Background()
	cluster, err := yarntest.Start(yarntest.Options{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := rm.New(cluster.Dialer())
	if err != nil {
		return err
	}
	defer client.Close()
	app, err := client.Submit(ctx, rm.Spec{Unmanaged: true})
	if err != nil {
		return err
	}
	dialer, err := app.Dialer(ctx)
	if err != nil {
		return err
	}
	return master.Run(ctx, master.Options{Dialer: dialer}, job)
}

func Example() {
	err := runEmbedded(func(ctx context.Context, m *master.Master) error {
		for i := range 3 {
			_, err := m.Start(ctx, master.Spec{
				Name:    fmt.Sprint("shard-", i),
				Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
				Launch:  launch.Exec("test", strconv.Itoa(i), "!=", "1"),
			})
			if err != nil {
				return err
			}
		}
		for _, task := range m.Tasks() {
			exit, _ := task.Wait(ctx)
			fmt.Println(task, exit)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// shard-0 succeeded
	// shard-1 failed (code 1)
	// shard-2 succeeded
}

func ExampleMaster_StartGroup() {
	worker := func(_ context.Context, try master.Try) (launch.Command, error) {
		chief := try.Peers[0].Container.Node.Host
		// This worker fails in the first generation, so the chief runs again too.
		return launch.Shell(`test $YARNAM_TRY = 2`).WithEnv("CHIEF", chief), nil
	}
	err := runEmbedded(func(ctx context.Context, m *master.Master) error {
		request := records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}}
		group, err := m.StartGroup(ctx, master.GroupSpec{
			Name: "training",
			Members: []master.Member{
				{Name: "chief", Request: request, Launch: launch.Exec("true")},
				{Name: "worker", Request: request, LaunchFunc: worker},
			},
			Retry: master.Retry{Failures: 3},
		})
		if err != nil {
			return err
		}
		err = group.Wait(ctx)
		fmt.Println("ended in generation", group.Generation())
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: ended in generation 2
}
