package statuspage

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// Handler returns the status page of m, which answers GET and HEAD at any path.
//
// It follows m until m ends. Call it once, and before tasks are started: of
// earlier tries it learns only what [master.Master.History] has.
func Handler(m *master.Master) http.Handler { return follow(context.Background(), m) }

// A source is what a page asks a master at each request.
type source interface {
	Attempt() records.AttemptID
	Cluster() amrm.Cluster
	Progress() float64
	Excluded() []master.ExcludedPlace
	Summaries() []master.Summary
}

// A page serves what it has learned of a master.
type page struct {
	source source
	html   *renderer

	mu       sync.Mutex
	ledger   *ledger
	recovery recoveryReport
}

func newPage(s source, opened time.Time) *page {
	return &page{source: s, html: newRenderer(), ledger: newLedger(s.Attempt().Application, opened), recovery: summarize(master.Recovery{})}
}

// follow returns a page that is kept up to date until ctx or m ends.
func follow(ctx context.Context, m *master.Master) *page {
	p := newPage(m, m.Stats().Opened)
	p.ledger.remember(m.History(), m.LogURL)
	go p.followEvents(ctx, m)
	go p.followRecovery(ctx, m)
	return p
}

func (p *page) followEvents(ctx context.Context, m *master.Master) {
	for ev := range m.Events(ctx) {
		p.mu.Lock()
		switch ev := ev.(type) {
		case master.TaskChanged:
			p.ledger.taskChanged(ev.Task, ev.Status, time.Now())
		case master.TaskForgotten:
			p.ledger.taskForgotten(ev.Task)
		case master.NodeChanged:
			p.ledger.losses.nodeChanged(ev.Node, time.Now())
		default: // exclusions are read at each request
		}
		p.mu.Unlock()
	}
}

func (p *page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", p.html.policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the status page is read-only", http.StatusMethodNotAllowed)
		return
	}
	q, err := parseQuery(r.URL.RawQuery)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var body bytes.Buffer
	if report := p.report(q); q.json {
		header.Set("Content-Type", "application/json")
		err = json.NewEncoder(&body).Encode(report)
	} else {
		header.Set("Content-Type", "text/html; charset=utf-8")
		err = p.html.render(&body, view{report: report, Query: q})
	}
	if err != nil {
		http.Error(w, "the status page could not be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = body.WriteTo(w) // it fails only if the reader has left
}
