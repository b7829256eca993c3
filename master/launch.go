package master

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/records"
)

// A launchQueue holds the tries whose LaunchFunc has yet to be called.
type launchQueue struct {
	calls []*launchCall

	// The members of a group are prepared in a row, and share one list of their peers.
	peers     []Try
	firstPeer *core.TryInfo
}

// A commandCache lets tasks in a row that run the same command, as copies of one job do, share it and
// its launch context.
type commandCache struct {
	latest *command // to be given to Start

	built   *command
	size    records.Resource
	context records.LaunchContext // of built in a container of that size
}

// share returns the command of a member.
func (c *commandCache) share(m *Member) *command {
	if m.LaunchFunc != nil {
		return &command{build: m.LaunchFunc}
	}
	if c.latest == nil || !reflect.DeepEqual(&c.latest.fixed, &m.Launch) {
		c.latest = &command{fixed: m.Launch}
	}
	return c.latest
}

// build returns a launch context whose maps are the caller's to change.
func (c *commandCache) build(cmd *command, size records.Resource) (records.LaunchContext, error) {
	if cmd != c.built || !size.Equal(c.size) {
		lc, err := cmd.fixed.Build(size)
		if err != nil {
			return lc, err
		}
		c.built, c.size, c.context = cmd, size, lc
	}
	lc := c.context
	lc.Env, lc.Files, lc.Tokens = maps.Clone(lc.Env), maps.Clone(lc.Files), slices.Clip(lc.Tokens)
	return lc, nil
}

// A launchCall is one call of a LaunchFunc.
type launchCall struct {
	try   *core.TryInfo
	peers []Try
	build LaunchFunc // nil once the call is no longer wanted
}

// prepare has the launch context of a try built.
func (d *driver) prepare(e core.Prepare) {
	t, q := facade(e.Try.Task), &d.launches
	if t.command.build == nil {
		try := publicTry(e.Try)
		lc, err := d.commands.build(t.command, try.Container.Resource)
		d.followUp(d.prepared(try, lc, err))
		return
	}
	call := &launchCall{try: e.Try, build: t.command.build}
	if e.Peers != nil {
		if q.firstPeer != e.Peers[0] {
			q.firstPeer, q.peers = e.Peers[0], convert.All(e.Peers, publicTry)
		}
		call.peers = q.peers
	}
	d.cancels[e.Try.ID()] = func() { call.build = nil }
	if q.calls = append(q.calls, call); len(q.calls) == 1 {
		d.callLaunchFunc()
	}
}

// callLaunchFunc gives the first queued call a goroutine. As soon as that runs, the next call gets one.
// So a slow call delays no other, and yet a burst of quick ones has few goroutines at a time.
func (d *driver) callLaunchFunc() {
	q := &d.launches
	for len(q.calls) > 0 && q.calls[0].build == nil {
		q.calls[0], q.calls = nil, q.calls[1:]
	}
	if len(q.calls) == 0 {
		*q = launchQueue{}
		return
	}
	m, call := d.Master, q.calls[0]
	build, try := call.build, publicTry(call.try)
	call.build, try.Peers = nil, call.peers
	ctx, cancel := context.WithCancel(m.ctx)
	d.cancels[try.Container.ID] = cancel
	m.workers.Go(func() {
		defer cancel()
		m.post((*driver).callLaunchFunc)
		var lc records.LaunchContext
		cmd, err := build(ctx, try)
		if err == nil {
			lc, err = cmd.Build(try.Container.Resource)
		}
		m.reply(try.Container.ID, m.prepared(try, lc, err))
	})
}

// prepared answers a Prepare with a command's launch context, or with why that could not be built.
func (m *Master) prepared(try Try, lc records.LaunchContext, err error) core.Prepared {
	if err != nil {
		return core.Prepared{ID: try.Container.ID, Err: err}
	}
	m.addDefaults(&lc, try)
	return core.Prepared{ID: try.Container.ID, Context: &lc}
}

// addDefaults adds what every try gets. Adding it to lc, which is ours, spares a copy and a check by each With method.
func (m *Master) addDefaults(lc *records.LaunchContext, try Try) {
	m.submission.AddTo(lc)
	lc.Env[EnvTask], lc.Env[EnvTry] = script.Value(try.Task), strconv.Itoa(try.Number)
}

func publicTry(info *core.TryInfo) Try {
	return Try{Task: info.Task.String(), Number: info.Number, Container: info.Container()}
}
