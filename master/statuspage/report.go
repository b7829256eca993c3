package statuspage

import (
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// maxExcluded bounds the excluded places that a report names.
const maxExcluded = 100

// A report is all that the page shows. Its JSON is public: names are only ever added.
type report struct {
	Application records.ApplicationID `json:"application"`
	Attempt     int                   `json:"attempt"`
	Opened      time.Time             `json:"opened"`
	Time        time.Time             `json:"time"`
	Progress    float64               `json:"progress"`
	Counts      map[state]int         `json:"counts"`
	Forgotten   int                   `json:"forgotten"`
	Tasks       taskList              `json:"tasks"`
	Pending     taskList              `json:"pending"`
	Excluded    exclusionList         `json:"excluded"`
	LostNodes   []loss                `json:"lost_nodes"`
	Recovery    recoveryReport        `json:"recovery"`
	Timeline    timeline              `json:"timeline"`
	Summaries   []summaryReport       `json:"summaries"`
}

type exclusionList struct {
	Total int         `json:"total"`
	Items []exclusion `json:"items"`
}

type exclusion struct {
	Place string    `json:"place"`
	Cause string    `json:"cause,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// report asks the master only about the few tasks that it lists.
func (p *page) report(q query) *report {
	attempt := p.source.Attempt()
	r := &report{
		Application: attempt.Application, Attempt: attempt.Number,
		Progress: p.source.Progress(), Counts: map[state]int{}, Excluded: p.excluded(),
		Summaries: describeSummaries(p.source.Summaries()),
	}

	p.mu.Lock()
	l, now := p.ledger, millisOf(time.Now())
	r.Opened, r.Time, r.Forgotten = stamp(l.opened), now.time(), l.forgotten
	for _, s := range states() {
		r.Counts[s] = l.counts[s]
	}
	r.LostNodes, r.Recovery, r.Timeline = l.losses.report(), p.recovery, l.timeline(q, attempt.Number, now)
	r.Recovery.SucceededBefore = l.succeededBefore
	listed, matches := l.find(q)
	waiting := l.longestPending()
	p.mu.Unlock()

	r.Tasks = taskList{Total: matches, Items: describeTasks(listed)}
	r.Pending = taskList{Total: r.Counts[pending], Items: longestWaits(describeTasks(waiting))}
	return r
}

func (p *page) excluded() exclusionList {
	places := p.source.Excluded()
	slices.Reverse(places) // the master's own, latest first, tell the most
	list := exclusionList{Total: len(places), Items: []exclusion{}}
	for _, place := range places[:min(len(places), maxExcluded)] {
		list.Items = append(list.Items, exclusion{place.Name, tail(place.Cause), stamp(place.Until)})
	}
	return list
}

// stamp returns t as the page shows all times: in UTC, to the millisecond.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
