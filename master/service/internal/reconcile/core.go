package reconcile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Core holds all services of an application. It is not safe for concurrent use.
type Core struct {
	services  []*Service
	named     map[string]*Service
	instances map[string]*Instance // by task
	ports     map[hostPort]bool    // those that instances hold
	rand      *rand.Rand

	now       time.Time
	step      Step
	progress  bool      // a pass has changed something that is logged
	fullUntil time.Time // unless zero, when to see whether the log has room again
	refused   bool      // the latest step was
}

// A Step is the result of [Core.Reconcile]. It holds until the core is next called.
type Step struct {
	// Plans and Replicas are the records to commit. A replica that is [Replica.Empty] is deleted.
	Plans    []*Service
	Replicas []*Replica
	// Shown holds the services whose state looks different now.
	Shown []*Service
	// Actions are to be carried out in order.
	Actions []Action
	// Failure, unless empty, is why the application is to fail.
	Failure string
	// Wake, unless zero, is when to reconcile again even if nothing happens.
	Wake time.Time
}

// An Action is something to do for an instance.
type Action struct {
	Kind     ActionKind
	Instance *Instance
	// Pause is how long to wait before a Drain, for watchers to hear that the instance leaves.
	Pause time.Duration
}

// An ActionKind says what an [Action] is. An attempt gets each at most once for an instance.
type ActionKind int

const (
	// Start starts or claims the task, and has it probed. [Core.Granted] and [Core.Probed] follow.
	Start ActionKind = iota
	// Launch lets the task run in the container that it was granted.
	Launch
	// Drain runs the drain hook. [Core.Drained] follows.
	Drain
	// Stop stops the task. [Core.Ended] follows.
	Stop
	// Forget forgets the task, if there is one. [Core.Forgotten] follows.
	Forget

	actionKinds
)

// New returns a core without services. The seed decides its choice of ports.
func New(seed uint64) *Core {
	return &Core{
		named: map[string]*Service{}, instances: map[string]*Instance{}, ports: map[hostPort]bool{},
		rand: rand.New(rand.NewPCG(seed, 0)),
	}
}

// Service returns the service of a name, or nil.
func (c *Core) Service(name string) *Service { return c.named[name] }

// Instance returns the instance of a task, or nil.
func (c *Core) Instance(task string) *Instance { return c.instances[task] }

// Restore adds a service from the log. Nothing is done about it until it is claimed.
func (c *Core) Restore(name string, plan Plan) *Service {
	s := &Service{Plan: plan, core: c, name: name, logged: plan, restored: true, shown: true}
	c.services, c.named[name] = append(c.services, s), s
	return s
}

// Restore adds a replica from the log, and keeps it. hasTask tells which tasks the log has.
func (s *Service) Restore(number int, r *Replica, hasTask func(string) bool) {
	s.grow(number + 1)
	r.service, r.number, r.loggedCause, s.replicas[number] = s, number, r.Cause, r
	for _, i := range r.Instances {
		s.core.index(r, i)
		// A task that has had no container is not in the log, and is asked for again.
		if i.asked = hasTask(i.task); !i.asked && i.Host != "" {
			i.ending = &Ending{Interrupted, "its task is not in the log"}
		}
		i.granted = i.asked
		if i.live() {
			s.core.holdPorts(i)
		}
	}
}

// Resume takes up a service that was restored from the log of another application. None of its containers
// is alive, and only its number of replicas and its versions still count.
func (s *Service) Resume() {
	s.Established, s.Stopped, s.Failure, s.RolledBack = false, false, "", ""
	s.unlogged, s.restored = true, false
	for _, r := range s.replicas {
		r.forgive()
		for _, i := range r.Instances {
			s.core.freePorts(i)
			i.advance(Ended)
		}
	}
}

func (c *Core) index(r *Replica, i *Instance) {
	i.replica, i.task = r, r.Name()+"."+strconv.Itoa(i.Serial)
	c.instances[i.task] = i
}

// Claim gives a service its policy. If the log does not have the service, first is its plan.
func (c *Core) Claim(now time.Time, name string, policy Policy, first Plan) (*Service, error) {
	s := c.named[name]
	if s != nil && s.policy != nil {
		return nil, errors.New("this attempt has started it already")
	}
	if path := c.pathTo(name, policy.Needs, map[string]bool{}); path != nil {
		return nil, fmt.Errorf("its Needs make a cycle: %s needs %s", name, strings.Join(path, " needs "))
	}
	if s == nil {
		s = c.Restore(name, first)
		s.restored, s.unlogged = false, true
	}
	s.policy, s.claimed, s.progressed, s.shown = &policy, now, now, true
	for _, r := range s.replicas {
		r.backOff(now)
	}
	return s, nil
}

// pathTo returns a chain of needs that leads from one of from to goal, or nil.
func (c *Core) pathTo(goal string, from []string, seen map[string]bool) []string {
	for _, name := range from {
		if name == goal {
			return []string{name}
		}
		if s := c.named[name]; s != nil && s.policy != nil && !seen[name] {
			seen[name] = true
			if path := c.pathTo(goal, s.policy.Needs, seen); path != nil {
				return slices.Insert(path, 0, name)
			}
		}
	}
	return nil
}

// Reconcile takes in what has been noted since the last call, and returns what to do about it.
// Its cost is linear in the number of replicas.
func (c *Core) Reconcile(now time.Time) Step {
	if c.now = now; c.refused { // however long the refusal took, this step does without
		c.refused, c.fullUntil = false, now.Add(roomRetry)
	}
	if c.Full() && c.due(c.fullUntil) {
		c.fullUntil = time.Time{}
	}
	// One decision opens the way to the next, in the same service or in one that needs it.
	for c.progress = true; c.progress; {
		c.progress = false
		c.eachClaimed((*Service).observe)
		c.eachClaimed((*Service).decide)
	}
	c.eachClaimed((*Service).act)
	for _, s := range c.services {
		if s.unlogged || s.Plan != s.logged {
			s.before, s.logged, s.unlogged, s.shown = s.logged, s.Plan, false, true
			c.step.Plans = append(c.step.Plans, s)
		}
		if s.shown {
			s.shown = false
			c.step.Shown = append(c.step.Shown, s)
		}
	}
	step := c.step
	c.step = Step{}
	for _, r := range step.Replicas {
		r.changed, r.causeBefore, r.loggedCause = false, r.loggedCause, r.Cause
	}
	return step
}

func (c *Core) eachClaimed(f func(*Service)) {
	for _, s := range c.services {
		if s.policy != nil {
			f(s)
		}
	}
}

// due reports whether t has come. If not, the core will be woken for it.
func (c *Core) due(t time.Time) bool {
	if !c.now.Before(t) {
		return true
	}
	if c.step.Wake.IsZero() || t.Before(c.step.Wake) {
		c.step.Wake = t
	}
	return false
}

// save has the replica's record committed in this step.
func (r *Replica) save() {
	c := r.service.core
	c.progress, r.service.shown = true, true
	if !r.changed {
		r.changed, c.step.Replicas = true, append(c.step.Replicas, r)
	}
}

// Empty reports whether the replica needs no record.
func (r *Replica) Empty() bool {
	return len(r.Instances) == 0 && (r.number >= r.service.Wanted() || r.Ends+r.Races == 0)
}
