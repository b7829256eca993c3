package service_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

func TestReplicasScaleHealAndStop(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Spread = true
		s := w.ready(spec)
		p := w.process("web-1.2")
		w.equal("the variables", []string{p.Getenv(service.EnvService), p.Getenv(service.EnvReplica), p.Getenv(service.EnvNumber), p.Args()[0]}, "[web web-1 1 server]")
		w.equal("the address", s.Lookup()[1].Addresses["http"], net.JoinHostPort(p.Node.Host, p.Getenv("PORT_http")))

		w.must(w.client.Scale(w.ctx, "web", 4))
		w.lists(s, "web-0.1", "web-1.2", "web-2.3")
		w.await("the fourth to say why it waits", func() bool {
			return strings.Contains(s.Status().Replicas[3].Detail, "every node that would do has one")
		})
		w.must(s.Scale(w.ctx, 2))
		w.must(s.WaitReady(w.ctx))

		w.crash()
		s = w.start(spec)
		w.must(w.cluster.KillContainer(p.ID))
		w.lists(s, "web-0.1", "web-1.5")
		status, err := w.client.Status(w.ctx, "web")
		w.must(err)
		w.equal("the client's status", status, s.Status())

		w.must(s.Stop(w.ctx))
		w.await("the tasks to be forgotten", func() bool { return len(w.m.Tasks()) == 0 })
		time.Sleep(5 * time.Second)
		w.must(w.cluster.CheckLeaks())
		w.equal("the log's keys", slices.Collect(maps.Keys(maps.Collect(w.m.Store("yarnam/service").List("")))), "[web]")
		w.crash()
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrStopped, "web")
		w.fails(w.client.Scale(w.ctx, "web", 1), service.ErrStopped, "scale web")
	})
}

func TestUpgradeAndRollbackFailNoRequest(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(4)
		spec.Rolling.Timeout = time.Minute
		s := w.ready(spec)
		end := w.callWithoutPause()
		w.must(w.client.Upgrade(w.ctx, "web", "slow"))
		for _, phase := range []service.Phase{service.PhaseDraining, service.PhaseStarting} {
			w.await("a replica to be "+string(phase), func() bool {
				return slices.ContainsFunc(s.Status().Replicas, func(r service.ReplicaStatus) bool { return r.Phase == phase })
			})
			time.Sleep(1500 * time.Millisecond) // for YARN to keep the new container
			w.crash()
			s = w.start(spec)
		}
		w.must(s.WaitReady(w.ctx))
		upgraded := s.Lookup()
		w.equal("the launches", len(w.launched("")), 8)

		for version, cause := range map[string]string{
			"unready":  "no further replica was ready within 1m0s; web-0 was starting: GET http://",
			"crashing": "web-0 has failed 5 times in a row; last: task web-0.",
		} {
			w.must(s.Upgrade(w.ctx, version))
			w.must(s.WaitReady(w.ctx))
			w.equal("the version", s.Status().Version, "slow")
			w.says(s.Status().RolledBack, cause)
			w.equal("the replicas", s.Lookup(), upgraded)
		}
		answers, fewest := end()
		w.equal("the versions that answered", slices.Sorted(maps.Keys(answers)), "[slow v1]")
		w.equal("the fewest ready", fewest, 4)
	})
}

func TestLongDrainsRollNothingBack(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Rolling.Timeout = 20 * time.Second
		spec.Drain = func(ctx context.Context, _ service.Replica, _ service.Reason) error {
			<-ctx.Done()
			return nil
		}
		s := w.ready(spec)
		w.must(errors.Join(s.Upgrade(w.ctx, "v2"), s.WaitReady(w.ctx)))
		w.equal("the version", s.Status().Version+s.Status().RolledBack, "v2")
	})
}

func TestUpgradeWithoutRoom(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(3)
		spec.Spread = true
		s := w.ready(spec)
		end := w.callWithoutPause()
		w.must(s.Upgrade(w.ctx, "v2"))
		w.must(s.WaitReady(w.ctx))
		w.equal("the version", s.Status().Version, "v2")
		_, fewest := end()
		w.equal("the fewest ready", fewest, 2)
	})
}

func TestCrashLoop(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Version = "crashing"
		began, s := time.Now(), w.start(spec)
		w.fails(s.WaitReady(w.ctx), service.ErrCrashLoop, "web-0 has failed 5 times in a row; last: task web-0.5 failed: try 1: failed (code 3)")
		if took := time.Since(began); took < (1+2+4+8)*time.Second*3/4 {
			t.Errorf("five tries took just %v", took)
		}
		w.equal("the trouble", w.m.Summaries()[0].Troubled, true)

		w.crash()
		spec.Restart = service.Restart{CrashLoop: 6, FailApplication: true}
		w.fails(w.start(spec).Wait(w.ctx), service.ErrCrashLoop, "failed 6 times")
		report, err := w.app.Wait(w.ctx)
		w.must(err)
		w.equal("the verdict", report.FinalStatus, records.FinalFailed)
		w.says(report.Diagnostics, "service web is in a crash loop")
	})
}

func TestResumedServiceBeginsAnew(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Restart = service.Restart{CrashLoop: 1, FailApplication: true}
		s := w.ready(spec)
		w.must(errors.Join(s.Scale(w.ctx, 2), s.Upgrade(w.ctx, "v2"), s.WaitReady(w.ctx)))
		w.must(w.cluster.KillContainer(s.Status().Replicas[0].Container))
		w.fails(s.Wait(w.ctx), service.ErrCrashLoop, "web-0")
		_, err := w.app.Wait(w.ctx)
		w.must(errors.Join(err, w.m.Finish(w.ctx, records.FinalFailed, ""), w.m.Close()))

		w.spec.Resume = w.app.ID()
		w.submit()
		s = w.ready(spec)
		w.equal("the service", []any{s.Status().Version, s.Status().Ready, s.Status().Replicas[0].Failures}, "[v2 2 0]")
		before := s.Lookup()
		time.Sleep(2 * time.Second)
		w.crash()
		w.equal("the replicas", w.ready(spec).Lookup(), before)
	})
}

func TestRefusedRequestIsACrashLoop(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Request.Resource.MemoryMB = 1 << 20
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrCrashLoop, "1048576")
	})
}

func TestLeavingInGoodOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		var current atomic.Pointer[service.Service] // a new attempt may drain before its Start has returned
		drains := make(chan string, 10)
		spec := web(2)
		spec.Drain = func(_ context.Context, r service.Replica, reason service.Reason) error {
			drains <- fmt.Sprint(r.Task, " ", reason, tasksOf(current.Load().Lookup()), w.process(r.Task).ended.Load())
			return errors.New("which is only logged")
		}
		s := w.ready(spec)
		current.Store(s)
		w.must(s.Scale(w.ctx, 1))
		w.equal("the drain", <-drains, "web-1.2 scaled down[web-0.1] false")
		w.must(s.Upgrade(w.ctx, "v2"))
		w.equal("the drain", <-drains, "web-0.1 upgraded[web-0.3] false")
		w.must(s.WaitReady(w.ctx))
		w.must(w.cluster.WarnPreemption(w.process("web-0.3").ID))
		w.equal("the drain", <-drains, "web-0.3 preempted[web-0.4] false")
		w.must(s.WaitReady(w.ctx))
		w.must(w.cluster.DrainNode(w.process("web-0.4").Node, time.Hour))
		w.equal("the drain", <-drains, "web-0.4 node draining[web-0.5] false")
		w.must(s.WaitReady(w.ctx))

		w.must(w.cluster.DrainNode(w.process("web-0.5").Node, time.Hour))
		w.crash()
		s = w.start(spec)
		current.Store(s)
		w.says(<-drains, "web-0.5 node draining[web-0.")
		w.must(s.Stop(w.ctx))
		w.says(<-drains, "service stopped[] false")
	})
}

func TestNeeds(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Needs, spec.RestartOnMove = []string{"the-db"}, true
		s := w.start(spec)
		w.equal("the wait", s.Status().Replicas[0], "web-0 v1 waiting: it needs the-db, which has not been started")

		dbSpec := web(2)
		dbSpec.Name, dbSpec.Version, dbSpec.Needs = "the-db", "slow", []string{"web"}
		_, err := service.Start(w.ctx, w.m, dbSpec)
		w.fails(err, nil, "a cycle: the-db needs web needs the-db")
		dbSpec.Needs = nil
		db := w.start(dbSpec)
		told := func(task string) {
			t.Helper()
			w.lists(s, task)
			ready := db.Lookup()
			w.equal("the addresses", w.process(task).Getenv("SERVICE_the_db_http"), ready[0].Addresses["http"]+","+ready[1].Addresses["http"])
		}
		told("web-0.1")
		w.must(db.Upgrade(w.ctx, "v2"))
		told("web-0.2")
		w.crash()
		s, db = w.start(spec), w.start(dbSpec)
		time.Sleep(time.Minute)
		w.equal("the launches", len(w.launched("web")), 2)
	})
}

func TestAnnounce(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Ports, spec.Ready, spec.Announces = nil, service.Probe{}, []string{"own"}
		s := w.start(spec)
		p := w.process("web-0.1")
		own := p.client(w)
		time.Sleep(10 * time.Second)
		w.says(s.Status().Replicas[0].Detail, `it has not announced its address "own"`)
		w.fails(w.client.Announce(w.ctx, "own", ":80"), nil, "only a replica")
		w.fails(own.Announce(w.ctx, "own", "80"), nil, "is not host:port")
		w.fails(own.Announce(w.ctx, "o w n", ":80"), nil, "address name")

		var watching sync.WaitGroup
		watching.Go(func() {
			var seen []string
			for replicas, err := range own.Watch(w.ctx, "web") {
				if err != nil {
					t.Error(err)
				}
				if seen = append(seen, fmt.Sprint(replicas)); len(seen) == 3 {
					break
				}
			}
			w.equal("what was watched", seen, "[[] [{web-0 0 v1 web-0.1 map[own:"+p.Node.Host+":80]}] [{web-0 0 v1 web-0.1 map[own:localhost:81]}]]")
		})
		time.Sleep(time.Second)
		w.must(own.Announce(w.ctx, "own", "0.0.0.0:80\r\n"))
		w.must(s.WaitReady(w.ctx))
		time.Sleep(time.Second)
		w.crash()
		w.start(spec)
		w.must(own.Announce(w.ctx, "own", "localhost:81"))
		watching.Wait()
		for n := range 15 {
			w.must(own.Announce(w.ctx, fmt.Sprint("more", n), ":1"))
		}
		w.fails(own.Announce(w.ctx, "last", ":1"), nil, "at most 16 addresses")
	})
}

func TestBadInputIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		for want, spoil := range map[string]func(*service.Spec){
			`the name "a b"`:         func(s *service.Spec) { s.Name = "a b" },
			"from 0 to 10000":        func(s *service.Spec) { s.Replicas = service.MaxReplicas + 1 },
			"control characters":     func(s *service.Spec) { s.Version = "v1\n" },
			"exactly one of Launch":  func(s *service.Spec) { s.Launch = launch.Command{} },
			"negative amount":        func(s *service.Spec) { s.Request.Resource.MemoryMB = -1 },
			`are named "http"`:       func(s *service.Spec) { s.Announces = []string{"http"} },
			`address name "a-b"`:     func(s *service.Spec) { s.Ports = []string{"http", "a-b"} },
			"no range":               func(s *service.Spec) { s.FirstPort = 80 },
			`Live probes "other"`:    func(s *service.Spec) { s.Live = service.TCP("other") },
			"not a URL's path":       func(s *service.Spec) { s.Ready = service.HTTP("http", "/a\r\nb") },
			"nil function":           func(s *service.Spec) { s.Ready = service.Func(nil) },
			"Probing.Interval is 10": func(s *service.Spec) { s.Probing.Interval = 10 },
			"none could be replaced": func(s *service.Spec) { s.Rolling = service.Rolling{MaxExtra: -1, MaxUnavailable: -1} },
			"and no Needs":           func(s *service.Spec) { s.RestartOnMove = true },
			"web needs web":          func(s *service.Spec) { s.Needs = []string{"web"} },
		} {
			spec := web(1)
			spoil(&spec)
			_, err := service.Start(w.ctx, w.m, spec)
			w.fails(err, nil, want)
		}
		s := w.ready(web(service.None))
		_, err := service.Start(w.ctx, w.m, web(1))
		w.fails(err, nil, "started it already")
		w.fails(s.Scale(w.ctx, -1), nil, "from 0 to 10000")
		_, err = w.client.Lookup(w.ctx, "wob")
		w.fails(err, service.ErrNotFound, "look up wob: no such service; the application has web")
		w.equal("the launches", len(w.launched("")), 0)
	})
}

var smallLog = master.Options{MaxStateSize: 64 << 10}

// The fixture has every field of format 1. If this fails, mend the reader.
func TestFormat1(t *testing.T) {
	text, err := os.ReadFile("testdata/format-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if again, err := service.Recode(key, value); err != nil || again != value {
			t.Errorf("%s: %s\nis read as %s, %v", key, value, again, err)
		}
	}
	inWorld(t, func(w *world) {
		w.must(w.m.Store("yarnam/service").Commit(w.ctx, master.Change{Key: "web", Value: []byte(`{"format":2}`)}))
		_, err := service.Start(w.ctx, w.m, web(1))
		w.fails(err, nil, "it has format 2, and this release reads 1")
	})
}
