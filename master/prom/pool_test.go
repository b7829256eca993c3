package prom_test

import (
	"context"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/apptest"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/prom"
)

func TestAPoolIsCollected(t *testing.T) {
	apptest.Run(t, app.Spec{NoPage: true}, func(ctx context.Context, m *master.Master) error {
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(prom.SummaryCollector(m))
		p, err := pool.Start(ctx, m, pool.Spec{Name: "p"})
		if err != nil {
			return err
		}
		for _, program := range []string{"true", "false"} {
			item, err := pool.Exec().Submit(ctx, p, program, pool.Command{Args: []string{program}})
			if err != nil {
				return err
			}
			<-item.Done()
		}
		got := samples(t, registry)
		for name, want := range map[string]float64{"succeeded_items_total": 1, "failed_items_total": 1, "backlog_items": 0, "workers": 1, "troubled": 1} {
			if value, ok := got["pool_"+name+" p"]; !ok || value != want {
				t.Errorf("%s is not %v in %v", name, want, got)
			}
		}
		if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
			t.Errorf("lint: %v, %v", problems, err)
		}
		return nil
	})
}
