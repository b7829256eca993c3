package reconcile

import "cmp"

// A Phase is what users are shown of an instance's state. Package service documents the phases.
type Phase string

// The phases.
const (
	PhaseWaiting  Phase = "waiting"
	PhasePending  Phase = "pending"
	PhaseStarting Phase = "starting"
	PhaseReady    Phase = "ready"
	PhaseUnready  Phase = "unready"
	PhaseDraining Phase = "draining"
	PhaseStopping Phase = "stopping"
)

// Phase returns the phase of an instance that has not ended, and what there is to add.
func (i *Instance) Phase() (_ Phase, detail string) {
	r, s := i.replica, i.replica.service
	switch {
	case i.Stage == Leaving:
		return PhaseDraining, string(i.Reason)
	case i.Stage != Active:
		return PhaseStopping, cmp.Or(string(i.Reason), r.Cause)
	case i.ending != nil: // its service is unclaimed
		return PhaseStopping, i.ending.Cause
	case i.Ready:
		return PhaseReady, ""
	case i.Proven:
		return PhaseUnready, i.problem
	case i.Host != "":
		return PhaseStarting, cmp.Or(i.problem, "it has not been probed yet")
	case s.awaiting != "" && s.core.named[s.awaiting] == nil:
		return PhaseWaiting, "it needs " + s.awaiting + ", which has not been started"
	case s.awaiting != "":
		return PhaseWaiting, "it needs " + s.awaiting + ", which is not ready"
	case i.asked:
		return PhasePending, "it has no container yet"
	case s.core.now.Before(r.notBefore):
		return PhaseWaiting, "backing off after: " + r.Cause
	}
	return PhaseWaiting, "others must end first"
}

// A State sums a service up. Package service documents the states.
type State string

// The states.
const (
	StateStarting    State = "starting"
	StateReady       State = "ready"
	StateChanging    State = "changing"
	StateUpgrading   State = "upgrading"
	StateRollingBack State = "rolling back"
	StateCrashLoop   State = "crash loop"
	StateStopping    State = "stopping"
	StateStopped     State = "stopped"
)

// State returns the state of the service and, for a crash loop, an account of it.
func (s *Service) State() (_ State, problem string) {
	live, kept, stale := 0, 0, 0
	for _, r := range s.replicas {
		live += r.count((*Instance).live)
		stale += r.count(func(i *Instance) bool { return i.live() && i.Version != s.Version })
		if i := r.keeper(); i != nil && i.Ready {
			kept++
		} else if r.CrashLooping() && problem == "" {
			problem = r.Crashes()
		}
	}
	switch {
	case s.Stopped && live == 0:
		return StateStopped, ""
	case s.Stopped:
		return StateStopping, ""
	case problem != "":
		return StateCrashLoop, problem
	case s.Upgrading:
		return StateUpgrading, ""
	case stale > 0 && s.RolledBack != "":
		return StateRollingBack, ""
	case stale > 0:
		return StateUpgrading, ""
	case kept == s.Replicas && live == kept:
		return StateReady, ""
	case !s.Established:
		return StateStarting, ""
	}
	return StateChanging, ""
}
