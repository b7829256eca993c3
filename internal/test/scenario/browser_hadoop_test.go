//go:build hadoop

package scenario_test

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/browser"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/rm"
)

// TestPageInABrowser uses the status page of ./pagejob as an operator would: on real Hadoop, through the
// ResourceManager's proxy. The nodes are small enough for one container to fill one.
func TestPageInABrowser(t *testing.T) {
	usePage(t, scenario.OnHadoop(t, hadoop.Options{NodeManagers: 2, DataNodes: 1, Site: map[string]string{"yarn.nodemanager.resource.memory-mb": "8192"}}))
}

// A reader is at the page of a running ./pagejob.
type reader struct {
	*browser.Tab
	t   *testing.T
	job *statusJob
}

func usePage(t *testing.T, env *scenario.Env) {
	j := &statusJob{t: t, env: env, app: env.SubmitSpec(t, rm.Spec{Program: hadoop.Build(t, "internal/test/scenario/pagejob")})}
	j.await(1, "small", func(statusTask) bool { return true })
	hosts := []string{hostOf(t, j.url)}
	for _, node := range env.Nodes(t) {
		hosts = append(hosts, node.ID.Host)
	}
	r := &reader{browser.Start(t, hosts...), t, j}
	r.readsWhyTasksWait()
	r.readsEachTry()
	r.keepsRefreshing()
	r.keepsWhatIsOpenAndTyped()
	r.findsTasks()

	env.KillMaster(t, j.app.ID())
	j.await(2, "small", func(statusTask) bool { return true })
	r.readsWhyTasksWait()
	r.readsEachTry()
	r.sees("#pending", "count from the AM's restart")
	r.readsOnAnyScreen("live")
	r.readsTheSavedPage()
	r.noticesAStoppedRM()
}

func hostOf(t *testing.T, address string) string {
	t.Helper()
	u, err := url.Parse(address)
	scenario.Must(t, err)
	return u.Hostname()
}

func taskRow(name string) string { return fmt.Sprintf("#tasks tr[data-key=%s] ", name) }

// sees waits for texts to be visible in an element.
func (r *reader) sees(selector string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		r.Await(fmt.Sprintf(`$(%q).checkVisibility() && $(%[1]q).innerText.replace(/\s+/g, " ").includes(%q)`, selector, text))
	}
}

func (r *reader) equal(expression, want string) {
	r.t.Helper()
	if got := r.Text(expression); got != want {
		r.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (r *reader) awaitRefresh() {
	r.t.Helper()
	const stamp = `$("#attempt").innerText`
	r.Await(stamp)
	r.Await(fmt.Sprintf("%s != %q", stamp, r.Text(stamp)))
}

func (r *reader) readsWhyTasksWait() {
	r.Open(r.job.url + "?refresh=1")
	r.sees(taskRow("whole-node"), "no node has room, for ")
	r.sees(taskRow("small"), "behind a larger ask")
	r.sees(taskRow("patient"), "backing off, for ", "; next try in ")
}

func (r *reader) readsEachTry() {
	r.Open(r.job.url)
	r.sees("#summary", "1 failed 2 retrying", "7 tries have failed")
	r.equal(`$$("#progress rect").map(e => getComputedStyle(e).fill)`, "rgb(134, 207, 162),rgb(242, 119, 122)")
	r.equal(fmt.Sprintf("$(%q).innerText", taskRow("java")+"summary"), "failed (code 3) java.io.IOException: no such input")
	r.equal(fmt.Sprintf("$(%q).innerText", taskRow("patient")+"summary"), "try 1: failed (code 3)")
	r.Click(taskRow("java") + "summary")
	r.sees(taskRow("java")+"pre", `Exception in thread "main" java.io.IOException: no such input at org.example.Index.open`)
	r.equal(fmt.Sprintf(`$(%q).innerText.split("Index.java:41").length - 1`, taskRow("java")+"pre"), "1")

	r.Click(taskRow("Flaky") + ".earlier summary")
	r.sees(taskRow("Flaky"), "try 6: running", "try 5: failed (code 3) the lock was held in try 5", "try 1: failed (code 3) the lock was held in try 1")
	if r.job.env.Hadoop != nil { // an embedded node has no pages
		back := r.Text("location.href")
		r.Click(taskRow("Flaky") + `.run[data-key="3"] .logs`)
		r.Click(`a[href*="/stderr"]`)
		r.sees("body", "the lock was held in try 3")
		r.Open(back)
	}
}

// keepsRefreshing follows each kind of link that ends in a fragment, with scripts and without.
func (r *reader) keepsRefreshing() {
	r.Open(r.job.url)
	r.Click("#refresh")
	r.sees("#refresh", "Stop refreshing")
	for _, disabled := range []bool{true, false} {
		r.DisableScripts(disabled)
		for link, query := range map[string]string{"#count-running": "state=running", "a[rel=next]": "offset=2", "form button": "name="} {
			r.Open(r.job.url + "?limit=2&refresh=2")
			r.Click(link)
			r.Await(fmt.Sprintf("[%q, 'limit=2', 'refresh=2'].every(part => location.search.includes(part))", query))
			r.awaitRefresh()
		}
	}
	r.Click("#refresh")
	r.sees("#refresh", "Refresh every 5 s")
}

func (r *reader) keepsWhatIsOpenAndTyped() {
	r.Open(strings.TrimSuffix(r.job.url, "/") + "?refresh=1")
	r.Click(taskRow("java") + "summary")
	r.Click("input[name=name]")
	r.Type(" fLA")
	scrolled := r.Text("scrollY")
	r.awaitRefresh()
	r.awaitRefresh()
	r.sees(taskRow("java")+"pre", "Index.java:41")
	r.equal("scrollY", scrolled)
	r.Type("ky \n")
	r.Await(`$$("#tasks .name").map(e => e.innerText) == "Flaky"`)
}

func (r *reader) findsTasks() {
	r.Open(r.job.url + "?limit=4&offset=400")
	r.Click("a[rel=prev]")
	r.sees("#pager", "9 to 9 of 9 tasks")

	r.Open(r.job.url)
	for stops := 0; r.Text("document.activeElement.name") != "name"; stops++ {
		if stops > 15 || r.Text(`document.activeElement.closest("#timeline") != null`) == "true" {
			r.t.Fatalf("Tab stop %d on the way to the filter is %s", stops, r.Text("document.activeElement.outerHTML"))
		}
		r.Type("\t")
	}
}

// readsOnAnyScreen checks that nothing lies to the side: no link, no reason, and no part of the timeline.
func (r *reader) readsOnAnyScreen(name string) {
	for _, width := range []int{390, 900, 1200} {
		r.Resize(width, 844)
		r.equal(`$$("main *").filter(e => e.checkVisibility() && !e.closest("defs, .try svg") && e.getBoundingClientRect().right > innerWidth).map(e => e.outerHTML)`, "")
		for scheme, failure := range map[string]uint32{"light": 0xf2777a, "dark": 0xec7377} {
			r.Prefer(scheme)
			if n := r.Screenshot(fmt.Sprint(name, "-", width, "-", scheme))[failure]; n < 200 {
				r.t.Errorf("the %s page at %d px in %s has %d pixels in the colour of failure", name, width, scheme, n)
			}
		}
	}
}

func (r *reader) readsTheSavedPage() {
	history, err := r.job.app.History(scenario.Context(r.t))
	scenario.Must(r.t, err)
	var page bytes.Buffer
	scenario.Must(r.t, statuspage.Write(&page, r.job.report(), history))
	file := filepath.Join(r.t.TempDir(), "page.html")
	scenario.Must(r.t, os.WriteFile(file, page.Bytes(), 0o600))
	r.Open("file://" + file)
	r.Click(taskRow("Flaky") + ".earlier summary")
	r.sees(taskRow("Flaky"), "try 6: running", "the lock was held in try 1")
	r.equal(`$$("[href]:not(link), [src], form, script").length`, "0")
	r.readsOnAnyScreen("saved")
}

func (r *reader) noticesAStoppedRM() {
	own := r.job.report().OriginalTrackingURL
	r.Open(r.job.url + "?refresh=1")
	r.equal(`$$(".alert").filter(e => e.checkVisibility()).length`, "0")
	r.job.env.StopRM(r.t)
	if r.job.env.Hadoop != nil { // the proxy has gone with it
		r.sees("#stale", "This page is out of date")
		r.Screenshot("stale")
		scenario.Eventually(r.t, "the AM's own address to tell of the silence", func() bool {
			return strings.Contains(r.job.get(own), "The ResourceManager has not answered for ")
		})
	} else {
		r.sees("#silence", "The ResourceManager has not answered for ")
		r.Screenshot("silence")
	}
	r.job.env.StartRM(r.t)
	r.Await(`!$$(".alert").some(e => e.checkVisibility())`)
}
