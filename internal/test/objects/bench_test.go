//go:build bench

package objects

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
)

const targetRate = 10_000 // records a second

var (
	logRuns    = flag.Int("log.runs", 3, "Log: runs")
	logCallers = flag.Int("log.callers", 1000, "Log: concurrent callers")
	logLength  = flag.Duration("log.length", 10*time.Second, "Log: how long records are counted")
)

// TestLog measures how many records the log takes on SeaweedFS, snapshots and deletions included.
func TestLog(t *testing.T) {
	s := startSeaweedFS(t)
	files, err := dfs.New(s.dialer(t, nil))
	check(t, err)
	defer files.Close()
	var rates []float64
	for run := range *logRuns {
		rates = append(rates, logRate(t, files, fmt.Sprint(s.root, "/log-", run)))
	}
	slices.Sort(rates)
	median, verdict := rates[len(rates)/2], "met"
	if median < targetRate {
		verdict = "missed"
	}
	fmt.Printf("| Records a second on SeaweedFS %s, from %d callers | %.0f (%.0f to %.0f) | ≥ %d: %s |\n",
		seaweedVersion, *logCallers, median, rates[0], rates[len(rates)-1], targetRate, verdict)
}

// logRate has each caller commit one container record after another, and checks that the next writer finds the last of each.
func logRate(t *testing.T, files *dfs.FS, dir string) float64 {
	ctx := t.Context()
	check(t, changelog.Create(ctx, files, dir))
	log, err := changelog.Open(ctx, files, dir, changelog.Options{})
	check(t, err)
	defer log.Close()

	var committed atomic.Int64
	var callers errgroup.Group
	tries, began := make([]int, *logCallers), time.Now()
	for i := range tries {
		callers.Go(func() error {
			for time.Since(began) < *logLength {
				tries[i]++
				if err := commitContainer(ctx, log, i, tries[i]); err != nil {
					return err
				}
				committed.Add(1)
			}
			return nil
		})
	}
	check(t, callers.Wait())
	rate := float64(committed.Load()) / time.Since(began).Seconds()

	next, err := changelog.Open(ctx, files, dir, changelog.Options{})
	check(t, err)
	defer next.Close()
	var found []int
	for _, c := range next.Live() {
		found = append(found, c.Try)
	}
	if !slices.Equal(found, tries) {
		t.Fatal("the next writer lacks a record")
	}
	return rate
}

func commitContainer(ctx context.Context, log *changelog.Log, caller, try int) error {
	attempt := records.AttemptID{Application: records.ApplicationID{ClusterTimestamp: 1700000000000, ID: 1}, Number: 1}
	return log.Commit(ctx, changelog.ContainerAdded{Container: changelog.Container{
		ID:          records.ContainerID{Attempt: attempt, ID: int64(caller + 1)},
		Node:        records.NodeID{Host: "node-0001.cluster.example", Port: 8041},
		HTTPAddress: "node-0001.cluster.example:8042",
		Resource:    records.Resource{MemoryMB: 1024, VCores: 1},
		Time:        time.Now(),
		Task:        fmt.Sprint("task-", caller),
		Try:         try,
	}})
}
