package nm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// An unmanaged ApplicationMaster starts a container on the embedded cluster, and stops it.
func Example() {
	ctx := context.Background()
	cluster := must(yarntest.Start(yarntest.Options{Run: yarntest.Idle}))
	defer cluster.Close()
	submitter := must(rm.New(cluster.Dialer()))
	defer submitter.Close()
	app := must(submitter.Submit(ctx, rm.Spec{Name: "example", Unmanaged: true, NoChangeLog: true}))

	// The two clients share a dialer, through which the nodes' tokens pass from one to the other.
	dialer := must(app.Dialer(ctx))
	scheduler := must(amrm.Register(ctx, dialer, amrm.Options{}))
	defer scheduler.Close()
	nodes := must(nm.New(dialer, nm.Options{}))
	defer nodes.Close()

	ask := must(scheduler.Ask(records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}}, 1))
	grant := must(ask.Wait(ctx))[0]
	what := must(launch.Exec("sleep", "600").Build(grant.Resource))
	handle := must(nodes.Start(ctx, grant, what))

	fmt.Println(must(handle.Status(ctx)).State)
	fmt.Println(must(handle.Stop(ctx)))
	// Output:
	// running
	// stopped by us (code -105)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
