package master

import (
	"slices"
	"sync"
)

// A Summary is what a part of the application, such as a service or a pool, says of itself. The status
// page and the metrics show it without knowing that part.
type Summary struct {
	// Kind is what it is, such as "service", in lower-case letters and underscores. Name tells it from others of its kind.
	Kind, Name string
	// State says in a few words how it is doing, and Troubled that somebody should look.
	State    string
	Troubled bool
	Figures  []Figure
	Tables   []Table
}

// A Figure is one number of a [Summary].
type Figure struct {
	// Name has lower-case letters and underscores, as "ready_replicas" has. Help is a sentence that explains it.
	// Both are the same in all summaries of one kind.
	Name, Help string
	Value      float64
	// Counter marks a figure that only grows during an attempt.
	Counter bool
}

// A Table holds details of a [Summary], as plain text. The status page shows its first 100 rows.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
	// Omitted is how many further rows there are.
	Omitted int
}

// summarizers are the functions given to AddSummary, in order.
type summarizers struct {
	mu  sync.Mutex
	all []*func() Summary
}

// AddSummary adds what summarize returns to [Master.Summaries], until remove is called. summarize runs on the
// goroutine of each reader, also after the master has ended, and should be quick.
func (m *Master) AddSummary(summarize func() Summary) (remove func()) {
	s := &m.summarizers
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, &summarize)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.all = slices.DeleteFunc(s.all, func(f *func() Summary) bool { return f == &summarize })
	}
}

// Summaries calls the functions given to [Master.AddSummary], in the order in which they were added.
func (m *Master) Summaries() []Summary {
	m.summarizers.mu.Lock()
	all := slices.Clone(m.summarizers.all)
	m.summarizers.mu.Unlock()
	summaries := make([]Summary, len(all))
	for i, summarize := range all {
		summaries[i] = (*summarize)()
	}
	return summaries
}
