package app

import (
	"context"
	"fmt"
	"strconv"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/pool"
)

// A Task is what [Spec.Worker] knows of the try that it is. Its Args are those
// given to [master.Master.Self].
type Task struct {
	Process
	Name string
	Try  int // from 1; in a group, the generation
	// Master calls the master as this try.
	Master *call.Client
}

func runTask(ctx context.Context, p Process, spec Spec) error {
	if p.getenv()(pool.EnvPool) != "" {
		if err := p.fillDialer(nil); err != nil {
			return err
		}
		return spec.Pool.Run(ctx, p.Dialer, p.Dir)
	}
	name := p.getenv()(master.EnvTask)
	if spec.Worker == nil {
		return fmt.Errorf("app: this process is part of task %s, and Spec.Worker is nil; to submit from a task, unset %s", name, master.EnvTask)
	}
	try, err := strconv.Atoi(p.getenv()(master.EnvTry))
	if err != nil {
		return fmt.Errorf("app: %s is set, and %s is no try's number: %w", master.EnvTask, master.EnvTry, err)
	}
	if err := p.fillDialer(nil); err != nil {
		return err
	}
	client, err := call.Current(p.Dialer)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := spec.Worker(ctx, &Task{Process: p, Name: name, Try: try, Master: client}); err != nil {
		return err
	}
	return context.Cause(ctx) // work that was cut short is not done
}
