package changelog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// A History is what a log remembers of tasks and their tries.
//
// It has every task of the [State], with its latest try. With [Options.History] it also has earlier tries and forgotten tasks:
// the latest 8 MiB of them, which is some 25,000 if their texts are short. Half of that is for the forgotten tasks that
// succeeded at once, so that many of those do not crowd out the failures.
type History struct {
	// Tasks are in the order of their names. Those that were forgotten come before a later one of their name.
	Tasks []TaskHistory
	// Dropped is how many earlier tries and forgotten tasks it has lost to its limit.
	Dropped int
}

// A TaskHistory is a task with its tries.
type TaskHistory struct {
	Name    string
	Version string
	Retries Retries
	// Outcome is [Unfinished] also for a task that the application's end cut short.
	Outcome   Outcome
	Cause     string
	Forgotten bool
	// Tries are those that had a container, oldest first.
	Tries []Try
}

// A Try is one run of a task. It has no Result. Unless it is the latest of a task that is not forgotten,
// only the end of long diagnostics is kept.
type Try struct {
	Container
	// Exit and Exited are zero if no end was logged: it still runs, or the application ended first.
	Exit   records.Exit
	Exited time.Time
}

// Task returns the latest task of that name, and whether there is one.
func (h History) Task(name string) (TaskHistory, bool) {
	for _, t := range slices.Backward(h.Tasks) {
		if t.Name == name {
			return t, true
		}
	}
	return TaskHistory{}, false
}

// History returns a copy of what has been committed. Its cost grows with the number of tasks.
func (l *Log) History() History {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ledger.history()
}

func (l *ledger) history() History {
	h := History{Dropped: l.past.dropped}
	earlier := map[string][]Try{} // the tries of tasks whose last record is still to come
	add := func(name string, e *entry, forgotten bool) {
		t := e.task(name)
		h.Tasks = append(h.Tasks, TaskHistory{t.Name, t.Version, t.Retries, t.Outcome, t.Cause, forgotten, appendTry(earlier[name], t)})
		delete(earlier, name)
	}
	for _, p := range l.past.troubled.items {
		if p.forgotten {
			add(p.name, &p.entry, true)
		} else {
			earlier[p.name] = appendTry(earlier[p.name], p.entry.task(p.name))
		}
	}
	for name, e := range l.tasks {
		add(name, e, false)
	}
	clear(earlier)
	for _, p := range l.past.untroubled.items {
		add(p.name, &p.entry, true)
	}
	slices.SortStableFunc(h.Tasks, func(a, b TaskHistory) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.rank(), b.rank()))
	})
	return h
}

func appendTry(tries []Try, t Task) []Try {
	if t.Last.ID == (records.ContainerID{}) {
		return tries
	}
	t.Last.Result = ""
	return append(tries, Try{t.Last, t.Exit, t.Exited})
}

// rank orders the tasks of one name.
func (t TaskHistory) rank() int64 {
	switch {
	case !t.Forgotten:
		return math.MaxInt64
	case len(t.Tries) == 0:
		return 0
	}
	return encodeTime(t.Tries[0].Time)
}
