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
	Wait          *waitReport         `json:"wait,omitempty"`
	Tries         tryList             `json:"tries"`
}

type exitReport struct {
	Try         int    `json:"try"`
	Outcome     state  `json:"outcome"`
	Reason      string `json:"reason"`
	Code        int    `json:"code"`
	Diagnostics string `json:"diagnostics,omitempty"`
	Summary     string `json:"summary,omitempty"`
}

type askReport struct {
	AgeSeconds float64 `json:"age_seconds"`
	Reason     string  `json:"reason"`
}

type waitReport struct {
	Since   time.Time `json:"since"`
	Reason  string    `json:"reason"`
	NextTry time.Time `json:"next_try,omitzero"`
}

// find returns the tasks on q's page, by state, and how many there are on all its pages.
func (l *ledger) find(q query) (listed []*entry, matches int) {
	for _, s := range states() {
		if l.counts[s] == 0 || q.State != "" && q.State != retrying && q.State != s {
			continue
		}
		for e := range l.tasks() {
			if e.state != s || q.State == retrying && !e.isRetrying() || !q.has(&e.try) {
				continue
			}
			if matches++; matches > q.Offset && len(listed) < q.Limit {
				listed = append(listed, e)
			}
		}
	}
	return listed, matches
}

func (l *ledger) longestPending() []*entry {
	oldest := shortlist[*entry]{size: waitCandidates, compare: func(a, b *entry) int { return cmp.Compare(a.since, b.since) }}
	for e := range l.tasks() {
		if e.state == pending {
			oldest.add(e)
		}
	}
	return oldest.best()
}

// longestWaits picks the tasks that have waited longest, those with an ask first.
func longestWaits(tasks []taskReport) []taskReport {
	tasks = slices.DeleteFunc(tasks, func(t taskReport) bool { return t.Wait == nil }) // since it was picked
	slices.SortStableFunc(tasks, func(a, b taskReport) int {
		return cmp.Or(trueFirst(a.Ask != nil, b.Ask != nil), a.Wait.Since.Compare(b.Wait.Since))
	})
	return tasks[:min(len(tasks), maxWaits)]
}

// describeTasks tells of waits only if the tasks are those of a live master.
func describeTasks(listings []listing, live bool) []taskReport {
	reports := make([]taskReport, len(listings))
	for i, l := range listings {
		s := l.task.Status()
		r := describeTask(l.task.Name(), s)
		if r.Tries = describeTries(l.tries, &r, s); live && s.State == master.Pending {
			r.Wait = describeWait(s, l.since)
		}
		reports[i] = r
	}
	return reports
}

func describeWait(s master.Status, since time.Time) *waitReport {
	w := &waitReport{Since: since, Reason: s.Delay.String(), NextTry: stamp(s.NextTry)}
	switch {
	case s.WaitReason != amrm.NotWaiting:
		w.Since, w.Reason = stamp(time.Now().Add(-s.Waiting)), s.WaitReason.String()
	case s.Unclaimed:
		w.Reason = "this attempt has not started the task"
	case s.Delay == master.NoDelay:
		w.Reason = "about to ask"
	}
	return w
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
	} else if s.Err != nil {
		r.Error = tail(s.Err.Error())
	}
	if s.WaitReason != amrm.NotWaiting {
		r.Ask = &askReport{s.Waiting.Round(time.Millisecond).Seconds(), s.WaitReason.String()}
	}
	return r
}

func describeExit(try int, exit records.Exit) *exitReport {
	return &exitReport{try, outcomeOf(exit), exit.Reason.String(), exit.Code, tail(exit.Diagnostics), exit.Summary()}
}

// tail keeps the end of a long text, which is where YARN puts that of stderr.
func tail(text string) string {
	if text = strings.TrimSpace(text); len(text) > maxText {
		text = "…" + strings.ToValidUTF8(text[len(text)-maxText:], "")
	}
	return text
}
