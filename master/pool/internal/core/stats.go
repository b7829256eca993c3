package core

import (
	"slices"
	"strings"
	"time"
)

const (
	shownFailures  = 10
	shownErrorSize = 300 // bytes
	rateWindow     = 5 * time.Second
)

// A Failure is an item that has ended without success, with the beginning of its error.
type Failure struct {
	Name         string
	Index, Tries int
	Error        string
}

type counts struct {
	succeeded, failed    int
	retries, lostWorkers int
	failures             []Failure
	samples              []sample
}

// A sample is how many items had ended at some time.
type sample struct {
	at    time.Time
	ended int
}

// Stats are a pool's counts. Package pool describes them.
type Stats struct {
	Succeeded, Failed, Running, Backlog int
	Total                               int
	TotalKnown                          bool
	Rate                                float64
	Workers, Starting                   int
	Retries, LostWorkers                int
	Failures                            []Failure
}

// count notes a result that has been logged.
func (p *Pool) count(s *set, r Result) {
	if r.Outcome == Succeeded {
		p.succeeded++
		return
	}
	p.failed++
	p.failures = noteFailure(p.failures, s.name, r)
}

// noteFailure adds to a list of the latest. Canceled items would only crowd out the others.
func noteFailure(list []Failure, name string, r Result) []Failure {
	if r.Outcome == Canceled {
		return list
	}
	text := strings.Clone(strings.ToValidUTF8(r.Error[:min(len(r.Error), shownErrorSize)], ""))
	return keepLast(append(list, Failure{name, r.Index, r.Try, text}), shownFailures)
}

func (p *Pool) sampleRate(now time.Time) {
	p.samples = keepLast(append(p.samples, sample{now, p.succeeded + p.failed}), int(rateWindow/TickInterval)+1)
}

// Stats returns the counts. Its cost grows with the number of workers and of open sets.
func (p *Pool) Stats() Stats {
	st := Stats{
		Succeeded: p.succeeded, Failed: p.failed, Total: p.succeeded + p.failed, TotalKnown: true,
		Retries: p.retries, LostWorkers: p.lostWorkers, Failures: slices.Clone(p.failures),
	}
	for _, s := range p.open {
		st.Total += max(0, s.end-s.spec.From-s.logged.done.countFrom(s.spec.From))
		st.TotalKnown = st.TotalKnown && s.endIsLast
	}
	for _, w := range p.workers {
		if st.Running += min(len(w.holds), w.slots); w.ready {
			st.Workers++
		} else {
			st.Starting++
		}
	}
	st.Backlog = max(0, p.unfinished-st.Running)
	if n := len(p.samples); n > 1 && p.samples[n-1].at.After(p.samples[0].at) {
		first, last := p.samples[0], p.samples[n-1]
		st.Rate = float64(last.ended-first.ended) / last.at.Sub(first.at).Seconds()
	}
	return st
}
