package statuspage_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/test/htmltest"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// failingAtFirst returns a task whose tries exit with their number, until the sixth runs on.
func failingAtFirst(name string) master.Spec {
	s := spec(name, 0, 0)
	s.Retry = master.Retry{Failures: 10, MaxBackoff: time.Second}
	s.Launch, s.LaunchFunc = launch.Command{}, func(_ context.Context, try master.Try) (launch.Command, error) {
		if try.Number > 5 {
			return spec("", forever, 0).Launch, nil
		}
		return spec("", time.Second, try.Number).Launch, nil
	}
	return s
}

func TestEachTryHasItsOwnLinkAlsoAfterARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(failingAtFirst("flaky"))
		w.start(spec("good", 0, 0))
		w.start(spec("bad", 0, 1))
		w.start(spec("long", forever, 0))
		time.Sleep(time.Minute)
		logged, _ := w.m.History().Task("flaky")
		for range 2 {
			page := w.html("?state=retrying")
			w.equal("names", page.Find("#tasks .name").Text(), "flaky")
			w.shows(page, "#summary", "1 failed 1 retrying", "6 tries have failed")
			w.shows(page, "#tasks", "running after 5 failures", "try 6: running", "4 earlier tries")
			runs := page.Find(".run")
			w.equal("tries", len(runs), 6)
			for _, try := range logged.Tries[:5] {
				link := w.m.LogURL(records.Container{ID: try.ID, HTTPAddress: try.HTTPAddress})
				w.equal("link", runs.With(fmt.Sprintf("try %d: failed (code %[1]d)", try.Try)).Find(".logs").Attributes("href"), []string{link})
			}
			w.equal("bars", len(page.Find(".try").With("flaky")), 6)
			bar := page.Find("#progress rect")
			w.equal("the progress bar", slices.Concat(bar.Attributes("class"), bar.Attributes("width")), []string{"succeeded", "failed", "25.00%", "25.00%"})
			w.restart(time.Second)
			w.start(failingAtFirst("flaky"))
		}
	})
}

func (w *world) saved(report rm.Report, history changelog.History) htmltest.Selection {
	w.t.Helper()
	var file strings.Builder
	w.must(statuspage.Write(&file, report, history))
	page := htmltest.Parse(w.t, file.String())
	w.equal("links", page.Find("a").Attributes("href"), []string{})
	w.equal("forms and scripts", len(page.Find("form"))+len(page.Find("script")), 0)
	return page
}

func TestPageIsDrawnFromTheHistory(t *testing.T) {
	const markup = "</pre><script>alert(1)</script>"
	inWorld(t, func(w *world) {
		report := rm.Report{ID: w.id, Name: markup, State: rm.Running, Attempt: 2, SubmitTime: time.Now()}
		w.shows(w.saved(rm.Report{}, changelog.History{}), "#pager", "None of 0 tasks")
		w.start(failingAtFirst("flaky"))
		gone := w.start(spec("gone", 0, 0))
		time.Sleep(time.Minute)
		w.must(gone.Forget(w.t.Context()))
		w.restart(time.Second)
		w.start(spec("gone", 0, 7))
		huge := spec("huge", 0, 0)
		huge.Request.Resource.MemoryMB = 1 << 30
		_, _ = w.m.Start(w.t.Context(), huge) // it fails, at once or soon
		time.Sleep(time.Minute)

		history := w.m.History()
		page := w.saved(report, history)
		w.shows(page, "header", markup, "RUNNING")
		w.shows(page, "#tasks", "flaky running after 5 failures", "try 1: failed (code 1)", "gone succeeded", "gone failed", gone.Status().Container.ID.String())
		w.shows(page, ".restart", "attempt 2")

		report.State, report.FinalStatus, report.FinishTime, report.Diagnostics = rm.Killed, records.FinalKilled, time.Now(), markup
		time.Sleep(time.Hour)
		page = w.saved(report, history)
		w.shows(page, "#verdict", "KILLED")
		w.shows(page, "#diagnostics", markup)
		w.shows(page, "#tasks", "flaky stopped 6", " 1 min ", "stopped by the end of the application", "try 6: killed by YARN")
		if err := statuspage.Write(fullDisk{}, report, history); !errors.Is(err, errFull) {
			t.Errorf("a failed write returns %v", err)
		}
	})
}

func TestPageOfAForgottenApplicationEndsWithItsHistory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(spec("cut", forever, 0))
		w.start(spec("done", 90*time.Second, 0))
		time.Sleep(2 * time.Minute)
		history := w.m.History()
		history.Tasks = append(history.Tasks, changelog.TaskHistory{Name: "red", Outcome: changelog.Stopped, Cause: "\x1b[31mno room\x1b[0m left"})
		time.Sleep(time.Hour)
		page := w.saved(rm.Report{ID: w.id, State: rm.Finished}, history)
		w.shows(page, "header", w.id.String()+" as of ")
		w.shows(page, "#tasks", ": no room left")
		if tasks := page.Find("#tasks").Text(); strings.Contains(tasks, " 1 h ") {
			t.Errorf("a try lasts until the page is drawn: %s", tasks)
		}
	})
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestTriesOfAResumedApplicationStayOffTheTimeline(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(spec("good", 0, 0))
		time.Sleep(time.Minute)
		resumed := rm.Report{ID: records.ApplicationID{ClusterTimestamp: 1, ID: 9}, State: rm.Running, Attempt: 1, SubmitTime: time.Now()}
		page := w.saved(resumed, w.m.History())
		w.shows(page, "#inherited", "1 task had succeeded")
		w.equal("bars", len(page.Find(".try")), 0)
	})
}
