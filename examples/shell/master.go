package main

import (
	"context"
	"fmt"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// run is the whole ApplicationMaster. If it is killed, YARN runs it again, and
// Start hands back the tasks that still run or have ended.
func (j job) run(ctx context.Context, m *master.Master) error {
	desk := newDesk(m)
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
	if err := desk.open(ctx, m); err != nil { // after the asks, which need not wait for it
		return err
	}
	failures := master.WaitAll(ctx, m.Tasks()...)
	if ctx.Err() == nil && m.Err() == nil { // otherwise they have not all ended
		desk.conclude(ctx, m.Tasks())
	}
	return failures
}
