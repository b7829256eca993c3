package reconcile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Inputs name an instance by its task. One that comes too late, or for another task, is ignored.

// MaxAddresses bounds the ports and the announced addresses of an instance together.
const MaxAddresses = 16

// preemptionWait is how long an instance with a preemption notice waits for its replacement.
// YARN's default leaves it 15 seconds in all.
const preemptionWait = 5 * time.Second

// Granted notes that a task has a container on a host, and waits to be launched.
func (c *Core) Granted(task, host string) {
	if i := c.instances[task]; i != nil {
		i.granted, i.offered, i.replica.service.shown = true, host, true
	}
}

// Probed notes a change of health. problem says why the instance is not passing.
func (c *Core) Probed(now time.Time, task string, health Health, problem string) {
	if i := c.instances[task]; i != nil {
		if i.health != health {
			i.since = now
		}
		i.health, i.problem, i.replica.service.shown = health, problem, true
	}
}

// StillLost notes that a probe which began at that time has found an instance [Lost].
func (c *Core) StillLost(task string, began time.Time) {
	if i := c.instances[task]; i != nil {
		i.silent = began
	}
}

// Dead notes that an instance has failed its probes for too long.
func (c *Core) Dead(now time.Time, task, cause string) {
	if i := c.instances[task]; i != nil && i.active() && i.ending == nil {
		i.charge(now, Ending{Failed, cause})
		i.advance(Stopping)
	}
}

// Ended notes that a task has ended, and holds no container.
func (c *Core) Ended(task string, ending Ending) {
	if i := c.instances[task]; i != nil {
		i.ending, i.replica.service.shown = &ending, true
	}
}

// Drained notes that the drain hook has returned, or has had its time.
func (c *Core) Drained(task string) {
	if i := c.instances[task]; i != nil && i.Stage == Leaving {
		i.advance(Stopping)
	}
}

// Forgotten notes that the log no longer has a task.
func (c *Core) Forgotten(task string) {
	if i := c.instances[task]; i != nil && i.Stage == Ended {
		delete(c.instances, task)
		i.replica.Instances = slices.DeleteFunc(i.replica.Instances, func(other *Instance) bool { return other == i })
		i.replica.save()
	}
}

// Evict notes that an instance must move, as it is [Preempted] or its [NodeDraining].
func (c *Core) Evict(now time.Time, task string, reason Reason) {
	i := c.instances[task]
	if i == nil || !i.active() {
		return
	}
	if reason == Preempted && i.leaveBy.IsZero() {
		i.leaveBy = now.Add(preemptionWait)
	}
	if i.Reason != reason && i.Reason != Preempted {
		i.Reason = reason
		i.replica.save()
	}
}

// Announce gives an instance an address of its own choice. It takes the place of any of that name.
func (c *Core) Announce(task, name, address string) error {
	i := c.instances[task]
	if i == nil {
		return errors.New("only a replica of a service can announce an address")
	}
	old, known := i.Announced[name]
	if old == address {
		return nil
	}
	if !known && len(i.Announced)+len(i.Ports) >= MaxAddresses {
		return fmt.Errorf("a replica has at most %d addresses", MaxAddresses)
	}
	announced := map[string]string{}
	maps.Copy(announced, i.Announced)
	announced[name] = address
	i.Announced = announced
	i.Revision++
	i.replica.save()
	return nil
}
