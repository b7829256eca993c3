package core

import (
	"fmt"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// ClaimWait is how long a recovered unit may need a spec for its next try before it counts as stalled.
const ClaimWait = 5 * time.Second

// A Unit is a group, or a task on its own. Its exported methods may be called from any goroutine.
type Unit struct {
	*label
	tasks  []*Task
	policy *Policy // nil while it is unclaimed

	retries    *changelog.Retries // nil for the zero value, which most have; never changed
	timer      *timer             // the back-off, the wait for a claim, or the group's time-out
	generation int32
	containers int32 // how many of its tasks hold one

	phase         phase
	stopping      bool // this generation's tries are to be stopped
	stopRequested bool // by the caller
}

// newUnit returns a unit of blank tasks. A lone task and its unit are one object for the garbage collector.
func newUnit(tasks int) *Unit {
	first := new(struct {
		unit  Unit
		task  Task
		tasks [1]*Task
	})
	first.tasks[0] = &first.task
	u := &first.unit
	for u.tasks = first.tasks[:]; len(u.tasks) < tasks; {
		u.tasks = append(u.tasks, &Task{})
	}
	return u
}

// A label is what a unit is known by, beside the names of its tasks.
type label struct {
	group   string // empty for a lone task
	version string
}

type phase uint8

const (
	idle      phase = iota // backing off, or unclaimed
	gathering              // asking for containers
	active                 // a generation has begun, and some of its tries have not ended
	ended
)

// Group returns the name of the group, or "" for a lone task.
func (u *Unit) Group() string { return u.group }

// Version returns that of the unit's spec.
func (u *Unit) Version() string { return u.version }

// Tasks returns the unit's tasks. The slice must not be changed.
func (u *Unit) Tasks() []*Task { return u.tasks }

func (u *Unit) counts() (r changelog.Retries) {
	if u.retries != nil {
		r = *u.retries
	}
	return r
}

func (u *Unit) setCounts(r changelog.Retries) {
	if r != u.counts() {
		u.retries = new(r)
	}
}

// gather asks for a container for each task.
func (c *Core) gather(u *Unit) {
	u.phase = gathering
	for _, t := range u.tasks {
		c.ask(t)
	}
}

func (in Granted) apply(c *Core) error {
	t, u := in.Task, in.Task.unit
	if t.ask != asked {
		c.emit(Release{in.Container.ID})
		return nil
	}
	t.ask = notAsking
	c.track(&TryInfo{Task: t, container: c.shared.container(&in.Container)}, held).token = new(in.Container.Token)
	switch {
	case int(u.containers) == len(u.tasks):
		c.begin(u)
	case !u.timer.pending():
		u.timer = c.after(u.policy.Timeout, timeOut{u})
	}
	return nil
}

func (in AskFailed) apply(c *Core) error {
	if t, u := in.Task, in.Task.unit; t.ask == asked {
		t.ask = notAsking
		c.giveBack(u)
		c.commit(u.conclude(change{}, u.end(in.Outcome, in.Cause)))
	}
	return nil
}

// giveBack cancels a unit's asks, and releases what it holds for a generation that will not begin.
func (c *Core) giveBack(u *Unit) {
	c.cancel(u.timer)
	u.phase = idle
	for _, t := range u.tasks {
		if t.ask == asked {
			c.emit(CancelAsk{t})
		}
		t.ask = notAsking
		if tr := t.try; tr != nil && tr.on(givenBack) {
			c.untrack(tr)
			c.emit(Release{tr.ID()})
		}
	}
}

// timeOut ends the gathering of a group that holds some containers and lacks others.
type timeOut struct{ unit *Unit }

func (a timeOut) run(c *Core) {
	u := a.unit
	if u.containers == 0 { // it has lost them and blocks nobody, so the next grant starts the time again
		return
	}
	cause := fmt.Sprintf("group %s got %d of its %d containers within %v", u.group, u.containers, len(u.tasks), u.policy.Timeout)
	c.giveBack(u)
	var ch change
	u.charge(&ch, records.BlameCluster)
	u.setCounts(u.policy.expire(u.counts(), records.BlameCluster, c.now))
	var end *End
	if u.policy.allowsInterruptions(u.counts()) {
		c.backOff(u, c.now)
	} else {
		end = u.end(changelog.TimedOut, cause)
	}
	c.commit(u.conclude(ch, end))
}

// begin logs a try for each task in one commit, and launches them after that.
func (c *Core) begin(u *Unit) {
	c.cancel(u.timer)
	u.phase, u.stopping, u.timer = active, false, nil
	u.generation++

	var ch change
	if u.group != "" {
		ch.record(u.groupRecord())
	}
	tries := make(launchAll, len(u.tasks))
	for i, t := range u.tasks {
		tr := t.try
		tr.on(allGranted)
		tr.Number, tr.Started = int(u.generation), c.now // nobody has been shown it yet
		tr.terms = c.shared.terms(terms{u.policy.Grace, u.policy.RunLimit, t.kind.Placement.Spread})
		ch.record(tr.record())
		tries[i] = tr
	}
	ch.then(tries)
	c.commit(ch)
}

// tryEnded adds to ch, which logs the end of one of the unit's tries, what follows from that end.
func (c *Core) tryEnded(u *Unit, exit records.Exit, ch change) change {
	if u.containers > 0 {
		if !exit.Success() {
			u.stopTries(&ch)
		}
		return ch
	}
	u.phase = idle
	switch blamed := culprit(u.endings()); {
	case u.stopRequested:
		return u.conclude(ch, u.end(changelog.Stopped, ""))
	case blamed.Exit.Success():
		return u.conclude(ch, u.end(changelog.Succeeded, ""))
	default:
		u.charge(&ch, blamed.Exit.Blame())
		return u.conclude(ch, c.decide(u))
	}
}

// charge counts a generation that did not succeed.
func (u *Unit) charge(ch *change, blame records.Blame) {
	u.setCounts(charged(u.counts(), blame))
	ch.then(countCharge{failure: blame == records.BlameTask})
}

// decide settles what follows a generation that did not succeed and has been counted. It returns
// the unit's end, or nil if the unit now waits: for its back-off, or for a spec.
func (c *Core) decide(u *Unit) *End {
	if u.policy == nil {
		u.timer = c.after(ClaimWait, stall{u})
		return nil
	}
	if u.generation == 0 { // a group that has only ever timed out
		c.backOff(u, time.Time{})
		return nil
	}
	endings := u.endings()
	blamed := culprit(endings)
	u.setCounts(u.policy.expire(u.counts(), blamed.Exit.Blame(), blamed.Time))
	ok, why := u.policy.allows(endings, u.counts())
	if ok {
		u.setCounts(u.policy.resetBackoff(u.counts(), blamed))
		c.backOff(u, blamed.Time)
		return nil
	}
	if u.group != "" {
		if why != "" {
			why = " (" + why + ")"
		}
		why = fmt.Sprintf("group %s gave up after member %s: %v%s", u.group, blamed.Try.Task, blamed.Exit, why)
	}
	return u.end(changelog.Failed, why)
}

// backOff gathers again once the pause, counted from since, is over.
func (c *Core) backOff(u *Unit, since time.Time) {
	pause := u.policy.backoff(u.counts(), c.config.Attempt.Application.String()+u.tasks[0].name)
	// The clock of an earlier attempt's host may have been ahead.
	u.timer = c.after(min(pause, since.Add(pause).Sub(c.now)), regather{u})
}

type regather struct{ unit *Unit }

func (a regather) run(c *Core) { c.gather(a.unit) }

// stall ends the waits for a unit that cannot go on until it is claimed.
type stall struct{ unit *Unit }

func (a stall) run(c *Core) {
	if a.unit.tasks[0].view.State != Pending { // its last exit has yet to be committed
		a.unit.timer = c.after(ClaimWait, a)
		return
	}
	for _, t := range a.unit.tasks {
		v := *t.view
		v.Stalled = true
		c.show(t, v, false)
	}
	c.emit(Settled{a.unit})
}

// stopTries has the generation's tries stopped once ch is committed.
func (u *Unit) stopTries(ch *change) {
	if u.stopping {
		return
	}
	u.stopping = true
	for _, t := range u.tasks {
		if t.try != nil {
			ch.then(stopTry{t.try})
		}
	}
}

// end ends the unit, which holds no container.
func (u *Unit) end(outcome changelog.Outcome, cause string) *End {
	u.phase = ended
	end := &End{Outcome: outcome, Cause: Shorten(cause, loggedCause), Blamed: u.tasks[0]}
	if endings := u.endings(); len(endings) > 0 {
		end.Blamed = culprit(endings).Try.Task
	}
	return end
}

// conclude adds to ch the unit's retry counts and its end, if it has one, and has them shown.
func (u *Unit) conclude(ch change, end *End) change {
	switch {
	case u.group != "":
		ch.record(u.groupRecord())
	case u.retries != nil:
		ch.record(changelog.TaskRetried{Name: u.tasks[0].name, Retries: u.counts()})
	}
	if end != nil {
		for _, t := range u.tasks {
			ch.record(changelog.TaskEnded{Name: t.name, Version: u.version, Outcome: end.Outcome, Cause: end.Cause})
		}
	}
	ch.then(showUnit{u, u.counts().Failures, u.counts().Interruptions, end})
	return ch
}

func (u *Unit) groupRecord() changelog.Record {
	group := changelog.Group{Name: u.group, Version: u.version, Retries: u.counts()}
	for _, t := range u.tasks {
		group.Members = append(group.Members, t.name)
	}
	return changelog.GroupChanged{Group: group}
}

// endings returns those of the latest generation, or none before the first.
func (u *Unit) endings() []*Ending {
	endings := make([]*Ending, 0, len(u.tasks))
	for _, t := range u.tasks {
		if t.ending != nil {
			endings = append(endings, t.ending)
		}
	}
	return endings
}
