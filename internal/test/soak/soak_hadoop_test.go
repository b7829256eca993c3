//go:build hadoop && long

package soak_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/soak"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

var (
	duration = flag.Duration("duration", 2*time.Minute, "how long the faults go on")
	seed     = flag.Uint64("seed", 0, "the seed of the faults; 0 picks one")
)

const (
	nodeManagers = 2
	dataNodes    = 2
	maxAttempts  = 1000
)

func TestMain(m *testing.M) { hadoop.Main(m) }

// clusterOptions shortens YARN's timers, so that some pauses outlast them.
func clusterOptions() hadoop.Options {
	return hadoop.Options{NodeManagers: nodeManagers, DataNodes: dataNodes, RMHA: true, NMRecovery: true, Site: map[string]string{
		"yarn.resourcemanager.am.max-attempts":              fmt.Sprint(maxAttempts),
		"yarn.am.liveness-monitor.expiry-interval-ms":       "15000",
		"yarn.nm.liveness-monitor.expiry-interval-ms":       "15000",
		"yarn.client.nodemanager-connect.retry-interval-ms": "500",
	}}
}

// A run is one soak.
type run struct {
	ctx     context.Context // ends at the first violation
	abort   context.CancelFunc
	cluster *hadoop.Cluster
	dir     string
	journal *soak.Journal
	app     string
	seed    uint64
	began   time.Time
	sparing atomic.Bool // no fault may end the AM
}

func TestSoak(t *testing.T) {
	r := start(t)
	defer r.report(t)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer r.abort()
	watcher.Go(func() { r.watch(t) })

	var strikers sync.WaitGroup
	for i, v := range r.victims() {
		strikers.Go(func() {
			if !t.Run(v.name, func(t *testing.T) { r.torment(t, v, rand.New(rand.NewPCG(r.seed, uint64(i)))) }) {
				r.abort()
			}
		})
	}
	strikers.Wait()
	if r.ctx.Err() == nil {
		r.finish(t)
	}
}

// start submits the job, and waits until it has a history to lose.
func start(t *testing.T) *run {
	program := hadoop.Build(t, "internal/test/soak/am")
	r := &run{cluster: hadoop.Use(t, clusterOptions()), seed: *seed}
	if deadline, ok := t.Deadline(); ok && time.Until(deadline) < *duration+time.Minute {
		t.Fatalf("-timeout leaves too little for a -duration of %v", *duration)
	}
	if r.seed == 0 {
		r.seed = rand.Uint64N(1e9) + 1
	}
	r.ctx, r.abort = context.WithCancel(t.Context())
	var err error
	r.dir, err = os.MkdirTemp("", "yarnam-soak-")
	must(t, err)
	t.Logf("-seed %d -duration %v; the journal and the AM's logs are in %s", r.seed, *duration, r.dir)
	r.journal, err = soak.OpenJournal(r.dir)
	must(t, err)
	t.Cleanup(func() {
		must(t, r.journal.Close())
		if !t.Failed() {
			must(t, os.RemoveAll(r.dir))
		}
	})

	d, err := rpc.NewDialer(rpc.Options{Getenv: r.cluster.Getenv})
	must(t, err)
	client, err := rm.New(d)
	must(t, err)
	defer client.Close()
	app, err := client.Submit(r.ctx, rm.Spec{Program: program, Args: []string{r.dir}, MaxAttempts: maxAttempts})
	must(t, err)
	r.app = app.String()
	if !r.await(func() bool { return r.latest(t, soak.Forgot).Event != "" }) {
		t.Fatalf("the job does not get going: %s", r.cluster.App(t, r.app).Diagnostics)
	}
	r.began = time.Now()
	return r
}

// watch notes what the RM holds, and ends the run at the first violation.
func (r *run) watch(t *testing.T) {
	defer r.abort()
	for r.sleep(2 * time.Second) {
		var noting error
		if e, err := r.sight(); err == nil {
			noting = r.journal.Add(e)
		}
		entries, err := r.journal.Entries()
		if err := errors.Join(noting, err); err != nil {
			t.Error(err)
			return
		}
		if len(soak.Check(entries).Violations) > 0 {
			return
		}
	}
}

// finish has the AM drain, notes what is left while it still runs, and lets it end.
func (r *run) finish(t *testing.T) {
	must(t, os.WriteFile(filepath.Join(r.dir, soak.DrainFile), nil, 0o600))
	r.await(func() bool { return r.latest(t, soak.Drained).Event != "" })
	var last soak.Entry
	r.await(func() bool {
		e, err := r.sight()
		if err != nil {
			return false
		}
		last, last.Event = e, soak.Settled
		last.Sighting.Processes = runningTries(r.entries(t))
		return len(e.Sighting.Containers) == 1 && e.Sighting.Pending == 0 && len(last.Sighting.Processes) == 0
	})
	if r.ctx.Err() != nil {
		return
	}
	if last.Event == "" {
		t.Fatal("the RM does not answer")
	}
	must(t, r.journal.Add(last))

	must(t, os.WriteFile(filepath.Join(r.dir, soak.FinishFile), nil, 0o600))
	if !r.await(func() bool { return r.latest(t, soak.Sighted).Sighting.FinalStatus == "SUCCEEDED" }) && r.ctx.Err() == nil {
		t.Error("the application has not succeeded")
	}
}

// report judges the run, and prints its figures.
func (r *run) report(t *testing.T) {
	entries := r.entries(t)
	report := soak.Check(entries)
	t.Logf("after %v:\n%v", time.Since(r.began).Round(time.Second), report)
	for _, violation := range report.Violations {
		t.Error(violation)
	}
	if !t.Failed() {
		for _, gap := range report.Gaps(r.faultNames()) {
			t.Error("the run proves too little:", gap)
		}
	}
	if t.Failed() || testing.Verbose() {
		t.Logf("timeline:\n%s", timeline(entries))
	}
	if t.Failed() {
		t.Logf("-seed %d; the evidence is %s, and the AM's logs are %s/am-*.log", r.seed, r.journal.Name(), r.dir)
	}
}

// timeline lists the faults and the attempts.
func timeline(entries []soak.Entry) string {
	var b strings.Builder
	for _, e := range entries {
		at := e.Time.Local().Format("15:04:05.000") // as in the logs
		switch e.Event {
		case soak.Struck, soak.Mended:
			fmt.Fprintf(&b, "%s %s: %s, %s\n", at, e.Event, e.Fault, e.Note)
		case soak.Opened, soak.Drained, soak.Quit:
			fmt.Fprintf(&b, "%s attempt %d %s %s%s\n", at, e.Attempt, e.Event, e.Node, e.Note)
		}
	}
	return b.String()
}

func (r *run) entries(t *testing.T) []soak.Entry {
	entries, err := r.journal.Entries()
	must(t, err)
	return entries
}

// latest returns the last entry about an event, or the zero entry.
func (r *run) latest(t *testing.T, event soak.Event) soak.Entry {
	for _, e := range slices.Backward(r.entries(t)) {
		if e.Event == event {
			return e
		}
	}
	return soak.Entry{}
}

// await reports whether done came true in time, and while the run went on.
func (r *run) await(done func() bool) bool {
	for deadline := time.Now().Add(soak.Patience); !done(); {
		if time.Now().After(deadline) || !r.sleep(250*time.Millisecond) {
			return false
		}
	}
	return true
}

// sleep reports whether the run still goes on after d.
func (r *run) sleep(d time.Duration) bool {
	select {
	case <-r.ctx.Done():
	case <-time.After(d):
	}
	return r.ctx.Err() == nil
}
