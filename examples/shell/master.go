package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// runMaster is the whole ApplicationMaster. If it is killed, YARN runs it again,
// and Start hands back the tasks that still run or have ended.
func runMaster(ctx context.Context, j job) error {
	return master.Run(ctx, master.Options{}, func(ctx context.Context, m *master.Master) error {
		var tasks []*master.Task
		for i := range j.copies {
			t, err := m.Start(ctx, master.Spec{
				Name:    fmt.Sprint("shard-", i),
				Request: records.Request{Resource: j.resource},
				Launch:  j.shard(i),
				Retry:   master.Retry{Failures: j.retries},
			})
			if err != nil {
				return err
			}
			tasks = append(tasks, t)
		}
		verdict := records.FinalSucceeded
		if master.WaitAll(ctx, tasks...) != nil {
			verdict = records.FinalFailed
		}
		return m.Finish(ctx, verdict, outcomes(tasks))
	})
}

// outcomes is the application's last word, which the client prints and YARN's
// pages show. Failures go last, as the end of a text that is too long is kept.
func outcomes(tasks []*master.Task) string {
	var successes, failures []string
	for _, t := range tasks {
		if s := t.Status(); s.Err != nil {
			failures = append(failures, s.Err.Error()+"\n")
		} else {
			successes = append(successes, fmt.Sprintf("task %s succeeded in %s on %s\n", t.Name(), s.Container.ID, s.Container.Node))
		}
	}
	return fmt.Sprintf("%s%d of %d tasks succeeded", strings.Join(append(successes, failures...), ""), len(successes), len(tasks))
}
