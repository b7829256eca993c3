package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/records"
)

const (
	// settleTime is how long a new process has to find its port taken, or to fail at once, before
	// it is probed. Whoever else has the port must not pass the probe for it.
	settleTime = 500 * time.Millisecond
	// nodeTimeout bounds a question to a replica's node.
	nodeTimeout = 5 * time.Second

	unreadyAfter = 2 // failed probes in a row
	deadAfter    = 3 // the least that make a replica dead, however long they take
)

// A monitor turns the results of one probe of one instance into verdicts.
type monitor struct {
	*instance
	prober
	readiness, liveness bool // what the probe decides
	proven              bool // the instance has been ready

	began     time.Time
	confirmed bool // its node has said that it runs, or its probe will tell
	refused   bool // the probe has failed once, so nobody had the port before it
	health    reconcile.Health
	problem   string

	failures  streak // of the probe
	witnessed streak // of those, the latest ones during which the node answered
	unheard   streak // or those during which it did not
}

// A streak counts events in a row.
type streak struct {
	count int
	since time.Time
}

func (s *streak) add() {
	if s.count++; s.count == 1 {
		s.since = time.Now()
	}
}

func (s *streak) lasted(d time.Duration) bool {
	return s.count >= deadAfter && time.Since(s.since) >= d
}

// monitor probes the instance until ctx ends.
func (in *instance) monitor(ctx context.Context, proven bool) {
	m := in.newMonitor(in.spec.Ready, proven)
	m.readiness, m.liveness = true, in.spec.Live.kind == noProbe
	if proven { // by an earlier attempt, as thousands of others may be
		m.confirmed = m.kind != noProbe
		sleep(ctx, rand.N(min(in.spec.Probing.Interval, time.Second)))
		m.watchLiveness(ctx)
	} else {
		select {
		case <-in.began:
		case <-ctx.Done():
		}
		m.began = time.Now()
		sleep(ctx, settleTime)
	}
	m.run(ctx)
}

func (in *instance) newMonitor(p Probe, proven bool) *monitor {
	return &monitor{instance: in, proven: proven, prober: prober{Probe: p, dialer: in.e.m.Dialer(), timeout: in.spec.Probing.Timeout}}
}

// watchLiveness begins the liveness probe, if that is not the same as this one.
func (m *monitor) watchLiveness(ctx context.Context) {
	if !m.liveness {
		live := m.newMonitor(m.spec.Live, true)
		live.liveness, live.confirmed = true, true
		go live.run(ctx)
	}
}

func (m *monitor) run(ctx context.Context) {
	interval := m.spec.Probing.Interval
	// Replicas are spread over the interval, and wake in a hundred batches, which costs far less than one by one.
	tick := interval / 100
	phase := rand.N(interval)
	for ctx.Err() == nil {
		began := time.Now()
		err := m.check(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			m.failed(ctx, began, err)
			sleep(ctx, min(m.retryPause(), interval))
		case m.kind == noProbe:
			m.passed(ctx)
			return
		default:
			m.passed(ctx)
			sleep(ctx, time.Until(time.Now().Add(interval-phase).Truncate(tick)))
			phase = 0
		}
	}
}

func (m *monitor) retryPause() time.Duration {
	least := 100 * time.Millisecond
	if m.proven {
		least = time.Second
	}
	return max(least, time.Since(m.failures.since)/10)
}

func (m *monitor) check(ctx context.Context) error {
	if !m.confirmed {
		if err := m.askNode(ctx); err != nil {
			return err
		}
		m.confirmed = true
	}
	replica := m.replica()
	for _, name := range m.spec.Announces {
		if replica.Addresses[name] == "" {
			return fmt.Errorf("it has not announced its address %q", name)
		}
	}
	err := m.probe(ctx, replica)
	if err == nil && !m.proven && !m.refused && len(m.spec.Ports) > 0 {
		return m.probeAgain(ctx, replica)
	}
	m.refused = true
	return err
}

// probeAgain makes sure of a replica that has passed its very first probe. A busy node says that a process runs
// seconds before it does, and so before it could find its port taken. The time that the launch took tells how busy.
func (m *monitor) probeAgain(ctx context.Context, replica Replica) error {
	s := m.task.Load().Status()
	sleep(ctx, min(max(s.Began.Sub(s.Started), settleTime), 10*time.Second))
	if err := m.askNode(ctx); err != nil {
		return err
	}
	return m.probe(ctx, replica)
}

// askNode returns nil if the instance's node says that it runs.
func (in *instance) askNode(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	handle, err := in.task.Load().Handle()
	if err != nil {
		return err
	}
	status, err := handle.Status(ctx)
	if err == nil && (status.State != records.ContainerRunning || status.Ending) {
		return errors.New("its process has ended")
	}
	return err
}

func (m *monitor) passed(ctx context.Context) {
	m.failures, m.witnessed, m.unheard = streak{}, streak{}, streak{}
	m.report(reconcile.Passing, "")
	if !m.proven {
		m.proven = true
		m.watchLiveness(ctx)
	}
}

// failed judges a probe that began at that time.
func (m *monitor) failed(ctx context.Context, began time.Time, err error) {
	pace, problem := m.spec.Probing, clip(err.Error())
	switch m.failures.add(); {
	case m.proven && m.failures.count < unreadyAfter:
		return
	case !m.proven && time.Since(m.began) < pace.StartUp:
		m.report(reconcile.Unprobed, problem)
		return
	case m.health == reconcile.Passing || m.health == reconcile.Unprobed:
		m.report(reconcile.Unreachable, problem) // at once, as the node may take long to answer
	}
	// Unless the node answers, the fault may be the master's own. So it is if that is out of files.
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || m.askNode(ctx) != nil {
		m.unwitnessed(began, problem)
		return
	}
	m.unheard = streak{}
	m.witnessed.add()
	// The first failure may be from before the node could be reached again.
	if m.witnessed.count > 1 {
		m.report(reconcile.Failing, problem)
	}
	switch {
	case !m.proven && m.witnessed.lasted(0):
		m.dead(fmt.Sprintf("it was not ready within %v: %s", pace.StartUp, problem))
	case m.proven && m.liveness && m.witnessed.lasted(pace.DeadAfter):
		m.dead(fmt.Sprintf("its probes failed for %v: %s", pace.DeadAfter, problem))
	}
}

// unwitnessed judges a failed probe after which the node has not answered either.
func (m *monitor) unwitnessed(began time.Time, problem string) {
	m.witnessed = streak{}
	if m.unheard.add(); !m.unheard.lasted(m.spec.Probing.DeadAfter) {
		m.report(reconcile.Unreachable, problem)
		return
	}
	m.report(reconcile.Lost, problem)
	if m.readiness {
		m.e.post(func(time.Time) { m.e.core.StillLost(m.name, began) })
	}
}

// report tells the core of a change of health. A problem's text may differ each time, and is told anew ever more rarely.
func (m *monitor) report(health reconcile.Health, problem string) {
	n := m.failures.count
	if !m.readiness || health == m.health && (problem == m.problem || n&(n-1) != 0) {
		return
	}
	m.health, m.problem = health, problem
	m.e.post(func(now time.Time) { m.e.core.Probed(now, m.name, health, problem) })
}

func (m *monitor) dead(cause string) {
	m.e.post(func(now time.Time) { m.e.core.Dead(now, m.name, cause) })
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
