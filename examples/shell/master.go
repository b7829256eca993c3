package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// runMaster is the whole ApplicationMaster. If it is killed, YARN runs it again,
// and Start hands back the tasks that still run or have ended.
func runMaster(ctx context.Context, j job) error {
	return master.Run(ctx, master.Options{}, func(ctx context.Context, m *master.Master) error {
		page, err := statuspage.Serve(m, statuspage.Options{})
		if err != nil {
			return err
		}
		defer page.Close()
		listener, err := m.Listen(ctx)
		if err != nil {
			return err
		}
		desk := newDesk(m.Tasks())
		go func() { _ = http.Serve(listener, desk) }() // until the master ends

		for i := range j.copies {
			_, err := m.Start(ctx, master.Spec{
				Name:    fmt.Sprint("shard-", i),
				Request: records.Request{Resource: j.resource},
				Retry:   master.Retry{Failures: j.retries},
				LaunchFunc: func(_ context.Context, try master.Try) (launch.Command, error) {
					desk.announce(try.Task, try.Container)
					return j.shard(i), nil
				},
			})
			if err != nil {
				return err
			}
		}
		failures := master.WaitAll(ctx, m.Tasks()...)
		if m.Err() != nil {
			return failures // they have not all ended
		}
		desk.conclude(ctx, m.Tasks())
		return failures
	})
}
