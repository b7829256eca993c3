package pool

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// Stats is a snapshot of a pool's counts.
type Stats struct {
	// Succeeded and Failed count logged results: those of this attempt, and those that earlier ones
	// had not forgotten. Failed includes canceled items.
	Succeeded, Failed int
	// Running items have a slot. The Backlog is the other submitted ones that have no result.
	Running, Backlog int
	// Total adds to the ended items all that are known to come. TotalKnown says that every map
	// has an [Options.Total], or has reached its last argument.
	Total      int
	TotalKnown bool
	// Rate is how many items a second have ended in the last five seconds.
	Rate float64
	// Workers are ready for items. Starting ones have been asked for, or set themselves up.
	Workers, Starting int
	// Retries counts this attempt's tries that were followed by another, and LostWorkers its
	// workers that ended without being told to.
	Retries, LostWorkers int
}

// Stats returns the pool's counts. The status page and the metrics show them too.
func (p *Pool) Stats() Stats {
	s := p.stats()
	return Stats{
		Succeeded: s.Succeeded, Failed: s.Failed, Running: s.Running, Backlog: s.Backlog, Total: s.Total, TotalKnown: s.TotalKnown,
		Rate: s.Rate, Workers: s.Workers, Starting: s.Starting, Retries: s.Retries, LostWorkers: s.LostWorkers,
	}
}

func (p *Pool) stats() core.Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.Stats()
}

func (p *Pool) summary() master.Summary {
	s := p.stats()
	gauge := func(name string, value int, help string) master.Figure {
		return master.Figure{Name: name, Help: help, Value: float64(value)}
	}
	counter := func(name string, value int, help string) master.Figure {
		return master.Figure{Name: name, Help: help, Value: float64(value), Counter: true}
	}
	summary := master.Summary{Kind: "pool", Name: p.spec.Name, Troubled: s.Failed > 0, Figures: []master.Figure{
		{Name: "items_per_second", Help: "Items that have ended each second, over the last five.", Value: s.Rate},
		counter("succeeded_items", s.Succeeded, "Items whose success is logged."),
		counter("failed_items", s.Failed, "Items that have ended without success."),
		gauge("running_items", s.Running, "Items that have a worker's slot."),
		gauge("backlog_items", s.Backlog, "Submitted items that wait for a slot or a retry."),
		gauge("known_items", s.Total, "Items that have ended, or are known to come."),
		counter("retries", s.Retries, "Tries of items that were followed by another."),
		gauge("workers", s.Workers, "Workers that are ready for items."),
		gauge("starting_workers", s.Starting, "Workers that have been asked for, and are not ready."),
		counter("lost_workers", s.LostWorkers, "Workers that ended without being told to."),
	}}
	switch err := p.err(); {
	case err != nil && p.m.Err() == nil:
		summary.State, summary.Troubled = err.Error(), summary.Troubled || !errors.Is(err, ErrStopped)
	case s.TotalKnown:
		summary.State = fmt.Sprintf("%d of %d items have ended", s.Succeeded+s.Failed, s.Total)
	default:
		summary.State = fmt.Sprintf("%d items have ended", s.Succeeded+s.Failed)
	}
	if len(s.Failures) > 0 {
		table := master.Table{Title: "Latest failed items", Columns: []string{"Item", "Tries", "Error"}, Omitted: s.Failed - len(s.Failures)}
		for _, f := range slices.Backward(s.Failures) {
			table.Rows = append(table.Rows, []string{fmt.Sprintf("%s[%d]", f.Name, f.Index), strconv.Itoa(f.Tries), f.Error})
		}
		summary.Tables = []master.Table{table}
	}
	return summary
}
