package statuspage

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

const (
	// maxWaits pending tasks are named, of the waitCandidates that have been so the longest.
	maxWaits, waitCandidates = 10, 100
	// maxText bounds diagnostics and causes, in bytes.
	maxText = 2000
)

type taskList struct {
	Total int          `json:"total"`
	Items []taskReport `json:"items"`
}

type taskReport struct {
	Name          string              `json:"name"`
	State         state               `json:"state"`
	Unclaimed     bool                `json:"unclaimed,omitempty"`
	Try           int                 `json:"try"`
	Failures      int                 `json:"failures"`
	Interruptions int                 `json:"interruptions"`
	Node          records.NodeID      `json:"node,omitzero"`
	Container     records.ContainerID `json:"container,omitzero"`
	LogURL        string              `json:"log_url,omitempty"`
	Started       time.Time           `json:"started,omitzero"`
	Exited        time.Time           `json:"exited,omitzero"`
	Exit          *exitReport         `json:"exit,omitempty"`
	Error         string              `json:"error,omitempty"`
	Ask           *askReport          `json:"ask,omitempty"`
}

type exitReport struct {
	Try         int    `json:"try"`
	Outcome     state  `json:"outcome"`
	Reason      string `json:"reason"`
	Code        int    `json:"code"`
	Diagnostics string `json:"diagnostics,omitempty"`
}

type askReport struct {
	AgeSeconds float64 `json:"age_seconds"`
	Reason     string  `json:"reason"`
}

// find returns the tasks on q's page, by state, and how many there are on all its pages.
func (l *ledger) find(q query) (listed []task, matches int) {
	for _, s := range states() {
		if l.counts[s] == 0 || q.State != "" && q.State != s {
			continue
		}
		for e := range l.tasks() {
			if e.state != s || !q.has(&e.try) {
				continue
			}
			if matches++; matches > q.Offset && len(listed) < q.Limit {
				listed = append(listed, e.task)
			}
		}
	}
	return listed, matches
}

func (l *ledger) longestPending() (tasks []task) {
	oldest := shortlist[*entry]{size: waitCandidates, compare: func(a, b *entry) int { return a.since.Compare(b.since) }}
	for e := range l.tasks() {
		if e.state == pending {
			oldest.add(e)
		}
	}
	for _, e := range oldest.best() {
		tasks = append(tasks, e.task)
	}
	return tasks
}

// longestWaits picks the tasks with the oldest asks, and then those without one.
func longestWaits(tasks []taskReport) []taskReport {
	age := func(t taskReport) float64 {
		if t.Ask == nil {
			return -1
		}
		return t.Ask.AgeSeconds
	}
	tasks = slices.DeleteFunc(tasks, func(t taskReport) bool { return t.State != pending }) // since it was picked
	slices.SortStableFunc(tasks, func(a, b taskReport) int { return cmp.Compare(age(b), age(a)) })
	return tasks[:min(len(tasks), maxWaits)]
}

func describeTasks(tasks []task) []taskReport {
	reports := make([]taskReport, len(tasks))
	for i, t := range tasks {
		reports[i] = describeTask(t.Name(), t.Status())
	}
	return reports
}

// describeTask copies field by field, so that nothing shows by accident.
func describeTask(name string, s master.Status) taskReport {
	r := taskReport{
		Name: name, State: stateOf(s), Unclaimed: s.Unclaimed, Try: s.Try, Failures: s.Failures, Interruptions: s.Interruptions,
		Node: s.Container.Node, Container: s.Container.ID, LogURL: s.LogURL, Started: stamp(s.Started),
	}
	switch {
	case s.Exited.IsZero():
	case betweenTries(s) || s.Exited.After(s.Started): // the latter is a member that waits for its group
		r.Exit, r.Exited = describeExit(s.Try, s.Exit), stamp(s.Exited)
	default:
		r.Exit = describeExit(s.Try-1, s.Exit)
	}
	if err, ok := errors.AsType[*master.TaskError](s.Err); ok {
		brief := *err
		brief.Exit.Diagnostics, brief.LogURL = "", "" // they have fields of their own
		r.Error = tail(brief.Error())
	}
	if s.WaitReason != amrm.NotWaiting {
		r.Ask = &askReport{s.Waiting.Round(time.Millisecond).Seconds(), s.WaitReason.String()}
	}
	return r
}

func describeExit(try int, exit records.Exit) *exitReport {
	return &exitReport{try, outcomeOf(exit), exit.Reason.String(), exit.Code, tail(exit.Diagnostics)}
}

// tail keeps the end of a long text, which is where YARN puts that of stderr.
func tail(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxText {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxText:], "")
	}
	return text
}
