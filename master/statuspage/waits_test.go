package statuspage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
)

func TestWaitsWithoutAnAskAreExplained(t *testing.T) {
	inWorld(t, func(w *world) {
		flaky := spec("flaky", 0, 3)
		flaky.Retry = master.Retry{Failures: 1, Backoff: 10 * time.Minute}
		task := w.start(flaky)
		member := func(s master.Spec) master.Member {
			return master.Member{Name: s.Name, Request: s.Request, Launch: s.Launch}
		}
		_, err := w.m.StartGroup(w.t.Context(), master.GroupSpec{Name: "pair", Timeout: time.Hour, Members: []master.Member{
			member(spec("granted", forever, 0)), member(on(records.NodeID{Host: "absent.invalid"}, spec("lacking", forever, 0))),
		}})
		w.must(err)
		time.Sleep(90*time.Second + 500*time.Millisecond)

		due := task.Status().NextTry
		page := w.html("")
		backingOff := fmt.Sprintf("next try in %d min %d s, at %s", time.Until(due)/time.Minute, time.Until(due)%time.Minute/time.Second, due.UTC().Format(time.TimeOnly))
		w.shows(page, "#pending", "flaky 1 min 30 s backing off; "+backingOff, "granted 1 min 30 s has a container, and waits for the rest of its group", "lacking 1 min 30 s no running node")
		w.shows(page, "#tasks", "backing off, for 1 min 30 s; "+backingOff)
		w.equal("notes of a restart", len(page.Find(".restarted")), 0)

		w.restart(10 * time.Second)
		opened := time.Now()
		w.shows(w.html(""), "#pending", "this attempt has not started the task")
		task = w.start(flaky)
		time.Sleep(20 * time.Second)
		w.equal("the next try after a restart", task.Status().NextTry, due)
		w.shows(w.html(""), "#pending", "flaky 20 s backing off", "count from the AM's restart at "+opened.UTC().Format(time.TimeOnly))

		time.Sleep(time.Until(due) - time.Second)
		w.equal("tries before that time", task.Status().Try, 1)
		time.Sleep(5 * time.Second)
		w.equal("tries after it", task.Status().Try, 2)
	})
}

func TestSilenceOfTheResourceManagerIsShown(t *testing.T) {
	inWorld(t, func(w *world) {
		time.Sleep(time.Minute)
		w.equal("alerts at first", len(w.html("").Find(".alert")), 0)
		w.cluster.StopRM()
		w.start(spec("late", forever, 0))
		time.Sleep(70 * time.Second)
		page := w.html("")
		w.shows(page, "#silence", "has not answered for 1 min ")
		w.shows(page, "#pending", "late 1 min 10 s the ResourceManager does not answer")
		w.cluster.StartRM()
		time.Sleep(time.Minute)
		if strings.Contains(w.get("")+w.get("?format=json"), "silen") {
			t.Error("the page tells of a silence that is over")
		}
	})
}
