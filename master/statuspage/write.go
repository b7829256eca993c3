package statuspage

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// savedTasks bounds the tasks that [Write] lists.
const savedTasks = 10_000

// Write writes the page of a running or ended application as one HTML file, which has no script, link or form
// and loads nothing. Its arguments come from [rm.Application.Report] and [rm.Application.History].
//
// The page has the verdict, the timeline, and up to 10,000 tasks with their tries, failed ones first. It lacks what
// only a running master knows: tasks that have had no try yet, why tasks wait, exclusions and summaries.
func Write(w io.Writer, application rm.Report, history changelog.History) error {
	now := time.Now()
	if application.State.Ended() {
		now = cmp.Or(application.FinishTime, lastLogged(history), now)
	}
	l := newLedger(application.ID, cmp.Or(application.LaunchTime, application.SubmitTime, now))
	l.pastGood.size, l.pastBad.size, l.lostToHistory = math.MaxInt, math.MaxInt, history.Dropped
	over := 0
	for _, t := range history.Tasks {
		for _, earlier := range t.Tries[:max(len(t.Tries)-1, 0)] {
			l.remembered[t.Name] = append(l.remembered[t.Name], statusOf(earlier))
		}
		logged := &loggedTask{t.Name, lastStatus(t, application.State.Ended(), now)}
		l.taskChanged(logged, logged.status, now)
		if t.Outcome != changelog.Unfinished {
			over++
		}
	}

	q := query{Limit: savedTasks}
	r := &report{Application: application.ID, Attempt: application.Attempt, Progress: application.Progress}
	if application.State.Ended() && len(history.Tasks) > 0 { // YARN then says 100%, however it ended
		r.Progress = float64(over) / float64(len(history.Tasks))
	}
	listed, _ := l.report(r, q, millisOf(now))
	r.Timeline.Restarts = l.restartsBefore(application.Attempt + 1)
	r.Tasks.Items = describeTasks(listed, false)

	var page bytes.Buffer
	if err := newRenderer().render(&page, view{report: r, Query: q, Saved: &saved{application}}); err != nil {
		return fmt.Errorf("statuspage: draw the page of %v: %w", application.ID, err)
	}
	if _, err := page.WriteTo(w); err != nil {
		return fmt.Errorf("statuspage: write the page of %v: %w", application.ID, err)
	}
	return nil
}

// lastLogged returns the latest time of any try. It stands for the end of an application that the ResourceManager has forgotten.
func lastLogged(history changelog.History) (last time.Time) {
	for _, t := range history.Tasks {
		for _, try := range t.Tries {
			if at := cmp.Or(try.Exited, try.Time); at.After(last) {
				last = at
			}
		}
	}
	return last
}

// A loggedTask is a task of which only the history is known.
type loggedTask struct {
	name   string
	status master.Status
}

func (t *loggedTask) Name() string          { return t.name }
func (t *loggedTask) Status() master.Status { return t.status }

// lastStatus returns where a task stands. If the application has ended, it did so at now.
func lastStatus(t changelog.TaskHistory, ended bool, now time.Time) (s master.Status) {
	if len(t.Tries) > 0 {
		s = statusOf(t.Tries[len(t.Tries)-1])
	}
	s.Failures, s.Interruptions = t.Retries.Failures, t.Retries.Interruptions
	live := s.Try > 0 && s.Exited.IsZero()
	if t.Outcome == changelog.Unfinished && !ended {
		if live {
			s.State = master.Running
		}
		return s
	}
	if s.State = master.Ended; live {
		s.Exit, s.Exited = records.Exit{Reason: records.ExitKilled}, now
	}
	switch t.Outcome {
	case changelog.Succeeded:
	case changelog.Unfinished:
		s.Err = fmt.Errorf("%w by the end of the application", master.ErrStopped)
	case changelog.Stopped:
		s.Err = master.ErrStopped
	default:
		s.Err = fmt.Errorf("task %s %v", t.Name, t.Outcome)
	}
	if s.Err != nil && t.Cause != "" {
		s.Err = fmt.Errorf("%w: %s", s.Err, t.Cause)
	}
	return s
}

// saved is what a page in a file says of its application.
type saved struct{ rm.Report }

// Verdict returns the application's state, as YARN shows it.
func (s *saved) Verdict() string {
	if s.State == rm.Finished {
		return s.FinalStatus.String()
	}
	return s.State.String()
}

// Tone returns the state whose colour the verdict has.
func (s *saved) Tone() state {
	switch {
	case !s.State.Ended():
		return running
	case s.Err() == nil:
		return succeeded
	case s.FinalStatus == records.FinalKilled:
		return stopped
	}
	return failed
}
