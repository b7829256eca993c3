package core

import (
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// A try follows one container from its grant to its end. Once it is logged it ends in one way only:
// by [Completed], if need be because it was released.
type try struct {
	*TryInfo // replaced, never changed, once it has been shown
	terms    *terms
	token    *records.Token // until the start
	limit    *timer         // of its run time

	failure  *records.Exit // why it has failed, whatever its exit will be
	known    *records.Exit // what we learned first-hand, ahead of the report
	reported *records.Exit // the report, if it came during the start

	state   tryState
	stopped bool // by us, or about to be
	notice  notice
}

// terms are what the log keeps of a spec with each try, so that they bind it even while it is unclaimed.
type terms struct {
	grace, runLimit time.Duration
	spread          string
}

// A notice is the kind of preemption notice that a try has had.
type notice uint8

const (
	noNotice notice = iota
	negotiable
	strict
)

type tryState uint8

const (
	held      tryState = iota + 1 // granted, and waiting for the rest of its group
	logging                       // its record is being committed
	preparing                     // its launch context is being built
	aborted                       // released, and it is certain that nothing ran
	starting                      // its node is being asked to start it
	fetching                      // its node has it, and the process has not been seen to begin
	running
	stopping // its node is being asked to stop it
	released // given back, and it ran or may have
	over
)

type tryEvent uint8

const (
	allGranted tryEvent = iota
	givenBack
	logged
	prepared
	rejected // its launch context is bad, or its node has refused it
	accepted
	unanswered
	launched
	stop
	stopReplied
	completed
	tryEvents
)

// transitions gives the next state. An event that a state does not list is late or early, and is ignored.
// A stop or a completion that comes while a try is starting is taken up again after the node's reply: the
// stop could overtake the start and miss, and only the reply can tell whether anything ran.
var transitions = [over + 1][tryEvents]tryState{
	held:      {allGranted: logging, givenBack: over, completed: over},
	logging:   {logged: preparing, completed: over},
	preparing: {prepared: starting, rejected: aborted, stop: aborted, completed: over},
	starting:  {accepted: fetching, rejected: aborted, unanswered: released},
	fetching:  {launched: running, stop: stopping, completed: over},
	running:   {stop: stopping, completed: over},
	stopping:  {stopReplied: released, completed: over},
	aborted:   {completed: over},
	released:  {completed: over},
}

// on makes the transition for an event, and reports whether there is one. A nil try has none.
func (tr *try) on(event tryEvent) bool {
	if tr == nil || transitions[tr.state][event] == 0 {
		return false
	}
	tr.state = transitions[tr.state][event]
	return true
}

func (c *Core) track(info *TryInfo, state tryState) *try {
	tr := &try{TryInfo: info, state: state}
	info.Task.try = tr
	c.tries.Set(info.ID(), tr)
	info.Task.unit.containers++
	return tr
}

func (c *Core) untrack(tr *try) {
	c.tries.Delete(tr.ID())
	c.cancel(tr.limit)
	tr.Task.try = nil
	tr.Task.unit.containers--
}

// record returns the log's record of the try as it is now.
func (tr *try) record() changelog.Record {
	like, t := tr.container.like, tr.Task
	return changelog.ContainerAdded{Container: changelog.Container{
		ID: tr.ID(), Node: like.Node, HTTPAddress: like.HTTPAddress, Resource: like.Resource, Time: tr.Started,
		Task: t.name, Version: t.unit.version, Try: tr.Number, Spread: tr.terms.spread, Grace: tr.terms.grace,
		RunLimit: tr.terms.runLimit, Began: tr.Began, Failure: tr.failure, Result: tr.resultText(),
	}}
}

// describe replaces what is known of a try's container.
func (c *Core) describe(tr *try, container *records.Container) {
	tr.TryInfo = new(*tr.TryInfo)
	tr.container = c.shared.container(container)
}

// OnNode returns the task's try if that has been handed to a node and has not ended, or else nil.
func (c *Core) OnNode(t *Task) *TryInfo {
	if t.try == nil || t.try.state < fetching {
		return nil
	}
	return t.try.TryInfo
}

// IsLive reports whether a container is that of a try which has not ended.
func (c *Core) IsLive(id records.ContainerID) bool { return c.tries.Get(id) != nil }

// Notice returns the preemption notice that the task's live try has had, if it has had one.
func (c *Core) Notice(t *Task) (Warn, bool) { return t.try.warning() }

// warning keeps a notice back until its try is in the log.
func (tr *try) warning() (Warn, bool) {
	if tr == nil || tr.notice == noNotice || tr.state <= logging {
		return Warn{}, false
	}
	return Warn{Try: tr.TryInfo, Strict: tr.notice == strict}, true
}

func (c *Core) warn(tr *try) {
	if w, ok := tr.warning(); ok {
		c.emit(w)
	}
}

func (in Threatened) apply(c *Core) error {
	if tr := c.tries.Get(in.ID); tr != nil && tr.notice == noNotice {
		if tr.notice = negotiable; in.Strict {
			tr.notice = strict
		}
		c.warn(tr)
	}
	return nil
}

func (in Updated) apply(c *Core) error {
	if tr := c.tries.Get(in.Container.ID); tr != nil && tr.state >= fetching {
		now := tr.Container()
		now.Resource, now.Execution, now.Version = in.Container.Resource, in.Container.Execution, in.Container.Version
		c.describe(tr, &now)
		c.showTry(tr, Running, true)
	}
	return nil
}
