package prom_test

import (
	"context"
	"maps"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/prom"
)

func TestSummariesAddedAfterRegistrationAreCollected(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	err := runEmbedded(func(_ context.Context, m *master.Master) error {
		registry.MustRegister(prom.SummaryCollector(m))
		for i, name := range []string{"a", "b"} {
			m.AddSummary(func() master.Summary {
				return master.Summary{Kind: "queue", Name: name, Troubled: i == 1, Figures: []master.Figure{
					{Name: "waiting", Help: "Jobs that wait.", Value: 3}, {Name: "done", Help: "Jobs done.", Value: float64(7 + i), Counter: true},
				}}
			})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]float64{
		"queue_troubled a": 0, "queue_waiting a": 3, "queue_done_total a": 7,
		"queue_troubled b": 1, "queue_waiting b": 3, "queue_done_total b": 8,
	}
	if got := samples(t, registry); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
