package master_test

import (
	"context"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/yarntest"
)

func TestSurvivorsExitComesFromItsNodeIfTheRMHasNone(t *testing.T) {
	inWorld(t, func(w *world, m *master.Master) {
		ending, lasting := w.away("ending", "slow"), w.away("lasting", "hang")
		node := w.running(w.start(m, ending), 1).Node
		w.running(w.start(m, lasting), 1)
		m = w.restart(m)
		// The RM hears of no exit, and the node expires only after ten minutes.
		w.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
			if call.Method == "nodeHeartbeat" && call.Node == node {
				return yarntest.ErrDrop
			}
			return nil
		})

		began := time.Now()
		w.succeeds(w.start(m, ending))
		if waited := time.Since(began); waited < 2*time.Minute {
			t.Errorf("the exit came after %v, so from the RM", waited)
		}
		w.equal("the other's state", w.start(m, lasting).Status().State, master.Running)
		w.ran(map[string][]int{"ending": {1}, "lasting": {1}})
	})
}
