package reconcile

import (
	"fmt"
	"slices"
)

// decide changes the records so that what is there comes closer to what is wanted.
func (s *Service) decide() {
	s.judge()
	s.followNeeds()
	// spare is how many ready instances may go.
	spare := s.census.available - s.Wanted() + s.policy.MaxUnavailable
	if s.census.cramped {
		spare += s.policy.WithoutRoom - s.policy.MaxUnavailable
	}
	s.retire(&spare, (*Instance).doomed)
	s.retire(&spare, (*Instance).redundant)
	s.retire(&spare, (*Instance).inTheWay)
	if s.core.Full() {
		return
	}
	s.replenish()
	if s.policy.MaxUnavailable > 0 {
		s.retire(&spare, (*Instance).awaitsTurn)
	}
}

// judge ends an upgrade that is over, one way or the other, and fails the application if it is time to.
func (s *Service) judge() {
	if s.settled() && !s.Established && s.Wanted() > 0 {
		s.Established, s.core.progress = true, true
	}
	for _, r := range s.replicas {
		switch {
		case !r.CrashLooping():
		case s.Upgrading:
			s.rollBack(r.Crashes())
		case s.policy.FailApplication && s.Failure == "":
			s.Failure = fmt.Sprintf("service %s is in a crash loop: %s", s.name, r.Crashes())
		}
	}
	switch {
	case !s.Upgrading:
	case s.upgraded():
		s.Upgrading, s.Previous, s.core.progress = false, "", true
	case s.census.outgoing: // a long drain is not the new version's fault
	case s.core.due(s.progressed.Add(s.policy.UpgradeTimeout)):
		s.rollBack(fmt.Sprintf("no further replica was ready within %v%s", s.policy.UpgradeTimeout, s.laggard()))
	}
}

// upgraded reports whether every wanted replica has been ready in the wanted version, and no other is in service.
func (s *Service) upgraded() bool {
	for _, r := range s.replicas {
		stale := r.count(func(i *Instance) bool { return i.active() && i.Version != s.Version })
		proven := r.count(func(i *Instance) bool { return i.active() && i.Proven })
		if stale > 0 || proven == 0 && r.number < s.Wanted() {
			return false
		}
	}
	return true
}

// laggard tells of an instance that holds an upgrade up.
func (s *Service) laggard() string {
	for _, r := range s.replicas {
		if i := r.keeper(); i != nil && !i.Ready {
			phase, detail := i.Phase()
			return fmt.Sprintf("; %s was %s: %s", r.Name(), phase, detail)
		}
	}
	return ""
}

// mustGo returns why the instance is not one to keep, or "".
func (i *Instance) mustGo() Reason {
	reason := i.unwanted()
	if reason == "" && i.health == Lost {
		return Replaced
	}
	return reason
}

// unwanted returns why the instance would have to go even if it were healthy, or "".
func (i *Instance) unwanted() Reason {
	switch s := i.replica.service; {
	case s.Stopped:
		return ServiceStopped
	case i.replica.number >= s.Replicas:
		return ScaledDown
	case i.Reason != "":
		return i.Reason
	case i.Version != s.Version:
		return Upgraded
	}
	return ""
}

// keeper returns the active instance that is to run the replica from now on, or nil. Of two it
// prefers one that serves, and then the older.
func (r *Replica) keeper() (best *Instance) {
	for _, i := range r.Instances {
		if i.active() && i.mustGo() == "" && (best == nil || i.mayServe() && !best.mayServe()) {
			best = i
		}
	}
	return best
}

// doomed reports whether the instance is about to be preempted, and can wait no longer.
func (i *Instance) doomed() bool { return !i.leaveBy.IsZero() && i.replica.service.core.due(i.leaveBy) }

// redundant reports whether nothing is gained by keeping an instance that is not its replica's keeper.
func (i *Instance) redundant() bool {
	switch r := i.replica; {
	case !i.mayServe() || r.number >= r.service.Wanted():
		return true
	case i.health == Lost && i.unwanted() == "":
		return i.writtenOff()
	default:
		return r.count(i.succeededBy) > 0
	}
}

// succeededBy reports whether other, of the same replica, serves in the instance's place. A replacement
// that must go in its turn still stands in for those before it.
func (i *Instance) succeededBy(other *Instance) bool {
	return other.available() && (other.Serial > i.Serial || other == i.replica.keeper())
}

// writtenOff reports whether a Lost instance is no longer to be waited for, however few others are ready.
// That takes a failed probe that began after its successor was ready. An earlier one may date from when
// the master was cut off.
func (i *Instance) writtenOff() bool {
	r := i.replica
	outlasted := func(other *Instance) bool { return i.succeededBy(other) && i.silent.After(other.since) }
	return i.health == Lost && (r.number >= r.service.Wanted() || r.count(outlasted) > 0)
}

// inTheWay reports whether the instance may hold the room for which its replacement waits.
func (i *Instance) inTheWay() bool {
	keeper := i.replica.keeper()
	return keeper != nil && keeper.cramped() && i.health != Lost
}

// awaitsTurn reports whether the instance has no replacement under way.
func (i *Instance) awaitsTurn() bool { return i.replica.keeper() == nil && i.health != Lost }

// retire has those instances leave that are not keepers and are chosen, as far as the bound allows.
// Replicas are replaced from the lowest number up, and scaled down from the highest.
func (s *Service) retire(spare *int, chosen func(*Instance) bool) {
	for _, r := range s.replicas[:s.Wanted()] {
		r.retire(spare, chosen)
	}
	for _, r := range slices.Backward(s.replicas[s.Wanted():]) {
		r.retire(spare, chosen)
	}
}

func (r *Replica) retire(spare *int, chosen func(*Instance) bool) {
	keeper := r.keeper()
	for _, i := range r.Instances {
		if !i.active() || i == keeper {
			continue
		}
		cost := 0
		if i.available() {
			cost = 1
		}
		if chosen(i) && (*spare >= cost || !i.mayServe() || i.doomed() || i.writtenOff()) {
			*spare -= cost
			i.leave()
		}
	}
}

func (i *Instance) leave() {
	if i.Reason = i.mustGo(); i.Reason == "" {
		i.Reason = Replaced
	}
	if i.Proven {
		i.advance(Leaving)
	} else {
		i.advance(Stopping)
	}
}

// replenish gives a keeper to each wanted replica that lacks one. Where the replica still has another
// instance that takes one of the extras, which go to the most urgent first.
func (s *Service) replenish() {
	wanted, extras := s.replicas[:s.Wanted()], s.policy.MaxExtra
	for _, r := range wanted {
		extras -= max(r.count((*Instance).live)-1, 0)
	}
	for _, urgentOnly := range []bool{true, false} {
		for _, r := range wanted {
			if r.keeper() != nil || urgentOnly && r.count((*Instance).canWait) > 0 {
				continue
			}
			if r.count((*Instance).live) > 0 {
				if extras <= 0 {
					continue
				}
				extras--
			}
			s.Serial++
			i := &Instance{Serial: s.Serial, Version: s.Version}
			r.Instances = append(r.Instances, i)
			s.core.index(r, i)
			r.save()
		}
	}
}

// canWait reports whether the instance serves, and can go on doing so.
func (i *Instance) canWait() bool { return i.Ready && i.Reason != Preempted }
