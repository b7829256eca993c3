package master

import (
	"context"
	"fmt"
	"slices"
)

// MaxGroupSize is the most members that a group may have, as all of them go
// into one commit.
const MaxGroupSize = 5000

// A Group is a set of tasks that start, retry and end together.
// [Master.StartGroup] makes one.
type Group struct {
	unit *unit
}

// Name returns the name of the group.
func (g *Group) Name() string { return g.unit.group }

// Tasks returns the members, in the order of [GroupSpec.Members].
func (g *Group) Tasks() []*Task { return slices.Clone(g.unit.tasks) }

// Generation returns how often the group has been launched, across attempts.
// It is the try number of every member.
func (g *Group) Generation() int { return g.unit.tasks[0].Status().Try }

// Wait waits for the group to end. It returns nil if every member succeeded,
// and else the [TaskError] of the member that is to blame.
func (g *Group) Wait(ctx context.Context) error {
	u := g.unit
	if err := u.m.await(ctx, u.ended()); err != nil {
		return err
	}
	u.m.mu.Lock()
	defer u.m.mu.Unlock()
	blamed, _ := culprit(u.endings())
	i := slices.IndexFunc(u.tasks, func(t *Task) bool { return t.name == blamed.task })
	return u.tasks[max(i, 0)].shown.err // nobody is blamed before the first launch
}

// Stop stops all members, as [Task.Stop] does.
func (g *Group) Stop(ctx context.Context) error { return g.unit.tasks[0].Stop(ctx) }

// Forget frees the names of the group and its members, as [Task.Forget] does.
func (g *Group) Forget(ctx context.Context) error {
	if err := g.unit.m.commit(ctx, g.unit.forget); err != nil {
		return fmt.Errorf("master: forget group %s: %w", g.Name(), err)
	}
	return nil
}
