package changelog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/yarnam/yarnam/records"
)

// tried returns the records of one try of a task, which ends with an exit code.
func tried(n int, task string, try, code int) []Record {
	c := container(n, task)
	c.Try, c.Time, c.Result = try, time.Unix(int64(n), 0), "a secret result"
	return []Record{ContainerAdded{c}, ContainerAdded{c}, ContainerRemoved{c.ID, records.NewExit(code, strings.Repeat("x", code)), time.Unix(int64(n), 1)}}
}

func outline(h History) (lines []string) {
	for _, t := range h.Tasks {
		line := fmt.Sprint(t.Name, " ", t.Outcome)
		if t.Forgotten {
			line += " forgotten"
		}
		for _, try := range t.Tries {
			line += fmt.Sprintf(" #%d:%d/%d%s", try.Try, try.ID.ID-containerID(0).ID, len(try.Exit.Diagnostics), try.Result)
		}
		lines = append(lines, line)
	}
	return lines
}

func storyOfTries() [][]Record {
	return [][]Record{
		tried(1, "a", 1, 0), {TaskEnded{Name: "a", Outcome: Succeeded}, TaskForgotten{"a"}},
		tried(2, "a", 1, 5000), tried(3, "a", 2, 1), {TaskEnded{Name: "a", Outcome: Failed}, TaskForgotten{"a"}, TaskForgotten{"a"}},
		tried(4, "a", 1, 2), tried(5, "a", 2, 5000),
		{TaskEnded{Name: "b", Outcome: Refused}, Put{"key", []byte("a secret value")}},
	}
}

func TestHistoryIsTheSameHoweverItIsRead(t *testing.T) {
	want := []string{"a succeeded forgotten #1:1/0", "a failed forgotten #1:2/2048 #2:3/1", "a unfinished #1:4/2 #2:5/5000", "b refused"}
	files, dir := newPlace(t, nil, "").files(nil), t.TempDir()
	log, saved := filepath.Join(dir, "log"), filepath.Join(dir, "saved")
	check(t, Create(t.Context(), files, log))
	l, err := Open(t.Context(), files, log, Options{History: true})
	check(t, err)
	defer l.Close()
	for _, changes := range storyOfTries() {
		check(t, l.Commit(t.Context(), changes...))
	}
	whole := l.History()
	if diff := cmp.Diff(want, outline(whole)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	same := func(how, name string) {
		got, err := ReadHistory(t.Context(), files, name)
		if diff := cmp.Diff(whole, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", how, err, diff)
		}
	}
	same("from commits", log)
	check(t, l.Commit(t.Context())) // the reader has fenced nobody

	next, err := Open(t.Context(), files, log, Options{History: true})
	check(t, err)
	check(t, next.Close())
	same("from a snapshot", log)

	check(t, next.SaveHistory(t.Context(), files, saved))
	same("from a file", saved)
	data, err := os.ReadFile(saved)
	if check(t, err); strings.Contains(string(data), "secret") {
		t.Error("the file has a value or a result")
	}
	check(t, os.Truncate(saved, int64(len(data)-1)))
	for name, want := range map[string]error{saved: ErrCorrupt, filepath.Join(dir, "absent"): ErrNotFound} {
		if _, err := ReadHistory(t.Context(), files, name); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestForgottenSuccessesDoNotCrowdOutFailures(t *testing.T) {
	const tasks = 40_000
	l := ledgerAfter([][]Record{tried(1, "flaky", 1, 1), tried(2, "flaky", 2, 0)})
	for i := range tasks {
		name := fmt.Sprint("short-", i)
		l.apply(append(tried(3+i, name, 1, 0), TaskEnded{Name: name, Outcome: Succeeded}, TaskForgotten{name}))
	}
	h := l.history()
	flaky, _ := h.Task("flaky")
	_, hasLatest := h.Task(fmt.Sprint("short-", tasks-1))
	if len(flaky.Tries) != 2 || !hasLatest || len(h.Tasks)+h.Dropped != tasks+1 || len(h.Tasks) > maxPastSize/perPastTask {
		t.Errorf("%d tasks are kept and %d dropped, and the flaky one has %d tries", len(h.Tasks), h.Dropped, len(flaky.Tries))
	}
}

func TestARefusedCommitLeavesNoHistory(t *testing.T) {
	l := ledgerAfter([][]Record{tried(1, "a", 1, 1)})
	c, err := encodeCommit(append(tried(2, "a", 2, 0), Put{"key", make([]byte, 1<<16)}))
	check(t, err)
	if admitted := l.admit([]*commit{c}, l.size); len(admitted) > 0 || len(l.history().Tasks[0].Tries) != 1 {
		t.Errorf("%d commits were admitted, and the history is %v", len(admitted), outline(l.history()))
	}
}

func TestForgottenTasksCanLeaveTheHistory(t *testing.T) {
	want := []string{"a unfinished #1:4/2 #2:5/5000", "b refused"}
	for _, fromTheStart := range []bool{true, false} {
		files, log := newPlace(t, nil, "").files(nil), t.TempDir()+"/log"
		check(t, Create(t.Context(), files, log))
		l, err := Open(t.Context(), files, log, Options{History: true, NoForgotten: fromTheStart})
		check(t, err)
		for _, changes := range storyOfTries() {
			check(t, l.Commit(t.Context(), changes...))
		}
		if !fromTheStart {
			check(t, l.Close())
			l, err = Open(t.Context(), files, log, Options{History: true, NoForgotten: true})
			check(t, err)
		}
		check(t, l.Close())
		h, past := l.History(), l.ledger.past
		if diff := cmp.Diff(want, outline(h)); diff != "" || h.Dropped != 3 || len(past.troubled.items) != 1 || past.troubled.size != past.troubled.items[0].size() {
			t.Errorf("from the start %v: %d dropped, %d kept in %d bytes (-want +got):\n%s", fromTheStart, h.Dropped, len(past.troubled.items), past.troubled.size, diff)
		}
	}
}
