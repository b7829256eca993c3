package statuspage_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/htmltest"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

const forever = 24 * time.Hour

// rows returns the text of each row of a section's table.
func rows(page htmltest.Selection, section string) (texts []string) {
	for _, row := range page.Find(section + " tbody tr") {
		texts = append(texts, htmltest.Selection{row}.Text())
	}
	return texts
}

func (w *world) shows(page htmltest.Selection, path string, wants ...string) {
	w.t.Helper()
	for _, want := range wants {
		if got := page.Find(path).Text(); !strings.Contains(got, want) {
			w.t.Errorf("%s has %q, want %q in it", path, got, want)
		}
	}
}

func TestTasksAreListedByState(t *testing.T) {
	inWorld(t, func(w *world) {
		w.shows(w.html(""), "main", "0%", "None of 0 tasks", "No task waits", "None is lost")
		node := w.spareNodes()[0]
		retried := spec("retried", time.Minute, 3)
		retried.Retry.Failures = 5
		w.start(on(node, spec("good", 0, 0)))
		w.start(on(node, spec("bad", 0, 7)))
		w.start(on(node, retried))
		w.start(on(records.NodeID{Host: "absent.invalid"}, spec("absent", 0, 0)))
		w.must(w.start(spec("unwanted", forever, 0)).Stop(w.t.Context()))
		w.must(w.m.Exclude("/rack9"))
		time.Sleep(90 * time.Second)

		page := w.html("")
		w.equal("names", page.Find("#tasks .name").Text(), "bad retried absent unwanted good")
		w.equal("counts", page.Find(".tiles").Text(), "5 tasks 1 failed 1 retrying 1 running 0 launching 1 pending 1 stopped 1 succeeded")
		w.shows(page, "#progress", "60%")
		w.shows(page, "#tasks", fmt.Sprint("bad failed 1 ", node), "failed (code 7)", fmt.Sprint("retried running after 1 failure 2 ", node), "try 1: failed (code 3)")
		w.equal("log link", page.Find("#tasks tr").With("good").Find(".logs").Attributes("href"), []string{w.m.Task("good").Status().LogURL})
		w.equal("asks", rows(page, "#pending"), []string{"absent 1 min 30 s no running node is in a place that will do"})
		w.equal("exclusions", rows(page, "#nodes"), []string{"/rack9 excluded by the application"})
		w.shows(page, ".lane", "retried, try 1: failed", "retried, try 2: running")
		w.equal("signs of a restart", len(page.Find(".restart"))+len(page.Find("#recovery")), 0)
	})
}

func TestFiltersAndPages(t *testing.T) {
	inWorld(t, func(w *world) {
		nodes := w.spareNodes()
		for i := range 6 {
			w.start(on(nodes[i%2], spec(fmt.Sprint("ab"[i/3:][:1], i), time.Duration(i%3)*time.Hour, 0)))
		}
		time.Sleep(time.Minute)
		for query, want := range map[string]string{
			"?state=&name=&node=&proxyapproved=true":  "a1 a2 b4 b5 a0 b3",
			"?state=succeeded":                        "a0 b3",
			"?name=b":                                 "b4 b5 b3",
			"?name=+B%09":                             "b4 b5 b3",
			"?node=" + strings.ToUpper(nodes[0].Host): "a2 b4 a0",
			"?node=" + nodes[0].Host:                  "a2 b4 a0",
			"?node=" + nodes[1].String():              "a1 b5 b3",
			"?node=" + nodes[1].Host + ":1":           "",
			"?state=running&name=a&offset=1":          "a2",
			"?offset=1000":                            "",
		} {
			w.equal(query, w.html(query).Find("#tasks .name").Text(), want)
		}
		w.equal("bars of a name", len(w.html("?name=b").Find(".try")), 3)
		w.equal("lanes of a node", len(w.html("?node="+nodes[0].Host).Find(".lane")), 1)

		var pages []string
		for next := []string{"?state=running&limit=3"}; len(next) > 0; {
			page := w.html(strings.TrimSuffix(next[0], "#tasks"))
			pages, next = append(pages, page.Find("#tasks .name").Text()), page.Find("#pager a").With("Next").Attributes("href")
		}
		w.equal("pages", pages, []string{"a1 a2 b4", "b5"})

		for query, want := range map[string]string{"?limit=3&offset=900": "?limit=3&offset=3#tasks", "?limit=4&offset=5": "?limit=4&offset=1#tasks", "?name=z&offset=500": "?name=z#tasks"} {
			w.equal("before "+query, w.html(query).Find("#pager a").With("Previous").Attributes("href"), []string{want})
		}

		w.must(w.m.Task("a0").Forget(w.t.Context()))
		w.start(spec("a0", forever, 0))
		time.Sleep(time.Minute)
		page := w.html("?name=a0")
		w.shows(page, ".tiles", "6 tasks, and 1 forgotten", "5 running", "1 succeeded")
		w.shows(page, ".lane", "a0, try 1: succeeded", "a0, try 1: running")
		w.equal("rows of a name used twice", len(rows(page, "#tasks")), 1)
	})
}

// eventful runs a job through two restarts, a node that fails launches and one that falls ill.
func (w *world) eventful() (ill, refusing records.NodeID) {
	nodes := w.spareNodes()
	ill, refusing = nodes[0], nodes[1]
	w.start(spec("early", 0, 0))
	w.start(on(nodes[2], spec("adopted", forever, 0)))
	time.Sleep(time.Minute)
	w.restart(10 * time.Second)
	w.start(on(nodes[2], spec("meanwhile", 70*time.Second, 9)))
	time.Sleep(time.Minute)
	w.restart(20 * time.Second)
	w.start(spec("meanwhile", 0, 0))

	w.start(on(ill, spec("victim", forever, 0)))
	time.Sleep(10 * time.Second)
	w.cluster.Node(ill).SetHealth("1/1 local-dirs are bad")
	remove := w.cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
		if call.Method == "startContainers" {
			return errors.New("no space left")
		}
		return nil
	})
	defer remove()
	refused := on(refusing, spec("refused", forever, 0))
	refused.Request.Placement.FallBackAfter = time.Hour // a task's only node is never excluded
	w.start(refused)
	time.Sleep(time.Minute)
	return ill, refusing
}

func TestRestartsAndTroubledNodes(t *testing.T) {
	inWorld(t, func(w *world) {
		ill, refusing := w.eventful()
		page := w.html("")
		w.shows(page, ".restart", "AM restarted · attempt 2", "AM restarted · attempt 3")
		w.shows(page, "#recovery", "1 had succeeded", "1 adopted, still running adopted", "1 ended meanwhile meanwhile (failed)", "0 not heard of")
		w.shows(page, "#tasks", "adopted running unclaimed")
		w.shows(page, "#lost", ill.String()+" unhealthy", "with 1 try", "local-dirs are bad")
		w.shows(page.Find(".lane").With(ill.String()), ".loss", "node unhealthy · 1 try lost")
		w.shows(page, "#excluded", refusing.Host+" excluded until", "no space left")
		w.shows(page, "#pending", "all nodes that would do are excluded")

		w.cluster.Node(ill).SetHealth("")
		time.Sleep(5 * time.Minute)
		page = w.html("")
		w.shows(page, "#lost", "back by")
		w.equal("exclusions after their time", page.Find("#excluded").Text(), "")
	})
}

func TestTextStaysTextAndSecretsStayOut(t *testing.T) {
	const markup, password = `"></title></pre></svg><script>alert(1)</script>`, "hunter2"
	inWorld(t, func(w *world) {
		bad := spec(markup, 0, 0)
		bad.Launch, bad.LaunchFunc = launch.Command{}, func(context.Context, master.Try) (launch.Command, error) {
			return launch.Command{}, errors.New(strings.Repeat("é", 3000) + markup)
		}
		private := spec("private", forever, 0)
		private.Launch = private.Launch.WithEnv("PASSWORD", password)
		w.start(bad)
		w.start(private)
		time.Sleep(time.Minute)

		page := w.html("?name=" + url.QueryEscape(markup))
		w.equal("name", page.Find("#tasks .name").Text(), markup)
		w.shows(page, "#tasks pre", "…éé", "é"+markup)
		w.shows(page, ".try title", markup)
		w.equal("the filter's field", page.Find("input").Attributes("value"), []string{markup})
		w.equal("scripts", len(page.Find("script")), 0)
		for _, link := range w.html("").Find("a").Attributes("href") {
			if !strings.HasPrefix(link, "?") && !strings.Contains(link, "/node/containerlogs/") {
				t.Errorf("the link %s depends on the page's path", link)
			}
		}
		for _, secret := range []string{password, w.m.Secret().Reveal(), markup} {
			if strings.Contains(w.get("")+w.get("?format=json"), secret) {
				t.Errorf("%q is there as it is", secret)
			}
		}
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		for query, want := range map[string]string{
			"?state=done":  `state is "done", and must be one of [failed running`,
			"?limit=1001":  "from 1 to 1000",
			"?offset=-1":   `offset is "-1"`,
			"?refresh=yes": `refresh is "yes"`,
			"?format=xml":  "must be json or absent",
			"?name=%zz":    "bad query",
		} {
			if reply := w.request(http.MethodGet, query); reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), want) {
				t.Errorf("%s: status %d: %s", query, reply.Code, reply.Body)
			}
		}
		w.equal("status of a PUT", w.request(http.MethodPut, "").Code, http.StatusMethodNotAllowed)
		if policy := w.request(http.MethodHead, "").Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'; style-src 'sha256-") {
			t.Errorf("the policy is %q", policy)
		}
	})
}

func TestJSONHasTheSameFacts(t *testing.T) {
	type exit struct {
		Try, Code       int
		Outcome, Reason string
	}
	type task struct {
		Name, State, Error string
		Node               records.NodeID
		Started, Exited    time.Time
		Exit               exit
	}
	var got struct {
		Application records.ApplicationID
		Counts      map[string]int
		Tasks       struct{ Items []task }
		Timeline    struct{ Restarts []struct{ Attempt int } }
	}
	inWorld(t, func(w *world) {
		if empty := w.get("?format=json"); strings.Contains(empty, "null") {
			t.Errorf("an empty list is null: %s", empty)
		}
		w.eventful()
		w.decode("state=failed", &got)
		s := w.m.Task("meanwhile").Status()
		w.equal("application", got.Application, w.id)
		w.equal("counts", got.Counts, map[string]int{"pending": 2, "launching": 0, "running": 1, "succeeded": 1, "failed": 1, "stopped": 0})
		w.equal("tasks", got.Tasks.Items, []task{{
			"meanwhile", "failed", "task meanwhile failed: try 1: failed (code 9)", s.Container.Node,
			s.Started.Truncate(time.Millisecond), s.Exited.Truncate(time.Millisecond), exit{1, 9, "failed", "failed"},
		}})
		w.equal("restarts", got.Timeline.Restarts, []struct{ Attempt int }{{2}, {3}})
	})
}
