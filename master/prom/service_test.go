package prom_test

import (
	"context"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/prom"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
)

func TestMetricsTellOfAService(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	if err := runEmbedded(func(ctx context.Context, m *master.Master) error {
		registry.MustRegister(prom.SummaryCollector(m))
		s, err := service.Start(ctx, m, service.Spec{Name: "web", Replicas: 2, Launch: launch.Exec("sleep", "600")})
		if err != nil {
			return err
		}
		return s.WaitReady(ctx)
	}); err != nil {
		t.Fatal(err)
	}
	want := map[string]float64{
		"service_wanted_replicas web": 2, "service_ready_replicas web": 2, "service_replicas web": 2,
		"service_outdated_replicas web": 0, "service_failures_in_a_row web": 0, "service_troubled web": 0,
	}
	if got := samples(t, registry); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	manual, err := os.ReadFile("../../docs/services.md")
	if err != nil {
		t.Fatal(err)
	}
	for sample := range want {
		if name := strings.TrimSuffix(strings.TrimPrefix(sample, "service_"), " web"); !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
	}
}
