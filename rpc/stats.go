package rpc

import (
	"sync"
	"time"
)

// Stats counts what the [Hooks] of a dialer are told, whether or not any is set.
type Stats struct {
	RPCs, Heartbeats, Launches, Commits Tally
}

// A Tally sums up operations of one kind that have ended.
type Tally struct {
	Count  int64
	Failed int64         // how many of Count
	Time   time.Duration // the sum of their durations
}

// Stats returns the counts so far. Dialers that are derived from one another share them.
func (d *Dialer) Stats() Stats {
	d.meter.mu.Lock()
	defer d.meter.mu.Unlock()
	return d.meter.stats
}

type meter struct {
	mu    sync.Mutex
	stats Stats
}

// before returns hooks that count, and then call those of the user.
func (m *meter) before(user Hooks) Hooks {
	s := &m.stats
	return Hooks{
		RPC:       func(i RPCInfo) { m.add(&s.RPCs, i.Duration, i.Err); notify(user.RPC, i) },
		Heartbeat: func(i HeartbeatInfo) { m.add(&s.Heartbeats, i.Duration, i.Err); notify(user.Heartbeat, i) },
		Launch:    func(i LaunchInfo) { m.add(&s.Launches, i.Duration, i.Err); notify(user.Launch, i) },
		Commit:    func(i CommitInfo) { m.add(&s.Commits, i.Duration, i.Err); notify(user.Commit, i) },
	}
}

func (m *meter) add(t *Tally, d time.Duration, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t.Count++
	t.Time += d
	if err != nil {
		t.Failed++
	}
}

func notify[Info any](hook func(Info), info Info) {
	if hook != nil {
		hook(info)
	}
}
