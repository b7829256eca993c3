package changelog

import (
	"fmt"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/yarnam/yarnam/records"
)

// A field that is added to Container or Task fails this until the ledger keeps it.
func TestLedgerKeepsEveryField(t *testing.T) {
	c := container(1, "a")
	c.RunLimit, c.Began, c.Failure = time.Hour, time.Unix(7, 8), &records.Exit{Code: 1}
	c.Result = "result"
	want := Task{
		Name: "a", Version: "v2", Retries: Retries{Failures: 1}, Last: c, Exit: records.Exit{Code: 2}, Exited: time.Unix(9, 10),
		StopRequested: true, Outcome: Failed, Cause: "cause",
	}
	for _, value := range []any{c, c.Resource, want} {
		for field, v := range reflect.ValueOf(value).Fields() {
			if v.IsZero() {
				t.Errorf("the test does not set %T.%s", value, field.Name)
			}
		}
	}
	l := newLedger()
	l.restore(want)
	wantState(t, l.state(), State{Tasks: map[string]Task{"a": want}})
}

func TestRunningTasksTakeLittleMemory(t *testing.T) {
	const count, perCommit = 100_000, 5000
	liveHeap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	p := newPlace(t, nil, t.TempDir()).create()
	l, err := Open(t.Context(), p.files(nil), p.dir, Options{})
	check(t, err)
	defer l.Close()
	before := liveHeap()
	for first := 0; first < count; first += perCommit {
		var changes []Record
		for i := first; i < first+perCommit; i++ {
			c := container(i%500, fmt.Sprint("task-", i))
			c.ID, c.Try, c.Resource.Custom = containerID(i), 1, nil
			changes = append(changes, ContainerAdded{c})
		}
		check(t, l.Commit(t.Context(), changes...))
	}
	each := (liveHeap() - before) / count
	if t.Logf("%d bytes for each task", each); each > 330 {
		t.Error("want at most 330")
	}
}
