package master_test

import (
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
)

func TestSurvivorsExitComesFromItsNodeIfTheRMDropsIt(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		ending, lasting := w.away("ending", "slow"), w.away("lasting", "hang")
		c := w.running(w.start(m, ending), 1)
		w.running(w.start(m, lasting), 1)
		if err := w.cluster.DropExit(c.ID); err == nil {
			t.Error("the exit of the current attempt's container can be dropped")
		}
		m = w.restart(m)
		w.must(w.cluster.DropExit(c.ID))
		task := w.start(m, ending)

		w.await("the RM to forget it", func() bool { return len(w.app().Running) == 1 })
		ended := time.Now()
		w.succeeds(task)
		if waited := time.Since(ended); waited < 2*time.Second || waited > 10*time.Second { // on virtual time
			t.Errorf("the exit came after %v, want it from the node, after the next audit", waited)
		}
		w.equal("the other's state", w.start(m, lasting).Status().State, master.Running)
		w.ran(map[string][]int{"ending": {1}, "lasting": {1}})
	})
}

func TestSurvivorRunsAgainIfTheRMDropsItsLoss(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		s := spec("lost", "hang", "ok")
		c := w.running(w.start(m, s), 1)
		m = w.restart(m)
		w.must(w.cluster.DropExit(c.ID))
		w.must(w.cluster.Preempt(c.ID))
		w.succeeds(w.start(m, s))
		w.ran(map[string][]int{"lost": {1, 2}})
	})
}
