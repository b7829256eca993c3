package statuspage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/internal/test/effort"
	"github.com/yarnam/yarnam/internal/test/htmltest"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

// A play feeds a page the events of a job that is too large to run in a test.
type play struct {
	*page
	began   time.Time
	attempt records.AttemptID
	asked   int // calls of Status, each of which would take the master's lock
}

type playedTask struct {
	play   *play
	name   string
	status master.Status
}

func (t *playedTask) Name() string          { return t.name }
func (t *playedTask) Status() master.Status { t.play.asked++; return t.status }

func (p *play) Attempt() records.AttemptID     { return p.attempt }
func (*play) Progress() float64                { return 0.8 }
func (*play) Excluded() []master.ExcludedPlace { return nil }

func (*play) Cluster() amrm.Cluster       { return amrm.Cluster{} }
func (*play) Summaries() []master.Summary { return nil }

// newPlay returns a job that began an hour ago, and whose attempt opened half way.
func newPlay(attempt int) *play {
	p := &play{began: time.Now().Add(-time.Hour)}
	p.attempt = records.AttemptID{Application: records.ApplicationID{ClusterTimestamp: 1700000000000, ID: 42}, Number: attempt}
	p.page = newPage(p, p.began.Add(30*time.Minute))
	return p
}

func nodeID(i int) records.NodeID {
	return records.NodeID{Host: fmt.Sprintf("node-%04d.example.invalid", i), Port: 8041}
}

func (p *play) add(name string) *playedTask {
	t := &playedTask{play: p, name: name, status: master.Status{Waiting: time.Minute, WaitReason: amrm.NoHeadroom}}
	p.ledger.taskChanged(t, t.status, p.began)
	return t
}

func (t *playedTask) run(node records.NodeID, at time.Duration) *playedTask {
	p := t.play
	id := records.ContainerID{Attempt: p.attempt, ID: 7}
	t.status = master.Status{
		State: master.Running, Try: t.status.Try + 1, Started: p.began.Add(at), Container: records.Container{ID: id, Node: node},
		LogURL: fmt.Sprintf("http://%s:8042/node/containerlogs/%v/user", node.Host, id),
	}
	p.ledger.taskChanged(t, t.status, t.status.Started)
	return t
}

// exit ends the task if its try succeeded, and else makes it pending.
func (t *playedTask) exit(exit records.Exit, at time.Duration) *playedTask {
	t.status.State, t.status.Exit, t.status.Exited = master.Pending, exit, t.play.began.Add(at)
	if exit.Success() {
		t.status.State = master.Ended
	}
	t.play.ledger.taskChanged(t, t.status, t.status.Exited)
	return t
}

func success() records.Exit  { return records.NewExit(0, "") }
func nodeLoss() records.Exit { return records.NewExit(records.CodeAborted, "on a *lost* node") }

// large plays 100,000 tasks on 1,000 nodes, of which one is lost after 45 minutes.
func large() *play {
	const tasks, nodes, lostAt = 100_000, 1000, 45 * time.Minute
	p := newPlay(2)
	for i := range tasks {
		t, start := p.add(fmt.Sprint("shard-", i)), time.Duration(i)*40*time.Millisecond
		end, node := start+time.Duration(4+i%7)*time.Minute, nodeID(i%nodes)
		switch {
		case start > 59*time.Minute:
		case node == nodeID(700) && start > lostAt:
			t.run(nodeID(0), start)
		case node == nodeID(700) && end > lostAt:
			t.run(node, start).exit(nodeLoss(), lostAt).run(nodeID(1), lostAt+time.Second)
		case end > time.Hour:
			t.run(node, start)
		default:
			t.run(node, start).exit(success(), end)
		}
	}
	return p
}

func (p *play) get(tb testing.TB, query string) string {
	tb.Helper()
	w := httptest.NewRecorder()
	p.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+query, nil))
	if w.Code != http.StatusOK {
		tb.Fatalf("%s: status %d: %s", query, w.Code, w.Body)
	}
	return w.Body.String()
}

func largeQueries() []string {
	return []string{"", "?format=json", "?offset=99900", "?state=pending", "?name=shard-777", "?node=node-0700.example.invalid"}
}

func TestLargeJobMakesSmallPage(t *testing.T) {
	p := large()
	for _, query := range largeQueries() {
		p.asked = 0
		if size := len(p.get(t, query)); size > 200<<10 || p.asked > defaultLimit+waitCandidates {
			t.Errorf("%q takes %d bytes and asks the master about %d tasks", query, size, p.asked)
		}
	}
	page := htmltest.Parse(t, p.get(t, ""))
	for path, want := range map[string]string{
		"#pager":    "1 to 100 of 100,000 tasks Next",
		".restart":  "AM restarted · attempt 2",
		"#pending":  "The longest waits of 11,499 pending tasks",
		"#timeline": "Of 1,000 nodes, the 10 with the most trouble have lanes",
	} {
		if got := page.Find(path).Text(); !strings.Contains(got, want) {
			t.Errorf("%s has %.300q, want %q in it", path, got, want)
		}
	}
	if sums := len(page.Find(".lane .area")); sums != maxLanes {
		t.Errorf("%d lanes sum up their tries", sums)
	}
	if bars := len(htmltest.Parse(t, p.get(t, "?node=node-0002.example.invalid")).Find(".try")); bars != 89 {
		t.Errorf("a node on its own has %d bars, want one for each of its 89 tries", bars)
	}
	lane := page.Find(".lane").With("node-0700")
	want := fmt.Sprintf("node lost · %d tries lost", len(lane.Find(".interrupted")))
	if got := lane.Find(".loss").Text(); got != want {
		t.Errorf("the lost node's lane says %q, want %q", got, want)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // what is in a sync.Pool outlasts one collection
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestForgottenTasksLeaveMemoryFlat(t *testing.T) {
	const batch = 10_000
	p, tasks := newPlay(1), effort.Pick(2, 5)*batch
	churn := func(from, to int) int {
		for i := from; i < to; i++ {
			at := time.Duration(i) * 30 * time.Millisecond
			task := p.add(fmt.Sprint("task-", i)).run(nodeID(i), at).exit(nodeLoss(), at+time.Second) // each on a new node
			p.ledger.taskForgotten(task.run(nodeID(0), at+2*time.Second).exit(success(), at+3*time.Second))
		}
		return liveBytes()
	}
	early := churn(0, batch)
	if late := churn(batch, tasks); late-early > 4*batch { // a byte a task, in the long form
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	r, interrupted := p.report(query{Limit: 1}), 0
	for _, s := range r.Timeline.Steps {
		interrupted += s.Interrupted
	}
	if r.Forgotten != tasks || interrupted != tasks || r.Timeline.Dropped != 2*tasks-2*pastTries || r.Tasks.Total != 0 {
		t.Errorf("%d forgotten, %d interrupted, %d dropped and %d listed", r.Forgotten, interrupted, r.Timeline.Dropped, r.Tasks.Total)
	}
}

// BenchmarkRequest asks for views of 100,000 tasks.
func BenchmarkRequest(b *testing.B) {
	p := large()
	for _, query := range largeQueries() {
		b.Run(query, func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(p.get(b, query))
			}
			b.ReportMetric(float64(size)/1024, "KB/page")
		})
	}
}

// BenchmarkFollow takes in the events of 100,000 tasks, and reports what the page then holds.
func BenchmarkFollow(b *testing.B) {
	var p *play
	for b.Loop() {
		p = large()
	}
	tasks := make([]task, 0, len(p.ledger.entries)) // they stand for the master's own memory
	for e := range p.ledger.tasks() {
		e.task.(*playedTask).status.LogURL = "" // which a master does not keep
		tasks = append(tasks, e.task)
	}
	with := liveBytes()
	p.ledger = nil
	b.ReportMetric(float64(with-liveBytes())/float64(len(tasks)), "B/task")
	runtime.KeepAlive(tasks)
}
