package service

import (
	"cmp"
	"fmt"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// shownRows is how many replicas the status page lists.
const shownRows = 100

// summary returns what the status page and the metrics show of a service.
func (b *board) summary(name string) master.Summary {
	v := b.current(name)
	var rows []row
	outdated, failures := 0, 0
	for _, r := range v.rows {
		if failures = max(failures, r.failures); r.shown.Version != v.Version {
			outdated++
		}
	}
	for _, ready := range []bool{false, true} { // those that need a look come first
		for _, r := range v.rows {
			if ready == (r.phase == PhaseReady) && len(rows) < shownRows {
				rows = append(rows, r)
			}
		}
	}
	s := b.status(v, rows)
	table := master.Table{Title: "Replicas", Columns: []string{"Replica", "Version", "Phase", "Addresses", "Task", "Node", "Detail"}, Omitted: len(v.rows) - len(rows)}
	for _, r := range s.Replicas {
		node := ""
		if r.Node != (records.NodeID{}) {
			node = r.Node.String()
		}
		table.Rows = append(table.Rows, []string{r.Name, r.Version, string(r.Phase), r.addresses(), r.Task, node, r.Detail})
	}
	summary := master.Summary{
		Kind: "service", Name: name, State: fmt.Sprintf("%s: %d of %d ready", s.State, s.Ready, s.Wanted),
		Figures: []master.Figure{
			{Name: "wanted_replicas", Help: "Replicas that the service should have.", Value: float64(s.Wanted)},
			{Name: "ready_replicas", Help: "Replicas that discovery lists.", Value: float64(s.Ready)},
			{Name: "replicas", Help: "Replicas in any phase.", Value: float64(len(v.rows))},
			{Name: "outdated_replicas", Help: "Replicas of another version than is wanted.", Value: float64(outdated)},
			{Name: "failures_in_a_row", Help: "The most failures in a row that a replica has.", Value: float64(failures)},
		},
		Tables: []master.Table{table},
	}
	if problem := cmp.Or(s.Problem, s.RolledBack); problem != "" {
		summary.Troubled = true
		summary.Tables = []master.Table{{Title: "Problem", Columns: []string{"Cause"}, Rows: [][]string{{problem}}}, table}
	}
	return summary
}
