package master_test

import (
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// stuck returns a spec whose first try looks as one does whose launch the node
// has mislaid: running to the ResourceManager, and scheduled at the node. It
// waits for a relaunch that is a day away.
func stuck(name string) master.Spec {
	s := spec(name, "1", "0")
	s.Launch = s.Launch.WithRelaunch(records.Relaunch{Max: 1, Interval: 24 * time.Hour})
	return s
}

func TestUnlaunchedTryIsGivenUp(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		adopted := stuck("adopted")
		w.running(w.start(m, adopted), 1)
		w.options.LaunchLimit = 2 * time.Minute
		m = w.restart(m)

		once := stuck("once")
		once.AtMostOnce = true
		began, service, doomed := time.Now(), w.start(m, spec("service", "hang")), w.start(m, once)
		w.succeeds(w.start(m, adopted), w.start(m, stuck("fresh")))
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
		w.ran(map[string][]int{"adopted": {1, 2}, "fresh": {1, 2}, "once": {1}, "service": {1}})
	})
}
