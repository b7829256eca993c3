package prom_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/prom"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// collected runs a job with each kind of task, and returns the metrics of its ended master.
func collected(t *testing.T) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	nowhere := records.Request{Placement: records.Placement{Hosts: []string{"absent.invalid"}, Required: true}}
	err := runEmbedded(func(ctx context.Context, m *master.Master) error {
		registry.MustRegister(prom.MasterCollector(m), prom.DialerCollector(m.Dialer()))
		for _, spec := range []master.Spec{
			{Name: "good", Launch: launch.Exec("true")},
			{Name: "bad", Launch: launch.Exec("false"), Retry: master.Retry{Failures: 2, Backoff: 1}},
			{Name: "worse", Launch: launch.Exec("false")},
			{Name: "pending", Launch: launch.Exec("true"), Request: nowhere},
		} {
			if _, err := m.Start(ctx, spec); err != nil {
				return err
			}
		}
		if err := master.WaitAll(ctx, m.Tasks()[:3]...); !errors.Is(err, master.ErrFailed) {
			t.Errorf("the tasks ended with %v", err)
		}
		return m.Exclude("/far")
	})
	if err != nil {
		t.Fatal(err)
	}
	return registry
}

// samples returns each value, or for a summary its count, by name and label.
func samples(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "yarnam_")
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetSummary().GetSampleCount())
		}
	}
	return values
}

func TestMetricsTellOfTheJob(t *testing.T) {
	got := samples(t, collected(t))
	for _, operation := range []string{"rpc", "heartbeat", "commit"} {
		if got["operation_duration_seconds "+operation] == 0 {
			t.Errorf("no %s was counted", operation)
		}
		delete(got, "operation_duration_seconds "+operation)
		delete(got, "operation_failures_total "+operation) // the finish may cut one short
	}
	want := map[string]float64{
		"attempt": 1, "progress_ratio": 0.75, "excluded_places": 1,
		"tasks pending": 1, "tasks launching": 0, "tasks running": 0, "tasks ended": 3,
		"tasks_ended_total succeeded": 1, "tasks_ended_total stopped": 0, "tasks_ended_total failed": 2,
		"tries_total": 5, "tries_failed_total task": 4, "tries_failed_total cluster": 0,
		"operation_duration_seconds launch": 5, "operation_failures_total launch": 0,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestMetricsAreWellNamedAndDocumented(t *testing.T) {
	registry := collected(t)
	if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	manual, err := os.ReadFile("../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	for sample := range samples(t, registry) {
		if name, _, _ := strings.Cut(sample, " "); !strings.Contains(string(manual), "`yarnam_"+name+"`") {
			t.Errorf("the manual lacks yarnam_%s", name)
		}
	}
}
