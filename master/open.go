package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/master/internal/core"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/rpc"
)

// Options configure a [Master]. The zero value is right for a master that
// rm.Submit has launched.
type Options struct {
	// Dialer carries settings, credentials and the logger. The default finds
	// them in the container's environment. For an unmanaged master, take it
	// from rm.Application.Dialer.
	Dialer *rpc.Dialer

	// Host is the name by which others reach this master. The default is its
	// node's: see [Master.Host].
	Host string
	// Port is where the master serves its clients and tasks, if that is known
	// beforehand. YARN shows it. [Master.Listen] needs none.
	Port int
	// TrackingURL is where the master's web page is.
	TrackingURL string

	// ChangeLog is the directory of the log, which [changelog.Create] must
	// have made. The default is the one that rm.Submit made. Finish deletes the
	// whole directory, so keep nothing else in it.
	ChangeLog string
	// NoChangeLog runs without a log. A later attempt then stops what it finds
	// running, and begins the work again.
	NoChangeLog bool
	// OutageLimit is how long the log's file system may be out before the
	// attempt ends. Nothing is launched or reported ended meanwhile. The
	// default is [changelog.DefaultOutageLimit].
	OutageLimit time.Duration
	// MaxStateSize limits what the log holds, as [changelog.Log.Size] counts it, with
	// 2 KiB for each pending task. Past it, [Master.Put] and the start of a new
	// task or group fail with [changelog.ErrTooLarge]; all else goes on, and a larger
	// log still opens. Give the master four times as much memory. The default is
	// [changelog.DefaultMaxStateSize]. Without a log there is no limit.
	MaxStateSize int64

	// Interval, RecoveryWait and Rack are as in [amrm.Options].
	Interval     time.Duration
	RecoveryWait time.Duration
	Rack         func(host string) string

	// Exclusion says when a node that fails launches is excluded.
	Exclusion Exclusion
	// LaunchLimit is how long a node may hold a guaranteed container without
	// ever launching it, fetching its files included. The try is then released, within
	// half as long again, and its outcome is unknown. Each attempt counts anew, and
	// only while the node answers. The default is 30 minutes; a negative value is no limit.
	LaunchLimit time.Duration
}

const defaultLaunchLimit = 30 * time.Minute

func (o Options) validate() error {
	switch {
	case o.NoChangeLog && o.ChangeLog != "":
		return errors.New("options ChangeLog and NoChangeLog exclude each other")
	case o.OutageLimit < 0:
		return errors.New("option OutageLimit is negative")
	case o.MaxStateSize < 0:
		return errors.New("option MaxStateSize is negative")
	case o.LaunchLimit > 0 && o.LaunchLimit < time.Second:
		return errors.New("option LaunchLimit is under a second")
	case o.Exclusion.For < 0:
		return errors.New("option Exclusion.For is negative")
	}
	return nil
}

// Open registers with the ResourceManager, takes over the change log, and
// recovers the tasks of earlier attempts. It is for programs that own their
// life cycle, which must then call [Master.Finish] and [Master.Close]; others
// use [Run]. ctx governs only the opening.
//
// A log that should be there and is not is an error, as is a damaged one.
//
// For rm.Application.Upgrade, Open may not return: it ends the process of a program that is on trial, and
// replaces that of a later attempt by the program of the last upgrade. So do little before it.
func Open(ctx context.Context, opts Options) (*Master, error) {
	m := &Master{
		opened: time.Now(),
		inbox:  make(chan func(*driver), inboxSize), writes: make(chan write, 1),
		recovered: make(chan struct{}), stopped: make(chan struct{}),
	}
	m.ctx, m.cancel = context.WithCancelCause(callback.Background(ctx))
	m.close = sync.OnceValue(m.shutDown)
	if err := m.open(ctx, opts); err != nil {
		_ = m.Close() // err is what matters
		return nil, fmt.Errorf("master: open: %w", err)
	}
	d := m.resume(opts)
	m.workers.Go(func() {
		m.giveUp(d.run())
		m.last = d
		close(m.stopped)
	})
	m.sustain(m.writeLog)
	m.sustain(m.readEvents)
	return m, nil
}

func (m *Master) open(ctx context.Context, opts Options) (err error) {
	if err := opts.validate(); err != nil {
		return err
	}
	if m.dialer = opts.Dialer; m.dialer == nil {
		if m.dialer, err = rpc.NewDialer(rpc.Options{}); err != nil {
			return err
		}
	}
	m.log = m.dialer.Logger().Named("master")
	m.standTrial(ctx, opts)
	// First, as the tokens of a later attempt may be past their life.
	if err := m.openSubmission(ctx, opts); err != nil {
		return err
	}
	if m.fs, err = dfs.New(m.dialer); err != nil {
		return err
	}
	if err := m.followUpgrades(ctx); err != nil {
		return err
	}
	if err := m.connect(ctx, opts); err != nil {
		return err
	}
	m.attempt = m.am.Registration().Attempt
	if m.logDir != "" {
		if err := m.openLog(ctx, opts); err != nil {
			return err
		}
	}
	if err := m.announce(ctx, opts); err != nil {
		return err
	}
	return m.completeUpgrade(ctx)
}

// resume returns a driver whose core has taken up the work of earlier attempts.
func (m *Master) resume(opts Options) *driver {
	reg := m.am.Registration()
	d := newDriver(m, core.Config{
		Attempt: m.attempt, Profiles: reg.Profiles, ExcludeAfter: opts.Exclusion.After, ExcludeFor: opts.Exclusion.For,
		PortInNodeName: m.dialer.Config().Bool("yarn.scheduler.include-port-in-node-name", false),
	})
	in := core.Recover{Survivors: reg.Survivors, SurvivorsUnknown: reg.SurvivorsUnknown}
	if m.changes != nil {
		in.State = m.changes.State()
	}
	d.feed(in)
	return d
}

// connect makes the clients, and registers.
func (m *Master) connect(ctx context.Context, opts Options) (err error) {
	if m.nm, err = nm.New(m.dialer, nm.Options{}); err != nil {
		return err
	}
	if m.callersNM, err = nm.New(m.dialer, nm.Options{}); err != nil {
		return err
	}
	m.am, err = amrm.Register(ctx, m.dialer, amrm.Options{
		Host: opts.Host, Port: opts.Port, TrackingURL: opts.TrackingURL,
		Interval: opts.Interval, RecoveryWait: opts.RecoveryWait, Rack: opts.Rack,
		NodeClient: m.nm, LaunchLimit: max(cmp.Or(opts.LaunchLimit, defaultLaunchLimit), 0),
		ManualAck: m.logDir != "", Handover: m.upgrades.schedulerHandover(),
		// The log gives up first, and its error names the cause.
		AckTimeout: min(cmp.Or(opts.OutageLimit, changelog.DefaultOutageLimit), math.MaxInt64-time.Minute) + time.Minute,
	})
	return err
}
