package scenario_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/browser"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/htmltest"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

const (
	markupName   = `<img src=x onerror=alert(1)> a+b & "é"`
	markupStderr = `</pre><script>alert(2)</script> no such input`
)

// A statusJob is a submitted ./statusjob.
type statusJob struct {
	t    *testing.T
	env  *scenario.Env
	app  *rm.Application
	gate string
	url  string // through the proxy, where the cluster has one
}

type statusTask struct {
	Name, State string
	Try         int
	Node        records.NodeID
	Container   records.ContainerID
	Ask         struct{ Reason string }
}

// StatusPageShowsRestartAndLostNode reads the page through the ResourceManager's
// proxy on real Hadoop, and there also in a browser.
func (DisruptiveOnce) StatusPageShowsRestartAndLostNode(t *testing.T, env *scenario.Env) {
	j := &statusJob{t: t, env: env, gate: filepath.Join(t.TempDir(), "gate")}
	nodes := env.Nodes(t)
	j.app = env.SubmitSpec(t, rm.Spec{
		Program: hadoop.Build(t, "internal/test/scenario/statusjob"),
		Args:    []string{j.gate, markupName, markupStderr, nodes[0].ID.String(), nodes[1].ID.String()},
	})
	j.await(1, markupName, func(task statusTask) bool { return task.State == "failed" })
	for _, name := range []string{"server-0", "server-1", "worker-0", "worker-1"} {
		env.AwaitRunning(t, j.await(1, name, func(task statusTask) bool { return task.State == "running" }).Container)
	}

	env.KillMaster(t, j.app.ID())
	j.await(2, "shard-4", func(task statusTask) bool { return task.State == "succeeded" })
	lost, server := nodes[0].ID, "server-0"
	if lost == j.masterNode() {
		lost, server = nodes[1].ID, "server-1"
	}
	env.LoseNode(t, lost)
	j.await(2, server, func(task statusTask) bool { return strings.HasPrefix(task.Ask.Reason, "no running node") })
	for _, name := range []string{"worker-0", "worker-1"} {
		j.await(2, name, func(task statusTask) bool { return task.State == "running" && task.Node != lost })
	}

	for _, address := range []string{j.url, strings.TrimSuffix(j.url, "/")} {
		page := htmltest.Parse(t, j.get(address))
		checkStatusPage(t, page, lost, server)
		j.followLinks(address, page)
	}
	if policy := j.head(j.url).Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		t.Errorf("the policy arrives as %q", policy)
	}
	if env.Hadoop != nil && !env.Fair {
		j.browse(lost, server)
	}
	j.finish()
}

// await returns a task once an attempt's page shows it as done wants it.
func (j *statusJob) await(attempt int, name string, done func(statusTask) bool) (task statusTask) {
	j.t.Helper()
	scenario.Eventually(j.t, "the page to show a change of "+name, func() bool {
		report := j.report()
		if j.url = report.TrackingURL; report.OriginalTrackingURL == "" {
			return false
		}
		var page struct {
			Attempt int
			Tasks   struct{ Items []statusTask }
		}
		// There is no JSON between attempts.
		if body, _ := fetch(j.url + "?format=json"); json.Unmarshal([]byte(body), &page) != nil || page.Attempt != attempt {
			return false
		}
		i := slices.IndexFunc(page.Tasks.Items, func(task statusTask) bool { return task.Name == name })
		if i >= 0 {
			task = page.Tasks.Items[i]
		}
		return i >= 0 && done(task)
	})
	if j.env.Hadoop != nil && !strings.HasSuffix(j.url, "/proxy/"+j.app.ID().String()+"/") {
		j.t.Fatalf("the tracking URL %s is not the proxy's", j.url)
	}
	return task
}

func (j *statusJob) report() rm.Report {
	j.t.Helper()
	report, err := j.app.Report(scenario.Context(j.t))
	scenario.Must(j.t, err)
	return report
}

func (j *statusJob) masterNode() records.NodeID {
	j.t.Helper()
	if j.env.Hadoop == nil { // where each node has a host of its own
		nodes, host := j.env.Nodes(j.t), j.report().Host
		return nodes[slices.IndexFunc(nodes, func(n records.NodeReport) bool { return n.ID.Host == host })].ID
	}
	attempts := j.env.Hadoop.Attempts(j.t, j.app.ID().String())
	node, err := records.ParseNodeID(attempts[slices.IndexFunc(attempts, func(a hadoop.Attempt) bool { return a.ID == 2 })].NodeID)
	scenario.Must(j.t, err)
	return node
}

func fetch(address string) (body string, err error) {
	resp, err := (&http.Client{Timeout: scenario.Patience}).Get(address)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return string(data), err
}

func (j *statusJob) get(address string) string {
	j.t.Helper()
	body, err := fetch(address)
	scenario.Must(j.t, err)
	return body
}

// head returns a response without its body.
func (j *statusJob) head(address string) http.Response {
	j.t.Helper()
	resp, err := (&http.Client{Timeout: scenario.Patience}).Get(address)
	scenario.Must(j.t, err)
	defer resp.Body.Close()
	return *resp
}

func checkStatusPage(t *testing.T, page htmltest.Selection, lost records.NodeID, server string) {
	t.Helper()
	failed, lane := page.Find("#tasks tbody tr").With(markupName), page.Find("#timeline .lane").With(lost.String())
	for _, c := range []struct {
		what string
		in   htmltest.Selection
		want string
	}{
		{"attempt", page.Find("#attempt"), "Attempt 2"},
		{"progress", page.Find("#progress"), "%"},
		{"count of failed tasks", page.Find("#count-failed"), "1 failed"},
		{"failed task", failed, markupName + " failed 1 "},
		{"exit", failed.Find("summary"), "failed (code 3) " + markupStderr},
		{"diagnostics", failed.Find("pre"), markupStderr},
		{"ask", page.Find("#pending tr").With(server), " s no running node is in a place that will do"},
		{"lost node", page.Find("#lost"), lost.String()},
		{"exclusion", page.Find("#excluded"), "/rack-in-repair excluded by the application"},
		{"adopted tries", page.Find("#adopted"), server},
		{"restart in the timeline", page.Find("#timeline .restart"), "AM restarted · attempt 2"},
		{"loss in the timeline", lane.Find(".loss"), " lost"},
		{"lost try in the timeline", lane.Find(".interrupted"), server + ", try 1: lost"},
		{"failed try in the timeline", page.Find("#timeline .lane .failed"), markupName + ", try 1: failed"},
	} {
		if got := c.in.Text(); !strings.Contains(got, c.want) {
			t.Errorf("the page has %q for the %s, want %q in it", got, c.what, c.want)
		}
	}
	if n := len(page.Find("script")) + len(page.Find("img")); n > 0 {
		t.Errorf("%d pieces of text became elements", n)
	}
}

// followLinks goes where a reader of the page at address would.
func (j *statusJob) followLinks(address string, page htmltest.Selection) {
	j.t.Helper()
	follow := func(links ...string) string {
		j.t.Helper()
		if len(links) != 1 {
			j.t.Fatalf("found the links %q, want one", links)
		}
		base, err := url.Parse(address)
		scenario.Must(j.t, err)
		target, err := base.Parse(links[0])
		scenario.Must(j.t, err)
		return j.get(target.String())
	}
	form := url.Values{"state": {""}, "name": {markupName}, "node": {""}, "proxyapproved": {"true"}}
	for _, link := range append(page.Find("#count-failed").Attributes("href"), "?"+form.Encode()) {
		if body := follow(link); htmltest.Parse(j.t, body).Find("#tasks .name").Text() != markupName {
			j.t.Errorf("%s from %s does not list just the failed task:\n%.2000s", link, address, body)
		}
	}
	if body := follow(page.Find("#json").Attributes("href")...); !json.Valid([]byte(body)) {
		j.t.Errorf("the link to JSON from %s leads to %.200s", address, body)
	}
	if j.env.Hadoop != nil { // an embedded node has no pages
		link := page.Find("#tasks tr").With("worker-0").Find(".logs").Attributes("href")[:1] // of the latest try
		scenario.Eventually(j.t, "a task's log link to list its files", func() bool { return strings.Contains(follow(link...), "stderr") })
	}
}

// browse checks the colours too, which show that the policy admits the style sheet.
func (j *statusJob) browse(lost records.NodeID, server string) {
	j.t.Helper()
	address, err := url.Parse(j.url)
	scenario.Must(j.t, err)
	tab := browser.Start(j.t, address.Hostname())
	tab.Open(j.url)
	checkStatusPage(j.t, htmltest.Parse(j.t, tab.Text("document.documentElement.outerHTML")), lost, server)
	for scheme, colours := range map[string]struct{ restart, loss uint32 }{"light": {0x6d3fd1, 0xbf2f38}, "dark": {0xc0a4ff, 0xff8f93}} {
		tab.Prefer(scheme)
		if pixels := tab.Screenshot(scheme); pixels[colours.restart] < 100 || pixels[colours.loss] < 30 {
			j.t.Errorf("in %s, %d pixels mark the restart and %d the loss", scheme, pixels[colours.restart], pixels[colours.loss])
		}
	}
}

// finish checks that the finished application does not link to the dead server.
func (j *statusJob) finish() {
	j.t.Helper()
	own := j.report().OriginalTrackingURL
	scenario.Must(j.t, os.WriteFile(j.gate, nil, 0o600))
	j.env.Await(j.t, j.app.ID(), "success", func(v scenario.View) bool { return v.Status == records.FinalSucceeded })
	if j.report().OriginalTrackingURL == own {
		j.t.Errorf("the finished application still links to %s", own)
	}
	if j.env.Hadoop != nil {
		scenario.Eventually(j.t, "the proxy to lead to the ResourceManager's page", func() bool {
			return j.head(j.url).Request.URL.Path == "/cluster/app/"+j.app.ID().String()
		})
	}
}
