package pool

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master/pool/internal/core"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

const (
	// MaxSize bounds an item's encoded argument, and its result, in bytes. Larger ones belong in files.
	MaxSize = 512 << 10
	// MaxWindow bounds [Options.Window].
	MaxWindow = 1 << 16

	defaultWindow = MaxWindow / 2
	maxSlots      = 4096
	// spillAt is the size of a pool's results in the log at which some are moved to a file, in bytes.
	spillAt = 16 << 20

	defaultName = "pool"
)

// A Spec describes a pool. The zero value is one worker of 1024 MB with one slot.
type Spec struct {
	// Name stands for the pool across attempts. It has up to 64 letters, digits, dashes and
	// underscores. The default is "pool".
	Name string
	// Max is the most workers that there may be, and Min how many are kept when there is nothing
	// to do. Max defaults to Min, or to 1.
	Min, Max int
	// Slots is how many items a worker runs at once, up to 4096. The default is 1.
	Slots int
	// Request describes each worker's container. Its memory defaults to 1024 MB, which leaves a Go
	// program room under a node's limit on virtual memory. Unless it says where, a worker is asked
	// for on a host that waiting items prefer.
	Request records.Request
	// Launch is what a worker runs: a program that calls [Worker.Run], as package app does. The
	// default is master.Master.Self with no arguments. Begin with that to add arguments or files.
	Launch launch.Command

	// IdleTimeout is how long a worker that is not needed is kept. The default is 30 seconds.
	IdleTimeout time.Duration
	// SilenceLimit is how long a worker's process may go unheard before it is replaced. The default
	// is a minute, and the least five seconds.
	SilenceLimit time.Duration
	// LocalityWait is how long an item waits for a worker on one of its hosts before any may take it:
	// see [Function.Near]. The default is three seconds.
	LocalityWait time.Duration
	// NoProgress leaves the application's progress alone. By default the pool sets it to the share
	// of its items that have ended, whenever their total is known.
	NoProgress bool
}

var validName = regexp.MustCompile(`^[\w-]{1,64}$`)

// withDefaults returns s with its defaults, but for that of Launch.
func (s Spec) withDefaults() (Spec, error) {
	s.Name, s.Max, s.Slots = cmp.Or(s.Name, defaultName), cmp.Or(s.Max, s.Min, 1), cmp.Or(s.Slots, 1)
	s.IdleTimeout = cmp.Or(s.IdleTimeout, 30*time.Second)
	s.SilenceLimit = cmp.Or(s.SilenceLimit, time.Minute)
	s.LocalityWait = cmp.Or(s.LocalityWait, 3*time.Second)
	if s.Request.Profile == "" {
		s.Request.Resource.MemoryMB = cmp.Or(s.Request.Resource.MemoryMB, 1024)
	}
	switch {
	case !validName.MatchString(s.Name):
		return s, errors.New("a Name has up to 64 letters, digits, dashes and underscores")
	case s.Min < 0 || s.Max < s.Min:
		return s, fmt.Errorf("want 0 <= Min <= Max, and have %d and %d", s.Min, s.Max)
	case s.Slots < 0 || s.Slots > maxSlots:
		return s, fmt.Errorf("the number of Slots is %d, and must be from 1 to %d", s.Slots, maxSlots)
	case s.IdleTimeout < 0 || s.LocalityWait < 0:
		return s, errors.New("IdleTimeout and LocalityWait must not be negative")
	case s.SilenceLimit < minSilenceLimit:
		return s, fmt.Errorf("the SilenceLimit is %v, and must be at least %v", s.SilenceLimit, minSilenceLimit)
	}
	if err := s.Request.Validate(); err != nil {
		return s, fmt.Errorf("the Request: %w", err)
	}
	return s, nil
}

// Options say how a function's items are run: see [Function.With].
type Options struct {
	// Retry bounds and paces an item's tries.
	Retry Retry
	// AtMostOnce forbids repeating an item whose worker was lost: it fails with [ErrLost] instead.
	// Such items are logged before they are handed out, and only to free slots, so each waits for a sync.
	AtMostOnce bool
	// RunLimit is how long a try may run. Its context then ends, and it has failed whatever it
	// returns. If it has not returned five seconds later, its worker is replaced. Zero is no limit.
	RunLimit time.Duration
	// Speculate gives a try a second copy on another worker, if it has taken over a second and three
	// times as long as is usual for its function, and a slot has nothing else to do. The first success
	// wins, and the other copy's context ends. It cannot be combined with AtMostOnce.
	Speculate bool

	// The rest is for [Function.Map] alone.

	// Name stands for the map until it is forgotten. The default is the function's name.
	Name string
	// Unordered yields results as they come, and not in the order of the arguments.
	Unordered bool
	// Total is the number of items, if that is known before the arguments end. It serves only to show progress.
	Total int
	// From is the index of the first argument. It lets a program that has recorded how far it got
	// go on from there, without the earlier arguments. Total counts from 0 all the same.
	From int
	// Window is how many arguments may have been taken whose results have not been yielded. The
	// default is 32,768. Fewer are taken while they hold more than 32 MiB.
	Window int
}

// Retry says how often an item is tried again. Both counts last across attempts, and may be [records.Unlimited].
type Retry struct {
	// Failures is how many of its own failures are followed by another try. The default is none.
	Failures int
	// Interruptions is how many tries whose worker the cluster took away are followed by another.
	// The default is 10; a negative number is none.
	Interruptions int
	// Backoff is the pause after the first failure. It doubles with each further one, up to
	// MaxBackoff. The defaults are a second and a minute.
	Backoff, MaxBackoff time.Duration
}

// setSpec checks the options, and applies their defaults.
func (o Options) setSpec(name, function string) (core.SetSpec, error) {
	r := o.Retry
	switch {
	case function == "":
		return core.SetSpec{}, errors.New("the function has no name: make it with pool.Func")
	case name == "" || max(len(name), len(function)) > changelog.MaxNameLen || !utf8.ValidString(name):
		return core.SetSpec{}, fmt.Errorf("a name is UTF-8 of 1 to %d bytes", changelog.MaxNameLen)
	case min(r.Failures, o.Total, o.From) < 0 || min(r.Backoff, r.MaxBackoff, o.RunLimit) < 0:
		return core.SetSpec{}, errors.New("of the Options, only Retry.Interruptions may be negative")
	case o.Window < 0 || o.Window > MaxWindow:
		return core.SetSpec{}, fmt.Errorf("the Window is %d, and must be from 1 to %d", o.Window, MaxWindow)
	case o.Speculate && o.AtMostOnce:
		return core.SetSpec{}, errors.New("an item that is AtMostOnce cannot have a second copy: drop Speculate")
	}
	backoff := cmp.Or(r.Backoff, time.Second)
	return core.SetSpec{Name: name, Func: function, RunLimit: o.RunLimit, Speculate: o.Speculate, From: o.From, Policy: core.Policy{
		Failures: r.Failures, Interruptions: max(cmp.Or(r.Interruptions, 10), 0), AtMostOnce: o.AtMostOnce,
		Backoff: backoff, MaxBackoff: cmp.Or(r.MaxBackoff, max(backoff, time.Minute)),
	}}, nil
}
