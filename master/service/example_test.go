package service_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/apptest"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/yarntest"
)

// Two replicas are started, and upgraded one at a time. They have no ports, and so are ready once they run.
func Example() {
	job := func(ctx context.Context, m *master.Master) error {
		s, err := service.Start(ctx, m, service.Spec{
			Name: "sleeper", Replicas: 2, Version: "v1", Launch: launch.Exec("sleep", "600"), Linger: service.None,
		})
		if err != nil {
			return err
		}
		if err := errors.Join(s.WaitReady(ctx), s.Upgrade(ctx, "v2"), s.WaitReady(ctx)); err != nil {
			return err
		}
		for _, replica := range s.Lookup() {
			fmt.Println(replica.Name, replica.Version)
		}
		return s.Stop(ctx)
	}

	cluster, err := apptest.Start(yarntest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = cluster.Run(context.Background(), app.Spec{NoPage: true}, job)
	if err := errors.Join(err, cluster.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// sleeper-0 v2
	// sleeper-1 v2
}
