package core

import (
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// exitWait is how long the ResourceManager has to report what ended while no attempt was up, before a
// try that it may not have listed is held to its run limit.
const exitWait = 10 * time.Second

// A Report tells what became of the tries that earlier attempts left running. Package master documents it.
type Report struct {
	Adopted  []*TryInfo
	Ended    []*Ending
	Awaited  []*TryInfo
	Released []records.ContainerID
}

type recovery struct {
	Report  // without Awaited
	awaited map[records.ContainerID]*TryInfo
	// unlisted says that the list of survivors was lost, so that an adopted try may have ended.
	unlisted bool
}

// Report returns what is known so far. Its slices must not be changed.
func (c *Core) Report() Report {
	r := c.recovery.Report
	r.Awaited = slices.SortedFunc(maps.Values(c.recovery.awaited), func(a, b *TryInfo) int { return a.ID().Compare(b.ID()) })
	return r
}

func (in Recover) apply(c *Core) error {
	state := &in.State
	c.tasks = make(map[string]*Task, len(state.Tasks))
	c.liftBlacklist(state.Values)

	var units []*Unit
	for _, name := range slices.Sorted(maps.Keys(state.Groups)) {
		if g := state.Groups[name]; len(g.Members) > 0 {
			units = append(units, c.restore(c.addUnit(name, g.Version, g.Members...), g.Retries, state))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state.Tasks)) {
		if t := state.Tasks[name]; c.tasks[name] == nil {
			units = append(units, c.restore(c.addUnit("", t.Version, name), t.Retries, state))
		}
	}
	c.join(&in)
	for _, u := range units {
		c.resume(u, state.Tasks[u.tasks[0].name])
	}
	return nil
}

// restore gives a unit the tries and endings that the log has for it. A program can write a log that no
// master would: a member that has had no try beside others that have gets an unknown outcome, and the
// live container of a task that has ended is no task's.
func (c *Core) restore(u *Unit, retries changelog.Retries, state *changelog.State) *Unit {
	u.setCounts(retries)
	over := state.Tasks[u.tasks[0].name].Outcome != changelog.Unfinished
	tried := slices.ContainsFunc(u.tasks, func(t *Task) bool { return state.Tasks[t.name].Last.ID != records.ContainerID{} })
	for _, t := range u.tasks {
		logged := state.Tasks[t.name]
		last := &logged.Last
		u.generation, u.stopRequested = max(u.generation, int32(last.Try)), u.stopRequested || logged.StopRequested
		if !tried {
			continue
		}
		container := records.Container{ID: last.ID, Node: last.Node, HTTPAddress: last.HTTPAddress, Resource: last.Resource}
		info := &TryInfo{Task: t, Number: last.Try, Started: last.Time, Began: last.Began, container: c.shared.container(&container)}
		info.setResult(last.Result)
		if _, live := state.Live[last.ID]; live && !over {
			tr := c.track(info, fetching)
			tr.terms, tr.failure = c.shared.terms(terms{last.Grace, last.RunLimit, last.Spread}), last.Failure
		} else {
			t.ending = &Ending{Try: info, Exit: logged.Exit, Time: logged.Exited}
		}
	}
	return u
}

// join sorts the logged tries by what the registration says of them. The completions and the late
// survivors that settle the rest come as inputs.
func (c *Core) join(in *Recover) {
	listed := make(map[records.ContainerID]bool, len(in.Survivors))
	for i := range in.Survivors {
		listed[in.Survivors[i].ID] = true
		c.survived(&in.Survivors[i])
	}
	c.recovery.awaited, c.recovery.unlisted = map[records.ContainerID]*TryInfo{}, in.SurvivorsUnknown
	for _, id := range slices.SortedFunc(c.tries.Keys(), records.ContainerID.Compare) {
		tr := c.tries.Get(id)
		c.emit(Expect{ID: id, Node: tr.Node(), Spread: tr.terms.spread})
		if listed[id] || in.SurvivorsUnknown {
			c.recovery.Adopted = append(c.recovery.Adopted, tr.TryInfo)
		} else {
			c.recovery.awaited[id] = tr.TryInfo
		}
	}
	if len(c.recovery.awaited) == 0 {
		c.emit(Recovered{})
	}
}

// resume shows a restored unit, and takes up what the last attempt was doing with it.
func (c *Core) resume(u *Unit, logged changelog.Task) {
	v := View{Failures: u.counts().Failures, Interruptions: u.counts().Interruptions}
	switch {
	case logged.Outcome != changelog.Unfinished:
		v.State, v.End = Ended, u.end(logged.Outcome, logged.Cause)
		c.stats.Over += len(u.tasks)
	case u.containers > 0:
		v.State, u.phase = Running, active
		u.stopping = u.stopRequested || slices.ContainsFunc(u.endings(), func(e *Ending) bool { return !e.Exit.Success() })
	default:
		c.decide(u)
	}
	for _, t := range u.tasks {
		v.Try, v.Ending = nil, t.ending
		if t.ending != nil {
			v.Try = t.ending.Try
		}
		if t.try != nil {
			v.Try = t.try.TryInfo
			c.resumeTry(t.try)
		}
		c.show(t, v, true)
	}
}

func (c *Core) resumeTry(tr *try) {
	switch {
	case tr.doomed():
		c.stop(tr)
	case tr.Began.IsZero():
		c.watch(tr)
	default:
		tr.on(launched)
		c.resumeLimit(tr)
	}
}

// resumeLimit holds a try of an earlier attempt to its run limit, once there is reason to think that it
// still runs. It may have ended in time while no attempt was up.
func (c *Core) resumeLimit(tr *try) {
	switch {
	case tr.state != running || tr.terms.runLimit == 0 || tr.limit != nil || c.recovery.awaited[tr.ID()] != nil:
	case c.recovery.unlisted:
		c.limitRun(tr, exitWait)
	default:
		c.limitRun(tr, 0)
	}
}

func (in Survived) apply(c *Core) error {
	if tr := c.survived(&in.Container); tr != nil && c.heardOf(tr.ID()) {
		c.recovery.Adopted = append(c.recovery.Adopted, tr.TryInfo)
		v := *tr.Task.view
		v.Try = new(*v.Try)
		v.Try.container = tr.container
		c.show(tr.Task, v, false)
		c.resumeLimit(tr)
	}
	return nil
}

// survived returns the try of a container that an earlier attempt has left. One that has none is stopped.
func (c *Core) survived(survivor *records.Container) *try {
	tr := c.tries.Get(survivor.ID)
	switch {
	case tr == nil:
		c.recovery.Released = append(c.recovery.Released, survivor.ID)
		c.stopContainer(StopContainer{ID: survivor.ID, Node: survivor.Node, Unlogged: true})
	case survivor.HTTPAddress != "": // the cluster's record is fuller than the log's
		c.describe(tr, survivor)
	}
	return tr
}

// heardOf ends the wait for word of a container, and reports whether there was one.
func (c *Core) heardOf(id records.ContainerID) bool {
	r := &c.recovery
	if r.awaited[id] == nil {
		return false
	}
	if delete(r.awaited, id); len(r.awaited) == 0 {
		r.awaited = nil // a map never gives its room back
		c.emit(Recovered{})
	}
	return true
}
