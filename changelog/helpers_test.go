package changelog

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	goleak.VerifyTestMain(m)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A place is a directory for a log, in memory or on disk.
type place struct {
	t      testing.TB
	dialer *rpc.Dialer
	disk   *storetest.Memory // nil for the local file system
	dir    string
}

func newPlace(t testing.TB, disk *storetest.Memory, dir string) *place {
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("user")})
	check(t, err)
	return &place{t, d, disk, dir}
}

func inMemory(t testing.TB) *place { return newPlace(t, storetest.NewMemory(), "/log") }

// onBoth runs a test on a new log under the rules of HDFS, and on one in a local directory.
func onBoth(t *testing.T, test func(*testing.T, *place)) {
	t.Run("memory", func(t *testing.T) { test(t, inMemory(t).create()) })
	t.Run("local", func(t *testing.T) { test(t, newPlace(t, nil, t.TempDir()).create()) })
}

// files returns the place's file system, with every operation going through hook.
func (p *place) files(hook storetest.Hook) *dfs.FS {
	files, err := dfs.New(storetest.Dialer(p.dialer, p.disk, hook))
	check(p.t, err)
	return files
}

func (p *place) create() *place {
	p.t.Helper()
	check(p.t, Create(p.t.Context(), p.files(nil), p.dir))
	return p
}

// tryOpen opens the log with segments so small that they soon fill.
func (p *place) tryOpen(attempt int, hook storetest.Hook) (*Log, error) {
	return open(p.t.Context(), p.files(hook), p.dir, Options{Attempt: attempt}, 200)
}

func (p *place) open(attempt int, hook storetest.Hook) *Log {
	p.t.Helper()
	l, err := p.tryOpen(attempt, hook)
	check(p.t, err)
	p.t.Cleanup(func() { _ = l.Close() })
	return l
}

func containerID(n int) records.ContainerID {
	app := records.ApplicationID{ClusterTimestamp: 1700000000000, ID: 7}
	return records.ContainerID{Attempt: records.AttemptID{Application: app, Number: 1}, ID: 3<<40 | int64(n)}
}

func container(n int, task string) Container {
	return Container{
		ID:          containerID(n),
		Node:        records.NodeID{Host: fmt.Sprint("node", n), Port: 8041},
		HTTPAddress: fmt.Sprint("node", n, ":8042"),
		Resource:    records.Resource{MemoryMB: 1024, VCores: 2, Custom: map[string]int64{records.GPU: 1}},
		Time:        time.Unix(1700000000, int64(n)),
		Task:        task,
		Version:     "v1",
		Try:         n,
		Spread:      "replicas",
		Grace:       time.Second,
	}
}

// history returns commits that use every kind of record and every field. Each changes the state.
func history() [][]Record {
	failure := records.Exit{Reason: records.ExitPreempted, Code: -102, Diagnostics: "not UTF-8: \xff"}
	limited := container(1, "a")
	limited.RunLimit, limited.Began, limited.Failure = time.Hour, time.Unix(1700000001, 0), &records.Exit{Reason: records.ExitOverTime, Diagnostics: "late"}
	limited.Result = "not UTF-8: \xff"
	counts := Retries{Failures: 1, Interruptions: 2, BackoffFrom: 1, Since: time.Unix(1700000002, 0)}
	return [][]Record{
		{ContainerAdded{limited}, ContainerAdded{container(2, "b")}, ContainerAdded{container(3, "")}},
		{ContainerRemoved{containerID(1), failure, time.Unix(1700000009, 0)}, TaskRetried{"a", counts}},
		{StopRequested{"a"}, TaskEnded{"a", "v1", Stopped, "on request"}},
		{GroupChanged{Group{"g", "v2", []string{"b", "c"}, Retries{Failures: 3, Interruptions: 4}}}, GroupChanged{Group{Name: "h"}}},
		{Put{"k", []byte("one")}, Put{"gone", nil}, Put{"", []byte{0}}},
		{ContainerAdded{container(4, "c")}, TaskForgotten{"b"}},
		{ContainerRemoved{containerID(4), failure, time.Unix(1700000010, 0)}, TaskRetried{"c", Retries{Failures: 5, Interruptions: 6}}},
		{StopRequested{"c"}, TaskEnded{"d", "v3", Refused, "too big"}},
		{GroupForgotten{"h"}, GroupChanged{Group{"i", "v4", []string{"d"}, Retries{Failures: 7, Interruptions: 8}}}},
		{Put{"k", []byte("two")}, Delete{"gone"}},
	}
}

// ledgerAfter applies commits directly, with no encoding.
func ledgerAfter(commits [][]Record) *ledger {
	l := newLedger()
	for _, changes := range commits {
		l.apply(changes)
	}
	return l
}

func stateAfter(commits [][]Record) State { return ledgerAfter(commits).state() }

func diff(want, got State) string { return cmp.Diff(want, got, cmpopts.EquateEmpty()) }

func wantState(t testing.TB, got, want State) {
	t.Helper()
	if d := diff(want, got); d != "" {
		t.Fatalf("state (-want +got):\n%s", d)
	}
}
