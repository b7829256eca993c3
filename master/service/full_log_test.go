package service_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service"
)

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
