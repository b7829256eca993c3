// Package prom shows an ApplicationMaster's counters to Prometheus.
//
// [MasterCollector] has the tasks and tries of a master, and [DialerCollector] the calls,
// heartbeats, launches and commits of any program on this library. Both read a snapshot at
// each scrape, at a cost that does not depend on the number of tasks. [SummaryCollector] has
// services and pools. Counters begin at zero in each attempt.
//
// This package is a module of its own, so that only its users depend on client_golang.
// docs/monitoring.md lists the metrics.
package prom
