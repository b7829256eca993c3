package reconcile

import (
	"fmt"
	"time"
)

const (
	// stableAfter is how long an instance must be ready for its replica's failures to be forgiven.
	stableAfter = time.Minute
	// maxRaces is how many races for a port a replica may lose in a row before they count as failures.
	maxRaces = 10
	// roomWait is how long an instance waits for a container before the cluster is taken to have no room.
	roomWait = 10 * time.Second
)

// A census counts what a service has.
type census struct {
	listed    int    // instances in discovery
	digest    uint64 // of those and their addresses
	available int    // instances that this attempt has seen to be ready
	complete  int    // wanted replicas that have such an instance, which need not go
	active    int
	outgoing  bool // some instance of another version is on its way out
	cramped   bool // some instance has long waited for a container
}

// observe brings the records up to date with the inputs, and takes the census.
func (s *Service) observe() {
	s.grow(s.Wanted())
	s.shrink()
	s.census = census{}
	for _, r := range s.replicas {
		for _, i := range r.Instances {
			i.observe()
			s.census.add(i)
		}
		if i := r.keeper(); i != nil && i.available() {
			s.census.complete++
			if r.Ends+r.Races > 0 && s.core.due(i.since.Add(stableAfter)) {
				r.forgive()
			}
		}
	}
}

func (i *Instance) observe() {
	r, s := i.replica, i.replica.service
	if i.live() && (i.ending != nil || !i.asked && !i.active()) {
		if i.active() {
			i.charge(s.core.now, *i.ending)
		}
		if i.Version != s.Version {
			s.progressed = s.core.now
		}
		s.core.freePorts(i)
		i.advance(Ended)
	}
	if ready := i.health == Passing; i.active() && i.health != Unprobed && ready != i.Ready {
		if ready && !i.Proven {
			i.Proven, r.Races = true, 0
			// A replica that keeps dying soon after it is ready is no progress.
			if i.Version == s.Version && r.Failures == 0 {
				s.progressed = s.core.now
			}
		}
		i.Ready = ready
		r.save()
	}
}

func (n *census) add(i *Instance) {
	if !i.active() {
		n.outgoing = n.outgoing || i.live() && i.Version != i.replica.service.Version
		return
	}
	n.active++
	if i.Ready {
		n.listed++
		n.digest = mix(mix(n.digest, uint64(i.Serial)), uint64(i.Revision))
	}
	if i.available() {
		n.available++
	}
	if i.cramped() {
		n.cramped = true
	}
}

// mix adds a number to a digest. Digests are logged, so this never changes.
func mix(digest, n uint64) uint64 {
	digest = (digest ^ n) * 0x9e3779b97f4a7c15
	return digest ^ digest>>32
}

// cramped reports whether the instance has long waited for a container.
func (i *Instance) cramped() bool {
	return i.asked && !i.granted && i.replica.service.core.due(i.since.Add(roomWait))
}

// settled reports whether the service has just the replicas that are wanted, and all are ready.
func (s *Service) settled() bool {
	return s.census.complete == s.Wanted() && s.census.active == s.Wanted()
}

// advance moves the instance to a later stage, in which discovery does not list it.
func (i *Instance) advance(stage Stage) {
	i.Stage, i.Ready = stage, false
	i.replica.save()
}

// charge counts an end that nobody asked for against the instance's replica.
func (i *Instance) charge(now time.Time, e Ending) {
	r, s := i.replica, i.replica.service
	if i.Version != s.Version || i.Reason != "" {
		return // it was to go anyway
	}
	if e.Blame == LostRace && !i.Proven {
		if r.Races++; r.Races <= maxRaces {
			return
		}
		e.Cause = fmt.Sprintf("its ports were taken %d times in a row: %s", r.Races, e.Cause)
	}
	if r.Ends++; e.Blame != Interrupted {
		r.Failures++
	}
	if e.Blame != Interrupted || r.Failures == 0 {
		r.Cause = e.Cause
	}
	r.backOff(now)
}

// backOff puts the replica's next start off by a pause that doubles with each end.
func (r *Replica) backOff(now time.Time) {
	if p := r.service.policy; p != nil && r.Ends > 0 {
		pause := p.Backoff
		for n := r.Ends; n > 1 && pause < p.MaxBackoff; n-- {
			pause += min(pause, p.MaxBackoff-pause)
		}
		// Replicas that fell together do not return together.
		r.notBefore = now.Add(pause - time.Duration(r.service.core.rand.Int64N(int64(pause/4)+1)))
	}
}

func (r *Replica) forgive() {
	if r.Ends+r.Races > 0 {
		r.Ends, r.Failures, r.Races, r.Cause, r.notBefore = 0, 0, 0, "", time.Time{}
		r.save()
	}
}

// CrashLooping reports whether the replica has failed too often in a row.
func (r *Replica) CrashLooping() bool {
	return r.service.policy != nil && r.Failures >= r.service.policy.CrashLoop
}

// Crashes tells of the replica's failures.
func (r *Replica) Crashes() string {
	return fmt.Sprintf("%s has failed %d times in a row; last: %s", r.Name(), r.Failures, r.Cause)
}
