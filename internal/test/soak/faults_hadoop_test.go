//go:build hadoop && long

package soak_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/soak"
)

// A victim is a kind of process. It suffers one fault at a time, but regardless
// of the other kinds, so that faults overlap.
type victim struct {
	name        string
	faults      []fault
	longestCalm time.Duration    // between two faults
	interlude   func(*testing.T) // if set, is called once, a quarter into the run
}

// A fault is something done to a victim, and undone after 1 to longest seconds.
type fault struct {
	name    string
	longest int
	strike  strike
}

// A strike picks its target by a random number, and returns how to mend it.
type strike func(t *testing.T, pick int) (target string, mend func())

func (r *run) victims() []victim {
	c := r.cluster
	activeRM := func(t *testing.T, _ int) hadoop.Daemon { return c.ActiveRM(t) }
	nameNode := func(*testing.T, int) hadoop.Daemon { return hadoop.NN1 }
	dataNode := func(_ *testing.T, pick int) hadoop.Daemon { return hadoop.DN(1 + pick%dataNodes) }
	killAM := fault{"kill AM", 1, r.signalAM(syscall.SIGKILL)}
	spareAM := func(t *testing.T) {
		if r.spare(t) {
			r.inflict(t, killAM, 0, 0) // for the next attempt to read the log of a long one
		}
	}
	return []victim{
		{"AM", []fault{killAM, {"pause AM", 25, r.signalAM(syscall.SIGSTOP)}}, 30 * time.Second, spareAM},
		{"RM", []fault{{"kill RM", 5, r.kill(activeRM)}, {"pause RM", 12, r.pause(activeRM)}}, time.Minute, nil},
		{"NM", []fault{
			{"kill NM", 5, r.kill(r.nodeManager)}, {"pause NM", 25, r.pause(r.nodeManager)}, {"kill NM and containers", 25, r.killNode},
		}, time.Minute, nil},
		{"datanode", []fault{{"kill datanode", 15, r.kill(dataNode)}, {"pause datanode", 15, r.pause(dataNode)}}, time.Minute, nil},
		{"NameNode", []fault{{"kill NameNode", 5, r.kill(nameNode)}, {"pause NameNode", 10, r.pause(nameNode)}}, time.Minute, nil},
	}
}

func (r *run) faultNames() (names []string) {
	for _, v := range r.victims() {
		for _, f := range v.faults {
			names = append(names, f.name)
		}
	}
	return names
}

// torment deals a victim its faults in shuffled rounds until the time is up. The
// first round is brisk, and always completed.
func (r *run) torment(t *testing.T, v victim, random *rand.Rand) {
	for round, longestCalm := 0, 15*time.Second; ; round, longestCalm = round+1, v.longestCalm {
		for _, i := range random.Perm(len(v.faults)) {
			f, pick := v.faults[i], random.IntN(1<<16)
			calm := between(random, time.Second, longestCalm)
			hold := between(random, time.Second, time.Duration(f.longest)*time.Second)
			if round > 0 && v.interlude != nil && time.Since(r.began)+calm+hold > *duration/4 {
				v.interlude(t)
				v.interlude = nil
			}
			if left := *duration - time.Since(r.began); round > 0 && calm+hold > left {
				r.sleep(left)
				return
			}
			if !r.sleep(calm) {
				return
			}
			r.inflict(t, f, pick, hold)
		}
	}
}

func (r *run) inflict(t *testing.T, f fault, pick int, hold time.Duration) {
	target, mend := f.strike(t, pick)
	must(t, r.journal.Add(soak.Entry{Event: soak.Struck, Fault: f.name, Note: target}))
	if r.sleep(hold) {
		mend()
		must(t, r.journal.Add(soak.Entry{Event: soak.Mended, Fault: f.name, Note: target}))
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)+1))
}

// spare lets one attempt live for two fifths of the run, under all the other
// faults, so that what it accumulates can show. Once the time is up, half a
// minute will do. It reports whether the run still goes on.
func (r *run) spare(t *testing.T) bool {
	r.sparing.Store(true)
	defer r.sparing.Store(false)
	for r.sleep(time.Second) {
		age, overtime := time.Since(r.liveAM(t).Time), time.Since(r.began)-*duration
		if age > 30*time.Second && (age > *duration*2/5 || overtime > 0) || overtime > soak.Patience {
			return true
		}
	}
	return false
}

func (r *run) kill(choose func(*testing.T, int) hadoop.Daemon) strike {
	return func(t *testing.T, pick int) (string, func()) {
		d := choose(t, pick)
		r.cluster.Kill(t, d)
		return string(d), func() { r.cluster.Start(t, d) }
	}
}

func (r *run) pause(choose func(*testing.T, int) hadoop.Daemon) strike {
	return func(t *testing.T, pick int) (string, func()) {
		d := choose(t, pick)
		r.cluster.Pause(t, d)
		return string(d), func() { r.cluster.Resume(t, d) }
	}
}

// killNode is a machine's loss of power.
func (r *run) killNode(t *testing.T, pick int) (string, func()) {
	target, mend := r.kill(r.nodeManager)(t, pick)
	r.cluster.KillContainers(t, hadoop.Daemon(target))
	return target, mend
}

// nodeManager picks any, but that of an AM that is being spared.
func (r *run) nodeManager(t *testing.T, pick int) hadoop.Daemon {
	d := hadoop.NM(1 + pick%nodeManagers)
	if r.sparing.Load() && r.cluster.Address(d) == r.liveAM(t).Node {
		return r.nodeManager(t, pick+1)
	}
	return d
}

func (r *run) signalAM(sig syscall.Signal) strike {
	return func(t *testing.T, _ int) (string, func()) {
		for {
			if am := r.liveAM(t); signal(t, am, sig) {
				return fmt.Sprint("attempt ", am.Attempt), func() { signal(t, am, syscall.SIGCONT) }
			}
		}
	}
}

// liveAM waits until the latest attempt runs, and returns its entry.
func (r *run) liveAM(t *testing.T) (am soak.Entry) {
	if !r.await(func() bool { am = r.latest(t, soak.Opened); return runs(am) }) {
		t.Fatalf("no attempt has followed attempt %d", am.Attempt)
	}
	return am
}

// signal reports whether the process that wrote an entry was there to be signalled.
func signal(t *testing.T, e soak.Entry, sig syscall.Signal) bool {
	p, err := os.FindProcess(e.PID) // from here on the id cannot come to mean another
	must(t, err)
	defer func() { _ = p.Release() }()
	if !runs(e) {
		return false
	}
	if err = p.Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		must(t, err)
	}
	return err == nil
}
