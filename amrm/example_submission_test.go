package amrm_test

import (
	"context"
	"fmt"
	"path"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// A master finds its change log, and hands a submitted file on to a container.
func ExampleOpenSubmission() {
	ctx := context.Background()
	cluster := must(yarntest.Start(yarntest.Options{}))
	defer cluster.Close()
	client := must(rm.New(cluster.Dialer()))
	defer client.Close()
	app := must(client.Submit(ctx, rm.Spec{Unmanaged: true, Files: []rm.File{{Name: "input", Path: "doc.go"}}}))

	submission := must(amrm.OpenSubmission(ctx, must(app.Dialer(ctx))))
	defer submission.Close()
	fmt.Println("has a log:", submission.ChangeLog != "")

	count := launch.Exec("wc", "input").WithFile("input", submission.Files["input"]).WithTokens(submission.ContainerTokens()...)
	fmt.Println("input is", path.Base(must(count.Build(records.Resource{})).Files["input"].URL))
	// Output:
	// has a log: true
	// input is doc.go
}
