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
	*members // behind a pointer, so that a Group is comparable
}

type members struct{ tasks []*Task }

// Name returns the name of the group.
func (g *Group) Name() string { return g.tasks[0].core.Unit().Group() }

// Tasks returns the members, in the order of [GroupSpec.Members].
func (g *Group) Tasks() []*Task { return slices.Clone(g.tasks) }

// Generation returns how often the group has been launched, across attempts.
// It is the try number of every member.
func (g *Group) Generation() int { return g.tasks[0].Status().Try }

// Wait waits for the group to end, as [Task.Wait] does. It returns nil if every
// member succeeded, and else the [TaskError] of the member that is to blame.
func (g *Group) Wait(ctx context.Context) error {
	r, err := g.tasks[0].m.awaitAny(ctx, g.tasks[0])
	if err != nil {
		return err
	}
	if end := r.view.End; end != nil {
		r.task = g.tasks[slices.Index(r.task.core.Unit().Tasks(), end.Blamed)]
	}
	return r.err()
}

// Stop stops all members, as [Task.Stop] does.
func (g *Group) Stop(ctx context.Context) error { return g.tasks[0].Stop(ctx) }

// Forget frees the names of the group and its members, as [Task.Forget] does.
func (g *Group) Forget(ctx context.Context) error {
	if err := g.tasks[0].m.forget(ctx, g.tasks[0].core.Unit()); err != nil {
		return fmt.Errorf("master: forget group %s: %w", g.Name(), err)
	}
	return nil
}
