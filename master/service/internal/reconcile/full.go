package reconcile

import (
	"math"
	"slices"
	"time"
)

// A log that is full takes a commit only if that does not grow it. Services must still be able to shrink then,
// and to keep discovery true. So each record is padded to the size of its Largest form, and the core can do
// without whatever would make one larger than that.

const (
	// roomRetry is how long the core goes without new instances and launches after a refusal.
	roomRetry = time.Second
	// noRoom stands in for a text that the log would not take.
	noRoom = "(the change log had no room for the cause)"
)

// Largest returns a plan whose record is as long as this one's can become while the log is full.
func (p Plan) Largest() Plan {
	p.Replicas, p.Established, p.Stopped = math.MaxInt32, true, true
	p.RolledBack, p.Failure = longestText(p.RolledBack), longestText(p.Failure)
	return p
}

// Largest returns a replica whose record is as long as this one's can become while the log is full.
func (r *Replica) Largest() *Replica {
	largest := &Replica{Ends: math.MaxInt32, Failures: math.MaxInt32, Races: math.MaxInt32, Cause: longestText(r.Cause)}
	for _, i := range r.Instances {
		longest := *i
		longest.Stage, longest.Reason, longest.Ready, longest.Proven = Ended, Moved, true, true
		largest.Instances = append(largest.Instances, &longest)
	}
	return largest
}

func longestText(text string) string {
	if text == noRoom {
		return text
	}
	return text + noRoom
}

// Full reports whether the core is holding new instances and launches back, for want of room in the log.
func (c *Core) Full() bool { return !c.fullUntil.IsZero() }

// Refused notes that the log had no room for the latest step, none of which has been shown or carried out. It must
// be the next call after [Core.Reconcile]. The next step has the same changes, but for new instances and launches.
// If that is refused too, the one after it does without new accounts of failures, and so grows no record.
func (c *Core) Refused(step Step) {
	for _, a := range step.Actions {
		if a.Instance.done[a.Kind] = false; a.Kind == Launch {
			a.Instance.unlaunch()
		}
	}
	for _, s := range step.Plans {
		s.logged, s.unlogged, s.Serial = s.before, true, s.before.Serial
		if c.Full() {
			s.RolledBack, s.Failure = cutText(s.RolledBack, s.logged.RolledBack), cutText(s.Failure, s.logged.Failure)
		}
	}
	for _, r := range step.Replicas {
		r.dropUnlogged()
		if r.save(); c.Full() {
			r.Cause = cutText(r.Cause, r.causeBefore)
		}
		r.loggedCause = r.causeBefore
	}
	for _, s := range step.Shown {
		s.shown = true
	}
	c.step.Failure, c.refused = step.Failure, true
}

func cutText(text, logged string) string {
	if text == "" || text == logged {
		return text
	}
	return noRoom
}

// unlaunch has the instance wait in its container again.
func (i *Instance) unlaunch() {
	i.replica.service.core.freePorts(i)
	i.offered, i.Host, i.Ports, i.Told = i.Host, "", nil, 0
	i.Revision--
}

// dropUnlogged drops the instances that are later than the service's serial.
func (r *Replica) dropUnlogged() {
	s := r.service
	r.Instances = slices.DeleteFunc(r.Instances, func(i *Instance) bool {
		if i.Serial > s.Serial {
			delete(s.core.instances, i.task)
		}
		return i.Serial > s.Serial
	})
}
