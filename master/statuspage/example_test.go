package statuspage_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

func Example() {
	job := func(_ context.Context, m *master.Master) error {
		page, err := statuspage.Serve(m, statuspage.Options{})
		if err != nil {
			return err
		}
		defer page.Close()

		// The job's work goes here. Meanwhile a script can read the page:
		m.SetProgress(0.25)
		resp, err := http.Get(page.URL() + "?format=json")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		var status struct {
			Attempt  int     `json:"attempt"`
			Progress float64 `json:"progress"`
		}
		err = json.NewDecoder(resp.Body).Decode(&status)
		fmt.Printf("%+v\n", status)
		return err
	}

	// The rest runs job as an unmanaged master on an embedded cluster.
	ctx := context.Background()
	cluster, err := yarntest.Start(yarntest.Options{})
	check(err)
	defer cluster.Close()
	client, err := rm.New(cluster.Dialer())
	check(err)
	defer client.Close()
	app, err := client.Submit(ctx, rm.Spec{Unmanaged: true})
	check(err)
	dialer, err := app.Dialer(ctx)
	check(err)
	check(master.Run(ctx, master.Options{Dialer: dialer}, job))
	// Output: {Attempt:1 Progress:0.25}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
