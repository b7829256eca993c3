package statuspage

import (
	"cmp"
	"slices"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// A report has about listedTries tries in all, and up to fewestTries for each task however many those are.
const listedTries, fewestTries = 1000, 10

type tryList struct {
	Total int         `json:"total"`
	Items []listedTry `json:"items"`
}

type listedTry struct {
	Try         int                 `json:"try"`
	State       state               `json:"state"`
	Node        records.NodeID      `json:"node"`
	Container   records.ContainerID `json:"container,omitzero"`
	LogURL      string              `json:"log_url,omitempty"`
	Started     time.Time           `json:"started"`
	Exited      time.Time           `json:"exited,omitzero"`
	Reason      string              `json:"reason,omitempty"`
	Code        int                 `json:"code,omitempty"`
	Summary     string              `json:"summary,omitempty"`
	Diagnostics string              `json:"diagnostics,omitempty"`
}

// A listing is what the ledger knows of a task that a report names. It can be read without the page's lock.
type listing struct {
	task  task
	since time.Time
	tries []try // oldest first
}

// list returns the listing of each entry.
func (l *ledger) list(entries []*entry) []listing {
	listings, index := make([]listing, len(entries)), make(map[*entry]*listing, len(entries))
	for i, e := range entries {
		listings[i], index[e] = listing{task: e.task, since: e.since.time()}, &listings[i]
		if e.try.number > 0 {
			listings[i].tries = []try{e.try}
		}
	}
	for _, past := range [][]pastTry{l.pastGood.tries, l.pastBad.tries} {
		for i := range past {
			if owner := index[past[i].owner]; owner != nil {
				owner.tries = append(owner.tries, past[i].try)
			}
		}
	}
	most := max(listedTries/max(len(entries), 1), fewestTries)
	for i := range listings {
		tries := listings[i].tries
		slices.SortFunc(tries, func(a, b try) int { return cmp.Compare(a.number, b.number) })
		listings[i].tries = tries[max(len(tries)-most, 0):]
	}
	return listings
}

// describeTries takes the latest try from the task's report, which may be ahead of the ledger.
func describeTries(known []try, r *taskReport, s master.Status) tryList {
	list := tryList{Total: r.Try, Items: []listedTry{}}
	for _, t := range known {
		if t.number >= r.Try || t.state == running {
			continue
		}
		item := listedTry{Try: t.number, State: t.state, Node: t.node, LogURL: t.logURL, Started: t.started.time(), Exited: t.ends.time(), Reason: t.reason.String()}
		if f := t.fault; f != nil {
			item.Container, item.Code, item.Summary, item.Diagnostics = f.container, f.code, f.summary, tail(f.diagnostics)
		}
		list.Items = append(list.Items, item)
	}
	if r.Try == 0 {
		return list
	}
	latest := listedTry{Try: r.Try, State: stateOf(s), Node: r.Node, Container: r.Container, LogURL: r.LogURL, Started: r.Started, Exited: r.Exited}
	if e := r.Exit; e != nil && e.Try == r.Try {
		latest.State, latest.Reason, latest.Code, latest.Summary, latest.Diagnostics = e.Outcome, e.Reason, e.Code, e.Summary, e.Diagnostics
	}
	list.Items = append(list.Items, latest)
	return list
}
