package statuspage

import (
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/records"
)

// maxExcluded bounds the excluded places that a report names.
const maxExcluded = 100

// longSilence is how long a heartbeat may go unanswered before a report says so.
const longSilence = 3 * time.Second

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

	Retrying         int       `json:"retrying"`
	FailedTries      int       `json:"failed_tries"`
	InterruptedTries int       `json:"interrupted_tries"`
	Inherited        int       `json:"inherited"`
	RMSilentSince    time.Time `json:"rm_silent_since,omitzero"`

	forgottenBy   map[state]int
	lostToHistory int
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
		Progress: p.source.Progress(), Excluded: p.excluded(),
		Summaries: describeSummaries(p.source.Summaries()),
	}

	if silence := p.source.Cluster().Silence; silence >= longSilence {
		r.RMSilentSince = stamp(time.Now().Add(-silence))
	}

	p.mu.Lock()
	r.Recovery = p.recovery
	listed, waiting := p.ledger.report(r, q, millisOf(time.Now()))
	p.mu.Unlock()

	r.Tasks.Items, r.Pending.Items = describeTasks(listed, true), longestWaits(describeTasks(waiting, true))
	for _, t := range slices.Concat(r.Tasks.Items, r.Pending.Items) {
		if t.Ask != nil && t.Wait != nil && !r.RMSilentSince.IsZero() { // any other guess rests on old news
			t.Ask.Reason, t.Wait.Reason = silentReason, silentReason
		}
	}
	return r
}

const silentReason = "the ResourceManager does not answer"

// report fills in what the ledger knows, and returns the tasks that q selects and those that may have waited longest.
func (l *ledger) report(r *report, q query, now millis) (listed, waiting []listing) {
	r.Opened, r.Time, r.Counts, r.forgottenBy = stamp(l.opened), now.time(), map[state]int{}, maps.Clone(l.forgotten)
	for _, s := range states() {
		r.Counts[s] = l.counts[s]
		r.Forgotten += l.forgotten[s]
	}
	r.Retrying, r.Inherited, r.Recovery.SucceededBefore, r.lostToHistory = l.retrying, l.inherited, l.succeededBefore, l.lostToHistory
	r.LostNodes, r.Timeline = l.losses.report(), l.timeline(q, r.Attempt, now)
	for _, s := range r.Timeline.Steps {
		r.FailedTries += s.Failed
		r.InterruptedTries += s.Interrupted
	}
	found, matches := l.find(q)
	r.Tasks.Total, r.Pending.Total = matches, r.Counts[pending]
	return l.list(found), l.list(l.longestPending())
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
