//go:build bench

package bench

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
)

var (
	embedded = flag.Bool("embedded", false, "compare on the embedded cluster, to debug the benchmark itself")
	profiles = flag.String("profiles", "", "an absolute `directory` for CPU and heap profiles of our AM; they distort the figures")

	smallRuns  = flag.Int("small.runs", 7, "SmallJob: runs of each side")
	smallTasks = flag.Int("small.tasks", 4, "SmallJob: tasks")

	repeatRuns   = flag.Int("repeat.runs", 15, "Repeat: runs of each side; the tasks are those of SmallJob")
	archiveRuns  = flag.Int("archive.runs", 3, "Archive: pairs of submissions")
	archiveMB    = flag.Int("archive.mb", 300, "Archive: its size, compressed")
	archiveFiles = flag.Int("archive.files", 1000, "Archive: the files in it")

	idleLength = flag.Duration("idle.length", time.Minute, "Idle: how long calls are counted")

	logRuns    = flag.Int("log.runs", 3, "Log: runs of each side")
	logCallers = flag.Int("log.callers", 1000, "Log: concurrent callers")
	logLength  = flag.Duration("log.length", 2*time.Second, "Log: how long records are counted")
	logWarmUp  = flag.Int("log.warmup", 300, "Log: Java's records before the counted ones")

	largeRuns  = flag.Int("large.runs", 3, "LargeJob: runs of each side")
	largeTasks = flag.Int("large.tasks", 100_000, "LargeJob: tasks")
	largeNodes = flag.Int("large.nodes", 1000, "LargeJob: simulated nodes")

	baselineCommit     = flag.String("baseline.commit", "c59c72a", "Baseline: the `commit` to compare with; the sizes are those of LargeJob and Growth")
	baselineRuns       = flag.Int("baseline.runs", 5, "Baseline: runs of each side for CPU and time")
	baselineMemoryRuns = flag.Int("baseline.memoryruns", 3, "Baseline: runs of each side for memory")

	growthRuns  = flag.Int("growth.runs", 3, "Growth: runs at each size")
	growthTasks = flag.Int("growth.tasks", 100_000, "Growth: the most live tasks; a tenth and a hundredth are run too")
	growthNodes = flag.Int("growth.nodes", 1000, "Growth: nodes")

	wideNodes  = flag.Int("wide.nodes", 5000, "Wide: nodes, each with two tasks")
	churnTasks = flag.Int("churn.tasks", 1_000_000, "Churn: tasks to run and forget")
)

// The tests fill in the report, which is printed once they have all run.
var report = struct {
	// Of the comparisons, each has rows of its own, as they run in another order.
	small, repeat, idle, log, large Table

	timeline, commandSteps, baseline, growth, bounds Table
}{bounds: Table{{"Measure", "Result", "Target"}}}

func TestMain(m *testing.M) {
	hadoop.Main(m)
	cluster := "Hadoop " + hadoop.Version()
	if *embedded {
		cluster = "the embedded cluster"
	}
	fmt.Printf("\n%s, %d CPUs, comparisons on %s. Figures are medians, with the range of the runs.\n", runtime.Version(), runtime.NumCPU(), cluster)
	versus := slices.Concat(Table{{"Measure", "Runs", "yarnam", "Java at", "Java", "Times better", "Target"}},
		report.small, report.repeat, report.idle, report.log, report.large)
	for _, table := range []Table{versus, report.timeline, report.commandSteps, report.baseline, report.growth, report.bounds} {
		if text := table.String(); text != "" {
			fmt.Print("\n", text)
		}
	}
}

// figures are what runs have measured, by name.
type figures map[string]Sample

func (f figures) merge(more figures) {
	for name, sample := range more {
		f[name] = append(f[name], sample...)
	}
}

// String leaves out the marks of the timeline.
func (f figures) String() string {
	shown := maps.Clone(map[string]Sample(f))
	maps.DeleteFunc(shown, func(name string, _ Sample) bool { return strings.HasPrefix(name, "at_") })
	return fmt.Sprint(shown)
}

// results are the figures of each side.
type results map[side]figures

// alternate has the sides take turns, with another going first in each round.
func alternate(t *testing.T, rounds int, sides []side, run func(side) figures) results {
	all := results{}
	for _, s := range sides {
		all[s] = figures{}
	}
	for round := range rounds {
		for i := range sides {
			s := sides[(round+i)%len(sides)]
			got := run(s)
			t.Log(s, got)
			all[s].merge(got)
		}
	}
	return all
}

// lower returns the rows of a figure of which less is better, one for each Java side.
func (r results) lower(measure, figure string, target Target, javas ...side) (rows Table) {
	for _, java := range javas {
		ratio, verdict := Ratio(r[java][figure], r[ours][figure], target)
		rows.Add(r.row(measure, figure, java, ratio, verdict)...)
	}
	return rows
}

func (r results) row(measure, figure string, java side, ratio, verdict string) []string {
	own := r[ours][figure]
	return []string{measure, strconv.Itoa(len(own)), own.String(), java.pace(), r[java][figure].String(), ratio, verdict}
}

// bound reports a figure that needs no comparison.
func bound(measure string, sample Sample, target Target) {
	report.bounds.Add(measure, sample.String(), target.Judge(sample.Median()))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
