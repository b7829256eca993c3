package app

import (
	"cmp"
	"context"
	"log"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/statuspage"
)

func runMaster(ctx context.Context, p Process, spec Spec, job func(context.Context, *master.Master) error) error {
	p.Dialer = cmp.Or(spec.Master.Dialer, p.Dialer)
	if err := p.fillDialer(nil); err != nil {
		return err
	}
	spec.Master.Dialer = p.Dialer
	var logging sync.WaitGroup
	defer logging.Wait()
	return master.Run(ctx, spec.Master, func(ctx context.Context, m *master.Master) error {
		out := log.New(p.Stderr, "", log.LstdFlags)
		logging.Go(func() { logTries(m, out) })
		if !spec.NoPage {
			switch page, err := statuspage.Serve(m, spec.Page); {
			case err == nil:
				defer page.Close()
			case m.Attempt().Number == 1:
				return err
			default: // its port may be taken on this node, which is no reason to lose the work so far
				out.Print("this attempt has no status page: ", err)
			}
		}
		// A job that needs the server starts it too, and hears of a failure.
		var serving sync.WaitGroup
		defer serving.Wait()
		serving.Go(func() {
			if _, err := m.Server(ctx); err != nil && m.Err() == nil && ctx.Err() == nil {
				out.Print("this attempt cannot be upgraded: ", err)
			}
		})
		if spec.Worker != nil {
			if err := call.AcceptResults(ctx, m); err != nil {
				return err
			}
		}
		return job(ctx, m)
	})
}

// logTries logs each try when it ends, and when m ends those that have not.
// An exit that an earlier attempt heard of is in that attempt's log.
func logTries(m *master.Master, out *log.Logger) {
	opened := m.Stats().Opened
	logged := map[*master.Task]int{} // the number of the last try
	for event := range m.Events(context.Background()) {
		switch event := event.(type) {
		case master.TaskChanged:
			if s := event.Status; !hasTry(s) && !s.Exited.Before(opened) && s.Try > logged[event.Task] {
				logged[event.Task] = s.Try
				out.Printf("task %s try %d %v after %v, in %v on %v",
					event.Task, s.Try, s.Exit, s.Exited.Sub(s.Started).Round(time.Millisecond), s.Container.ID, s.Container.Node)
			}
		case master.TaskForgotten:
			delete(logged, event.Task)
		default:
		}
	}
	for _, t := range m.Tasks() {
		if s := t.Status(); hasTry(s) {
			out.Printf("task %s try %d has not ended, in %v on %v", t, s.Try, s.Container.ID, s.Container.Node)
		}
	}
}

func hasTry(s master.Status) bool { return s.State != master.Pending && s.State != master.Ended }
