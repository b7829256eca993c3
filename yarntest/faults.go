package yarntest

import (
	"errors"
	"fmt"
	"time"

	"github.com/yarnam/yarnam/records"
)

// No fault waits for anything, so an interceptor or a container may inject any.

// StopRM crashes the ResourceManager. Containers go on, and callers retry.
func (c *Cluster) StopRM() { c.rm.Stop() }

// StartRM brings a stopped ResourceManager back. As after a real restart it has
// forgotten asks, and grants that were never launched, and says nothing of
// them. Masters must register again. Containers, and completions that were not
// acknowledged, return as each node rejoins.
func (c *Cluster) StartRM() { c.startRMInstance(c.rm.Instance()) }

// RestartRM is [Cluster.StopRM] followed by [Cluster.StartRM].
func (c *Cluster) RestartRM() {
	c.StopRM()
	c.StartRM()
}

// FailOver is a restart in which the other ResourceManager takes over. It needs
// [Options.HA].
func (c *Cluster) FailOver() error {
	if !c.opts.HA {
		return errors.New("yarntest: FailOver needs Options.HA")
	}
	c.StopRM()
	c.startRMInstance(1 - c.rm.Instance())
	return nil
}

func (c *Cluster) startRMInstance(instance int) {
	c.rm.Start(instance)
	for _, n := range c.allNodes() {
		n.wake()
	}
}

// CutConnections closes every connection to the ResourceManager, which is
// otherwise unharmed.
func (c *Cluster) CutConnections() { c.rm.CutConnections() }

// RollKeys replaces the keys that sign tokens. Each master is sent a new token
// with its next reply; the old one fails after the next roll, or after 1.5 times
// the masters' expiry time. A node's new token comes with the next grant there,
// once the node has its keys.
func (c *Cluster) RollKeys() { c.rm.RollKeys() }

// LoseNode crashes a node with its containers, and has the ResourceManager
// declare it lost without the usual ten minutes' wait. For the wait, call
// [Node.Close] instead.
func (c *Cluster) LoseNode(id records.NodeID) error {
	n := c.Node(id)
	if n == nil {
		return fmt.Errorf("yarntest: the cluster has no node %v", id)
	}
	n.crash()
	c.rm.ExpireNode(id)
	return nil
}

// DrainNode decommissions a node gracefully. It gets no more containers, and is
// shut down once every application that ran there has finished. After the
// timeout it is shut down anyway, and its containers are lost.
func (c *Cluster) DrainNode(id records.NodeID, timeout time.Duration) error {
	return named(c.rm.DrainNode(id, timeout))
}

// WarnPreemption sends a container's master a preemption notice, and does no more.
func (c *Cluster) WarnPreemption(id records.ContainerID) error {
	return named(c.rm.WarnPreemption(id))
}

// Preempt takes a container away, with exit code -102.
func (c *Cluster) Preempt(id records.ContainerID) error { return named(c.rm.Preempt(id)) }

// ExpireGrant ends a grant as if its ten minutes to be launched were over, with
// exit code -100. It fails if the ResourceManager has seen the container run.
// The container's token stays valid: if it is launched after all, it is killed.
func (c *Cluster) ExpireGrant(id records.ContainerID) error { return named(c.rm.ExpireGrant(id)) }

// DropExit has the ResourceManager tell no master when a container ends, as Hadoop's
// may if that coincides with a heartbeat. It fails unless the container is an earlier
// attempt's. A restart of the ResourceManager undoes it.
func (c *Cluster) DropExit(id records.ContainerID) error { return named(c.rm.DropExit(id)) }

// KillContainer does what kill -9 would: the container ends with exit code 137.
// A Go function has lost its connections by the time KillContainer returns.
func (c *Cluster) KillContainer(id records.ContainerID) error {
	for _, n := range c.allNodes() {
		if n.kill(id) {
			return nil
		}
	}
	return fmt.Errorf("yarntest: %v is not running on any node", id)
}

// KillMaster kills the container of an application's current master, as
// [Cluster.KillContainer] does. That counts as a failed attempt.
func (c *Cluster) KillMaster(id records.ApplicationID) error {
	app, err := c.Application(id)
	if err != nil {
		return err
	}
	if app.Master == (records.ContainerID{}) {
		return fmt.Errorf("yarntest: the master of %v has no container: it is unmanaged, or waits for one", id)
	}
	return c.KillContainer(app.Master)
}

// named marks an error, if there is one, as this package's.
func named(err error) error {
	if err != nil {
		return fmt.Errorf("yarntest: %w", err)
	}
	return nil
}
