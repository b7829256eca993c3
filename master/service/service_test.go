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

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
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

func TestLostRacesAreNoFailures(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Version, spec.Restart.CrashLoop = "unlucky", 1
		w.equal("the failures", w.ready(spec).Status().Replicas[0].Failures, 0)
		w.equal("the launches", len(w.launched("")), 9)
		spec.Name, spec.Version = "other", "doomed"
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrCrashLoop, "its ports were taken 11 times in a row")
	})
}

// Another process has the port, and the node takes its time to run the container's check.
func TestStrangerOnThePortIsNotListed(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Version = "squatted"
		w.equal("the first that is ready", tasksOf(w.ready(spec).Lookup()), "[web-0.2]")
	})
}

func TestReadinessAndLiveness(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Live = service.HTTP("http", "/live")
		s := w.ready(spec)
		p := w.process("web-0.1")
		p.unready.Store(true)
		w.lists(s, "web-1.2")
		time.Sleep(3 * time.Minute)
		w.says(s.Status().Replicas[0].String(), "web-0 v1 unready at http=")
		w.says(s.Status().Replicas[0].Detail, "/ready: status 503")
		p.unready.Store(false)
		w.lists(s, "web-0.1", "web-1.2")
		p.stuck.Store(true)
		w.lists(s, "web-0.3", "web-1.2")
		w.equal("the dead one's end", p.ended.Load(), true)

		spec = web(1)
		spec.Name, spec.Version, spec.Probing.StartUp, spec.Restart.CrashLoop = "late", "slow", 10*time.Second, 1
		w.fails(w.start(spec).WaitReady(w.ctx), service.ErrCrashLoop, "it was not ready within 10s")
	})
}

func TestSlowProbesAndHooksDelayNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		var stuck atomic.Int32
		spec := web(3)
		spec.Ready = service.Func(func(_ context.Context, r service.Replica) error {
			switch r.Number {
			case 0:
				stuck.Add(1)
				<-w.ctx.Done()
			case 1:
				panic("oops")
			}
			return nil
		})
		spec.Drain = func(context.Context, service.Replica, service.Reason) error {
			<-w.ctx.Done()
			return nil
		}
		s := w.start(spec)
		w.lists(s, "web-2.3")
		time.Sleep(time.Minute)
		w.says(s.Status().Replicas[0].Detail, "has not returned")
		w.says(s.Status().Replicas[1].Detail, "it panicked: oops")
		w.equal("the calls that are stuck", stuck.Load(), 1)
		w.must(s.Stop(w.ctx))
	})
}

func TestMasterThatIsCutOffKillsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(3)
		spec.Rolling.MaxUnavailable = 3
		s := w.ready(spec)
		before := s.Lookup()
		w.cutOff.Store(new(func(string) bool { return true }))
		w.lists(s)
		time.Sleep(4 * time.Minute)
		w.cutOff.Store(nil)
		w.must(s.WaitReady(w.ctx))
		w.equal("the replicas", s.Lookup(), before)
	})
}

func TestReplicaOnASilentNodeIsReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(2)
		spec.Spread = true
		s := w.ready(spec)
		app, err := w.cluster.Application(w.app.ID())
		w.must(err)
		nodes := w.cluster.Nodes()
		for _, r := range s.Status().Replicas {
			if nodes[slices.IndexFunc(nodes, func(n records.NodeReport) bool { return n.ID == r.Node })].Containers == 1 { // so not the master's
				w.must(w.cluster.Node(r.Node).Close())
				w.await("a replacement", func() bool {
					return len(s.Lookup()) == 2 && !slices.Contains(tasksOf(s.Lookup()), r.Task)
				})
				return
			}
		}
		t.Fatalf("both replicas share a node with %v", app.Master)
	})
}

func TestAllReplicasOnASilentNodeAreReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(5)
		spec.Request.Resource.MemoryMB = 8 << 10 // a node has room for four
		s := w.ready(spec)
		on := map[records.NodeID][]string{}
		for _, r := range s.Status().Replicas {
			on[r.Node] = append(on[r.Node], r.Task)
		}
		nodes := w.cluster.Nodes()
		at := slices.IndexFunc(nodes, func(n records.NodeReport) bool { return len(on[n.ID]) >= 2 && n.Containers == len(on[n.ID]) }) // so not the master's
		if at < 0 {
			t.Fatalf("no node but the master's has two replicas: %v", on)
		}
		_, err := w.cluster.AddNode(w.ctx, yarntest.NodeOptions{})
		w.must(errors.Join(err, w.cluster.Node(nodes[at].ID).Close()))
		w.await("the replacements", func() bool { // which is sooner than the node expires
			ready := tasksOf(s.Lookup())
			return len(ready) == 5 && !slices.ContainsFunc(ready, func(task string) bool { return slices.Contains(on[nodes[at].ID], task) })
		})
	})
}

// The replacement is reached before the replica, which has been healthy all along, is probed again.
func TestHealedNetworkKillsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := web(1)
		spec.Probing.Timeout = 30 * time.Second
		s := w.ready(spec)
		before := s.Lookup()
		w.cutOff.Store(new(func(string) bool { return true }))
		w.await("a replacement to be wanted", func() bool { return len(s.Status().Replicas) == 2 })
		time.Sleep(11 * time.Second) // the next probe has begun
		w.cutOff.Store(nil)
		w.must(s.WaitReady(w.ctx))
		w.equal("the launches", len(w.launched("")), 2)
		w.equal("the replicas", s.Lookup(), before)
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

// fill leaves a smallLog so many bytes of room.
func (w *world) fill(room int64) {
	w.t.Helper()
	old, _ := w.m.Get("ballast")
	w.must(w.m.Put(w.ctx, "ballast", old)) // for the key to count
	w.must(w.m.Put(w.ctx, "ballast", make([]byte, int64(len(old))+smallLog.MaxStateSize-w.m.Stats().StateSize-room)))
}

func TestFullLogStallsAndLosesNothing(t *testing.T) {
	inWorldWith(t, smallLog, func(w *world) {
		s := w.ready(web(1))
		w.fill(4 << 10)
		w.must(s.Scale(w.ctx, 12))
		w.says(s.Status().Problem, "until the change log has room")
		time.Sleep(time.Minute)
		w.equal("the service", []any{s.Status().Wanted, tasksOf(s.Lookup()), w.m.Summaries()[0].Troubled}, "[12 [web-0.1] true]")
		w.must(w.m.Delete(w.ctx, "ballast"))
		w.must(s.WaitReady(w.ctx))
		w.equal("the service", []any{s.Status().Problem, s.Lookup()[11].Task, len(w.launched(""))}, "[ web-11.12 12]")
	})
}

func TestRefusedOrdersChangeNothing(t *testing.T) {
	inWorldWith(t, smallLog, func(w *world) {
		s := w.ready(web(1))
		own := w.process("web-0.1").client(w)
		w.must(own.Announce(w.ctx, "early", ":80"))
		before, other := s.Status(), web(1)
		other.Name = "other"
		w.fill(0)
		_, err := service.Start(w.ctx, w.m, other)
		for _, err := range []error{err, s.Scale(w.ctx, 4), s.Upgrade(w.ctx, "version 2")} {
			w.fails(err, changelog.ErrTooLarge, "until the change log has room")
		}
		w.fails(own.Announce(w.ctx, "late", ":81"), nil, "until the change log has room")
		w.must(errors.Join(own.Announce(w.ctx, "early", ":80"), s.Scale(w.ctx, 1), s.Upgrade(w.ctx, "v1")))
		w.must(w.m.Delete(w.ctx, "ballast"))
		time.Sleep(time.Minute)
		w.equal("the status", s.Status(), before)
		w.equal("the log's keys", slices.Sorted(maps.Keys(maps.Collect(w.m.Store("yarnam/service").List("")))), "[web web/0]")
		w.ready(other)
	})
}

func TestReservationOfADeadMasterIsFreed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.must(w.m.Store("yarnam/service").Commit(w.ctx, master.Change{Key: "+room/1", Value: make([]byte, 100)}))
		w.crash()
		w.ready(web(1))
		w.equal("the log's keys", slices.Sorted(maps.Keys(maps.Collect(w.m.Store("yarnam/service").List("")))), "[web web/0]")
	})
}

func TestFullLogLetsAServiceShrinkAndStop(t *testing.T) {
	inWorldWith(t, smallLog, func(w *world) {
		s := w.ready(web(4))
		w.fill(0)
		w.must(errors.Join(s.Scale(w.ctx, 3), s.WaitReady(w.ctx)))
		w.lists(s, "web-0.1", "web-1.2", "web-2.3")
		time.Sleep(5 * time.Second)

		w.fill(0)
		w.process("web-2.3").stuck.Store(true) // whose replacement has no room
		w.await("the stall", func() bool { return s.Status().Problem != "" })
		w.lists(s, "web-0.1", "web-1.2")
		w.must(s.Stop(w.ctx))
		w.await("the tasks to be forgotten", func() bool { return len(w.m.Tasks()) == 0 })
	})
}

func TestNextAttemptStopsAServiceWithAFullLog(t *testing.T) {
	inWorldWith(t, smallLog, func(w *world) {
		w.ready(web(2))
		time.Sleep(2 * time.Second)
		w.fill(0)
		w.crash()
		w.must(w.start(web(2)).Stop(w.ctx))
	})
}

func TestNoRoomForATaskIsNoFailure(t *testing.T) {
	inWorldWith(t, smallLog, func(w *world) {
		spec := web(1)
		spec.Restart = service.Restart{CrashLoop: 1, FailApplication: true}
		s := w.ready(spec)
		w.fill(3500) // which takes the order and both records, but only one of the tasks
		w.must(s.Scale(w.ctx, 3))
		w.await("the task to be refused", func() bool {
			return slices.ContainsFunc(s.Status().Replicas, func(r service.ReplicaStatus) bool {
				return r.Phase == service.PhaseWaiting && strings.Contains(r.Detail, "start task")
			})
		})
		time.Sleep(time.Minute)
		w.must(w.m.Delete(w.ctx, "ballast"))
		w.must(s.WaitReady(w.ctx))
		for _, r := range s.Status().Replicas {
			w.equal("the failures of "+r.Name, r.Failures, 0)
		}
	})
}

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
