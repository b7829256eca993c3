package rm_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

// startMaster runs a cluster and an unmanaged AM in this process, until stop is called.
func startMaster(ctx context.Context) (app *rm.Application, m *master.Master, stop func()) {
	cluster, err := yarntest.Start(yarntest.Options{})
	check(err)
	client, err := rm.New(cluster.Dialer())
	check(err)
	app, err = client.Submit(ctx, rm.Spec{Unmanaged: true})
	check(err)
	d, err := app.Dialer(ctx)
	check(err)
	m, err = master.Open(ctx, master.Options{Dialer: d})
	check(err)
	return app, m, func() { check(errors.Join(m.Close(), client.Close(), cluster.Close())) }
}

func ExampleApplication_HTTPClient() {
	ctx := context.Background()
	app, m, stop := startMaster(ctx)
	defer stop()

	// In the AM:
	listener, err := m.Listen(ctx)
	check(err)
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // It ends with the master.
		fmt.Fprintln(w, "attempt", m.Attempt().Number, "serves", r.URL.Path)
	}))

	// In a client; or in a task, with the handle from Client.Current:
	am := app.HTTPClient()
	defer am.CloseIdleConnections()
	response, err := am.Get("http://am/status")
	check(err)
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	check(err)
	// Output: attempt 1 serves /status
}

// For a protocol of your own, the AM publishes a port, and checks the secret itself.
func ExampleApplication_FindAM() {
	ctx := context.Background()
	app, m, stop := startMaster(ctx)
	defer stop()
	check(m.Publish(ctx, 4711))

	am, err := app.FindAM(ctx)
	check(err)
	fmt.Println(am.Attempt, am.Address, am.Secret, m.Secret().Matches(am.Secret.Reveal()))
	// Output: 1 127.0.0.1:4711 [secret] true
}

func ExampleApplication_CopyLog() {
	ctx := context.Background()
	app, m, stop := startMaster(ctx)
	defer stop()
	task, err := m.Start(ctx, master.Spec{
		Name:    "count",
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
		Launch:  launch.Exec("sh", "-c", "echo one; echo two; echo oops >&2"),
	})
	check(err)
	check(master.WaitAll(ctx, task))

	container := task.Status().Container // a client has Containers and AMContainers
	check(app.CopyLog(ctx, os.Stdout, container, rm.LogOptions{Follow: true}))
	check(app.CopyLog(ctx, os.Stdout, container, rm.LogOptions{File: "stderr", Tail: 3}))
	// Output:
	// one
	// two
	// ps
}
