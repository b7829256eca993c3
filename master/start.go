package master

import (
	"cmp"
	"context"
	"fmt"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/master/internal/core"
)

// Start validates spec, asks for a container, and returns without waiting. The
// task does not depend on ctx: only [Task.Stop] stops it.
//
// If the name is known, from this attempt or an earlier one, Start returns that
// task, whether it is pending, running or ended. If its Version differs, or it
// is a member of a group, it comes with [ErrSpecChanged] and spec is not applied.
// A new name fails with changelog.ErrTooLarge past [Options.MaxStateSize].
func (m *Master) Start(ctx context.Context, spec Spec) (*Task, error) {
	t, err := m.start(ctx, core.Start{Version: spec.Version, Policy: spec.policy()}, []Member{spec.member()}, spec.validate())
	if err != nil {
		return t, fmt.Errorf("master: start task %.64q: %w", spec.Name, err)
	}
	return t, nil
}

// StartGroup is [Master.Start] for a group. No member is launched until all
// have containers and are in the log. If one does not succeed, the rest are
// stopped and the group is tried again as a whole, as a new generation. The
// members end together, and succeed only if all do in the same generation.
//
// A known group comes with [ErrSpecChanged] if its Version or the names of its
// members differ.
func (m *Master) StartGroup(ctx context.Context, spec GroupSpec) (*Group, error) {
	var g *Group
	t, err := m.start(ctx, core.Start{Group: spec.Name, Version: spec.Version, Policy: spec.policy()}, spec.Members, spec.validate())
	if t != nil {
		g = t.group
	}
	if err != nil {
		return g, fmt.Errorf("master: start group %.64q: %w", spec.Name, err)
	}
	return g, nil
}

// start adds or claims a unit, unless its spec is invalid. It returns the task that is named or, for a group, its first.
func (m *Master) start(ctx context.Context, in core.Start, members []Member, invalid error) (t *Task, err error) {
	if err := cmp.Or(context.Cause(ctx), invalid); err != nil {
		return nil, err
	}
	var refusal error // which matters only for a new name
	in.Members = make([]core.Member, len(members))
	for i := range members {
		in.Members[i] = core.Member{Name: members[i].Name, Request: &members[i].Request}
		refusal = cmp.Or(refusal, m.am.Validate(members[i].Request))
	}
	err = m.do(func(d *driver) (err error) {
		t, err = d.start(in, members, refusal)
		return err
	})
	return t, err
}

func (d *driver) start(in core.Start, members []Member, refusal error) (*Task, error) {
	if d.core.Known(in) == nil {
		if err := cmp.Or(d.checkRoom(runningTaskSize*int64(len(members))), refusal); err != nil {
			return nil, err
		}
	}
	err := d.request(in)
	unit := d.core.Known(in)
	if unit == nil {
		return nil, err
	}
	for i, t := range unit.Tasks() {
		// No try is prepared before a commit, so these come in time.
		if t := facade(t); err == nil && t.command == nil && t.view.Load().State != core.Ended {
			t.command = d.commands.share(&members[i])
		}
	}
	if in.Group == "" {
		return facade(d.core.Task(members[0].Name)), err
	}
	return facade(unit.Tasks()[0]), err
}

// Task returns the task that name stands for, or nil.
func (m *Master) Task(name string) *Task {
	return query(m, func(d *driver) *Task { return facade(d.core.Task(name)) })
}

// Tasks returns every task that is not forgotten: first those of earlier
// attempts, claimed or not, and then the others in the order of their start.
func (m *Master) Tasks() []*Task { return query(m, (*driver).allTasks) }

func (d *driver) allTasks() []*Task {
	return convert.All(d.core.Tasks(), facade)
}
