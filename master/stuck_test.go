package master_test

import (
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// mislay starts a task whose first try its node never launches.
func (w *world) mislay(m *master.Master, s master.Spec) *master.Task {
	w.t.Helper()
	node := w.cluster.Nodes()[0].ID
	w.cluster.Node(node).MislayLaunch()
	task := w.start(m, on(node, s))
	w.running(task, 1)
	return task
}

func TestUnlaunchedTryIsGivenUp(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		adopted := spec("adopted", "0")
		w.mislay(m, adopted)
		w.options.LaunchLimit = 2 * time.Minute
		m = w.restart(m)

		once := spec("once", "0")
		once.AtMostOnce = true
		began, doomed, fresh := time.Now(), w.mislay(m, once), w.mislay(m, spec("fresh", "0"))
		service := w.start(m, spec("service", "hang"))
		w.succeeds(w.start(m, adopted), fresh)
		if took := time.Since(began); took < 2*time.Minute || took > 4*time.Minute {
			t.Errorf("with a limit of 2m the tries were replaced after %v", took)
		}
		exit, err := doomed.Wait(w.ctx)
		if err == nil || exit.Reason != records.ExitUnknown || !strings.Contains(exit.Diagnostics, "LaunchLimit") {
			t.Errorf("the task that may not be repeated ended with %+v, %v", exit, err)
		}

		time.Sleep(5 * time.Minute)
		w.running(service, 1)
		w.must(service.Stop(w.ctx))
		w.idle()
		w.ran(map[string][]int{"adopted": {2}, "fresh": {2}, "service": {1}})
	})
}

func TestTryThatAwaitsARelaunchIsKept(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("flaky", "1")
		s.Launch = s.Launch.WithRelaunch(records.Relaunch{Max: 1, Interval: 10 * time.Minute})
		w.options.LaunchLimit = time.Minute
		exit, _ := w.start(w.restart(m), s).Wait(w.ctx)
		w.equal("the exit code", exit.Code, 1)
		w.ran(map[string][]int{"flaky": {1, 1}})
	})
}
