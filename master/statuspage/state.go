package statuspage

import (
	"errors"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// A state is where a task or a try stands. Its values are part of the JSON.
type state string

const (
	pending     state = "pending"   // only of a task
	launching   state = "launching" // only of a task
	running     state = "running"
	succeeded   state = "succeeded"
	failed      state = "failed"
	stopped     state = "stopped"
	interrupted state = "interrupted" // only of a try
	retrying    state = "retrying"    // only of a query: see isRetrying
)

// states returns those of a task, in the order in which tasks are listed.
func states() []state { return []state{failed, running, launching, pending, stopped, succeeded} }

// filters returns the states that a query may name.
func filters() []state { return append(states(), retrying) }

// isRetrying reports whether a task has failed and has not ended.
func isRetrying(s state, failures int) bool {
	return failures > 0 && (s == pending || s == launching || s == running)
}

func stateOf(s master.Status) state {
	switch {
	case s.State == master.Pending:
		return pending
	case s.State == master.Launching:
		return launching
	case s.State == master.Running:
		return running
	case s.Err == nil:
		return succeeded
	case errors.Is(s.Err, master.ErrStopped):
		return stopped
	}
	return failed
}

// outcomeOf returns the state of a try that has ended.
func outcomeOf(exit records.Exit) state {
	switch {
	case exit.Success():
		return succeeded
	case exit.Blame() == records.BlameTask:
		return failed
	case exit.Blame() == records.BlameCluster:
		return interrupted
	}
	return stopped
}

// IsTrouble reports whether a try in state s should be highlighted.
func (s state) IsTrouble() bool { return s == failed || s == interrupted }

// betweenTries reports whether a task's latest try, if it has had one, is over.
func betweenTries(s master.Status) bool { return s.State == master.Pending || s.State == master.Ended }
