package reconcile

import (
	"errors"
	"fmt"
	"time"
)

// A Service is a plan and the replicas that are there.
type Service struct {
	Plan

	core     *Core
	name     string
	policy   *Policy    // nil until this attempt claims it
	replicas []*Replica // by number, without gaps

	logged, before     Plan // as of the latest step that had it, and before that
	unlogged, restored bool
	shown              bool // it looks different since the last step

	claimed    time.Time
	progressed time.Time // when an upgrade began, or last gained a new replica or lost an old one
	failing    bool      // the driver has been told of the Failure
	census     census
	awaiting   string // a service that it needs and that is not up
}

// ErrStopped refuses an order for a service that has been stopped.
var ErrStopped = errors.New("the service has been stopped")

// Name returns the name of the service.
func (s *Service) Name() string { return s.name }

// Claimed reports whether this attempt has supplied the service's policy.
func (s *Service) Claimed() bool { return s.policy != nil }

// Wanted returns how many replicas there should be.
func (s *Service) Wanted() int {
	if s.Stopped {
		return 0
	}
	return s.Replicas
}

// All returns the replicas by number, wanted or not. The caller must not change them.
func (s *Service) All() []*Replica { return s.replicas }

// Scale changes the number of replicas.
func (s *Service) Scale(replicas int) error {
	if s.Stopped {
		return ErrStopped
	}
	s.Replicas = replicas
	return nil
}

// Upgrade changes the version. A change during an upgrade keeps the version to roll back to.
func (s *Service) Upgrade(now time.Time, version string) error {
	switch {
	case s.Stopped:
		return ErrStopped
	case version == s.Version:
		return nil
	case s.Upgrading && version == s.Previous:
		s.rollBack("it was called off")
		return nil
	case !s.Upgrading:
		s.Previous = s.Version
	}
	s.Upgrading, s.RolledBack, s.progressed = true, "", now
	s.setVersion(version)
	return nil
}

// Stop has all replicas leave, for good.
func (s *Service) Stop() { s.Stopped = true }

func (s *Service) rollBack(why string) {
	s.RolledBack = fmt.Sprintf("the upgrade to %q was rolled back: %s", s.Version, why)
	s.setVersion(s.Previous)
	s.Upgrading, s.Previous = false, ""
}

// setVersion does not hold one version's failures against another.
func (s *Service) setVersion(version string) {
	s.Version, s.core.progress = version, true
	for _, r := range s.replicas {
		r.forgive()
	}
}

// grow makes room for n replicas.
func (s *Service) grow(n int) {
	for len(s.replicas) < n {
		s.replicas = append(s.replicas, &Replica{service: s, number: len(s.replicas)})
	}
}

// shrink drops what is left of the replicas that are no longer wanted.
func (s *Service) shrink() {
	for _, r := range s.replicas[s.Wanted():] {
		r.forgive()
	}
	// One whose record is yet to be deleted stays, or a new one of its number could be deleted in its place.
	for n := len(s.replicas); n > s.Wanted() && s.replicas[n-1].Empty() && !s.replicas[n-1].changed; n-- {
		s.replicas[n-1], s.replicas = nil, s.replicas[:n-1]
	}
}
