package prom

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/yarnam/yarnam/master"
)

// SummaryCollector returns a collector of m's services, pools and whatever else is among
// [master.Master.Summaries] at the time of a scrape. A figure becomes yarnam_KIND_FIGURE, with "_total"
// after a counter, and has the summary's name as its label "name". yarnam_KIND_troubled is 1 or 0.
//
// Its metrics are not known in advance, so it is what Prometheus calls an unchecked collector.
func SummaryCollector(m *master.Master) prometheus.Collector { return summaryCollector{m} }

type summaryCollector struct{ m *master.Master }

func (summaryCollector) Describe(chan<- *prometheus.Desc) {}

func (c summaryCollector) Collect(out chan<- prometheus.Metric) {
	for _, s := range c.m.Summaries() {
		troubled := master.Figure{Name: "troubled", Help: "1 if somebody should look at it."}
		if s.Troubled {
			troubled.Value = 1
		}
		out <- metricOf(s, troubled)
		for _, f := range s.Figures {
			out <- metricOf(s, f)
		}
	}
}

func metricOf(s master.Summary, f master.Figure) prometheus.Metric {
	name, kind := s.Kind+"_"+f.Name, prometheus.GaugeValue
	if f.Counter {
		name, kind = name+"_total", prometheus.CounterValue
	}
	desc := describe(name, f.Help, "name")
	metric, err := prometheus.NewConstMetric(desc, kind, f.Value, s.Name)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, fmt.Errorf("%s %q: %w", s.Kind, s.Name, err))
	}
	return metric
}
