package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/rm"
)

// A listed is an application in the JSON form of "list".
type listed struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	User        string    `json:"user"`
	Queue       string    `json:"queue"`
	Tags        []string  `json:"tags,omitempty"`
	State       string    `json:"state"`
	FinalStatus string    `json:"finalStatus,omitempty"`
	Progress    float64   `json:"progress"`
	Attempt     int       `json:"attempt"`
	Submitted   time.Time `json:"submitted,omitzero"`
	Finished    time.Time `json:"finished,omitzero"`
	TrackingURL string    `json:"trackingURL,omitempty"`
	Diagnostics string    `json:"diagnostics,omitempty"`
}

func list(flags *flag.FlagSet) action {
	var filter rm.Filter
	all := flags.Bool("all", false, "list ended applications too")
	asJSON := flags.Bool("json", false, "print JSON")
	flags.Func("user", "list those of other `users` than you; * is everybody", into(&filter.Users))
	flags.Func("queue", "list only those in or below one of these `queues`", into(&filter.Queues))
	flags.Func("type", "list only those of one of these `types`", into(&filter.Types))
	flags.Func("tag", "list only those with one of these `tags`", into(&filter.Tags))
	flags.StringVar(&filter.Name, "name", "", "list only those with this `name`")
	flags.Func("state", "list those in one of these `states`, such as accepted,killed", func(names string) error {
		states, err := parseStates(names)
		filter.States = append(filter.States, states...)
		return err
	})
	return func(ctx context.Context, s *session) error {
		if len(filter.Users) == 0 {
			filter.Users = []string{s.user}
		} else if slices.Contains(filter.Users, "*") {
			filter.Users = nil
		}
		if len(filter.States) == 0 && !*all {
			filter.States = []rm.State{rm.Submitted, rm.Accepted, rm.Running}
		}
		reports, err := s.client.Applications(ctx, filter)
		if err != nil {
			return err
		}
		rows := make([]listed, len(reports))
		for i, r := range reports {
			rows[i] = describeApplication(r)
		}
		if *asJSON {
			return printJSON(s.out, rows)
		}
		t := newTable(s.out, "ID", "STATE", "VERDICT", "USER", "QUEUE", "SUBMITTED", "TIME", "NAME")
		for _, r := range rows {
			t.row(r.ID, r.State, r.FinalStatus, r.User, r.Queue, clock(r.Submitted), elapsed(r.Submitted, r.Finished, r.FinalStatus == ""), r.Name)
		}
		return t.Flush()
	}
}

func describeApplication(r rm.Report) listed {
	l := listed{
		ID: r.ID.String(), Name: r.Name, Type: r.Type, User: r.User, Queue: r.Queue, Tags: r.Tags,
		State: r.State.String(), Progress: r.Progress, Attempt: r.Attempt,
		Submitted: r.SubmitTime, Finished: r.FinishTime, TrackingURL: r.TrackingURL, Diagnostics: r.Diagnostics,
	}
	if r.State.Ended() {
		l.FinalStatus = r.FinalStatus.String()
	}
	return l
}

// into returns the parser of a flag that may be repeated, or have several values between commas.
func into(values *[]string) func(string) error {
	return func(text string) error {
		for value := range strings.SplitSeq(text, ",") {
			if value = strings.TrimSpace(value); value == "" {
				return errors.New("a value is empty")
			}
			*values = append(*values, value)
		}
		return nil
	}
}

func parseStates(names string) (states []rm.State, _ error) {
	known := []rm.State{rm.Submitted, rm.Accepted, rm.Running, rm.Finished, rm.Failed, rm.Killed}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(known, func(s rm.State) bool { return strings.EqualFold(s.String(), strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("the states are %v", known)
		}
		states = append(states, known[i])
	}
	return states, nil
}
