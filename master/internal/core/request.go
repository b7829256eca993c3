package core

import (
	"errors"
	"fmt"
	"slices"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/records"
)

// The errors of the caller's requests. Package master documents them.
var (
	ErrSpecChanged = errors.New("spec changed")
	ErrNotRunning  = errors.New("it is not running")
	ErrNotEnded    = errors.New("it has not ended")
)

// Known returns the unit that in would claim, or nil if it would add one.
func (c *Core) Known(in Start) *Unit {
	if in.Group != "" {
		return c.groups[in.Group]
	}
	if t := c.tasks[in.Members[0].Name]; t != nil {
		return t.unit
	}
	return nil
}

func (in Start) apply(c *Core) error {
	if u := c.Known(in); u != nil {
		return c.claim(u, &in)
	}
	names := make([]string, len(in.Members))
	for i := range in.Members {
		if names[i] = in.Members[i].Name; c.tasks[names[i]] != nil {
			return fmt.Errorf("the name of member %q stands for a task outside the group", names[i])
		}
	}
	for _, name := range names {
		if old := c.forgetting[name]; old != nil {
			showForgotten{old}.run(c) // ahead of its commit, as the caller must not hear of two tasks of one name
		}
	}
	u := c.addUnit(in.Group, in.Version, names...)
	c.supply(u, &in)
	for _, t := range u.tasks {
		c.show(t, View{}, true)
	}
	c.gather(u)
	return nil
}

func (c *Core) addUnit(group, version string, names ...string) *Unit {
	u := newUnit(len(names))
	u.label = c.shared.label(label{group, version})
	for i, name := range names {
		c.stats.Known++
		*u.tasks[i] = Task{name: name, unit: u, order: c.stats.Known}
		c.tasks[name] = u.tasks[i]
	}
	if group != "" {
		c.groups[group] = u
	}
	return u
}

func (c *Core) supply(u *Unit, in *Start) {
	u.policy = c.shared.policy(&in.Policy)
	for i, t := range u.tasks {
		t.kind = c.shared.kind(in.Members[i].Request)
	}
}

// claim checks a spec against a known unit, and supplies it if the unit was recovered without one.
func (c *Core) claim(u *Unit, in *Start) error {
	switch {
	case u.group != in.Group:
		return fmt.Errorf("%w: it is a member of group %s", ErrSpecChanged, u.group)
	case u.version != in.Version:
		return fmt.Errorf("%w: it has Version %q, not %q", ErrSpecChanged, u.version, in.Version)
	case !slices.EqualFunc(u.tasks, in.Members, func(t *Task, m Member) bool { return t.name == m.Name }):
		return fmt.Errorf("%w: it has other members", ErrSpecChanged)
	case u.policy != nil || u.phase == ended:
		return nil
	}
	c.supply(u, in)
	for _, t := range u.tasks {
		c.show(t, *t.view, false)
	}
	if u.phase == idle {
		c.cancel(u.timer)
		before := u.counts()
		if end := c.decide(u); end != nil || u.counts() != before {
			c.commit(u.conclude(change{}, end))
		}
	}
	return nil
}

func (in Stop) apply(c *Core) error {
	u := in.Unit
	if u.stopRequested || u.phase == ended {
		return nil
	}
	u.stopRequested = true
	if u.phase != active {
		c.giveBack(u)
		c.commit(u.conclude(change{}, u.end(changelog.Stopped, "")))
		return nil
	}
	var ch change
	for _, t := range u.tasks {
		ch.record(changelog.StopRequested{Name: t.name})
	}
	u.stopTries(&ch)
	c.commit(ch)
	return nil
}

func (in Fail) apply(c *Core) error {
	tr, err := in.Task.loggedTry(in.Try)
	if err != nil {
		return err
	}
	c.fail(tr, records.ExitFailedByMaster, Shorten(in.Reason, loggedCause))
	return nil
}

// The names are free at once: a task that takes one is logged after this commit.
func (in Forget) apply(c *Core) error {
	u := in.Unit
	if u.tasks[0].view.State != Ended {
		return ErrNotEnded
	}
	if c.tasks[u.tasks[0].name] != u.tasks[0] { // forgotten before
		return nil
	}
	var ch change
	if u.group != "" {
		delete(c.groups, u.group)
		ch.record(changelog.GroupForgotten{Name: u.group})
	}
	for _, t := range u.tasks {
		delete(c.tasks, t.name)
		c.forgetting[t.name] = u
		ch.record(changelog.TaskForgotten{Name: t.name})
	}
	ch.then(showForgotten{u})
	c.commit(ch)
	return nil
}

type showForgotten struct{ unit *Unit }

func (a showForgotten) run(c *Core) {
	u := a.unit
	if c.forgetting[u.tasks[0].name] != u {
		return
	}
	for _, t := range u.tasks {
		delete(c.forgetting, t.name)
	}
	c.stats.Now[Ended] -= len(u.tasks)
	c.emit(Forgotten{u})
}
