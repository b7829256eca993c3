package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// The states of a task or a try that has no logged end.
const running, pending, cutShort = "running", "pending", "cut short"

// A task is one in the JSON form of "tasks".
type task struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	Cause     string `json:"cause,omitempty"`
	Forgotten bool   `json:"forgotten,omitempty"`
	Tries     []try  `json:"tries"`
}

type try struct {
	Try         int       `json:"try"`
	State       string    `json:"state"`
	Container   string    `json:"container"`
	Node        string    `json:"node"`
	Started     time.Time `json:"started,omitzero"`
	Ended       time.Time `json:"ended,omitzero"`
	ExitCode    *int      `json:"exitCode,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	Diagnostics string    `json:"diagnostics,omitempty"`
}

func tasks(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print JSON")
	return func(ctx context.Context, s *session) error {
		report, history, err := s.past(ctx)
		if err != nil {
			return err
		}
		if history.Dropped > 0 {
			fmt.Fprintf(s.log, "the history has dropped its %d oldest tries and forgotten tasks\n", history.Dropped)
		}
		all := make([]task, len(history.Tasks))
		for i, t := range history.Tasks {
			all[i] = describeTask(t, report.State.Ended())
		}
		if *asJSON {
			return printJSON(s.out, all)
		}
		table := newTable(s.out, "TASK", "STATE", "TRY", "EXIT", "STARTED", "TIME", "NODE", "CONTAINER", "REASON")
		for _, t := range all {
			t.print(table)
		}
		return table.Flush()
	}
}

// past returns an application's report and history. The history can outlast the ResourceManager's memory of it.
func (s *session) past(ctx context.Context) (rm.Report, changelog.History, error) {
	report, reportErr := s.application().Report(ctx)
	if errors.Is(reportErr, rpc.ErrApplicationNotFound) {
		report = rm.Report{ID: s.id, State: rm.Finished, Diagnostics: "The ResourceManager has forgotten the application."}
	} else if reportErr != nil {
		return report, changelog.History{}, reportErr
	}
	history, err := s.application().History(ctx)
	if errors.Is(err, fs.ErrNotExist) && report.User != "" && report.User != s.user {
		err = fmt.Errorf("%s is %s's, and only its user can read its history", s.id, report.User)
	} else if err != nil {
		err = errors.Join(reportErr, err)
	}
	return report, history, err
}

func describeTask(h changelog.TaskHistory, ended bool) task {
	t := task{Name: h.Name, State: h.Outcome.String(), Cause: h.Cause, Forgotten: h.Forgotten, Tries: []try{}}
	unfinished := pending
	for i, past := range h.Tries {
		one := try{Try: past.Try, Container: past.ID.String(), Node: past.Node.String(), Started: past.Time, Ended: past.Exited}
		switch {
		case !past.Exited.IsZero():
			one.State, one.ExitCode = past.Exit.Reason.String(), &past.Exit.Code
			one.Reason, one.Diagnostics = past.Exit.Summary(), past.Exit.Diagnostics
		case ended || i < len(h.Tries)-1:
			one.State = cutShort
		default:
			one.State, unfinished = running, running
		}
		t.Tries = append(t.Tries, one)
	}
	if h.Outcome == changelog.Unfinished {
		if t.State = unfinished; ended {
			t.State = cutShort
		}
	}
	return t
}

// print gives each try a row.
func (t task) print(table table) {
	if len(t.Tries) == 0 {
		table.row(t.Name, t.State, "", "", "", "", "", "", t.Cause)
	}
	for i, try := range t.Tries {
		exit, reason := try.State, try.Reason
		if try.ExitCode != nil && *try.ExitCode != 0 {
			exit += fmt.Sprintf(" (%d)", *try.ExitCode)
		}
		if i == len(t.Tries)-1 {
			reason = cmp.Or(reason, t.Cause)
		}
		table.row(t.Name, t.State, strconv.Itoa(try.Try), exit, clock(try.Started), elapsed(try.Started, try.Ended, try.State == running),
			try.Node, try.Container, reason)
	}
}
