package core

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// TickInterval is how often the driver calls [Pool.Tick].
const TickInterval = 250 * time.Millisecond

// A Config describes a pool. It has no defaults.
type Config struct {
	// Application is the id of this one. If the log is another's, what has not succeeded runs again.
	Application string

	Min, Max, Slots int
	IdleTimeout     time.Duration
	SilenceLimit    time.Duration
	LocalityWait    time.Duration
	// SpillAt is the size of the results in the log at which some are moved to a file, in bytes.
	// Zero is never.
	SpillAt int
}

// Effects are what the driver is to do.
type Effects struct {
	// Commit is to be logged atomically. [Pool.Committed] must follow before there is another.
	Commit  []Change
	Deliver []Delivery
	Send    []Dispatch
	Launch  []Launch
	// Stop lists workers that have not reported yet and are not needed. Fail lists silent ones.
	// The pool has forgotten both.
	Stop, Fail []ID
	// Spill is to be written. [Pool.Spilled] must follow before there is another.
	Spill *Spill
	// Remove lists files that nothing refers to any more.
	Remove []string
}

// A Delivery is logged results for an open set. Each counts against the set until [Pool.Consumed].
type Delivery struct {
	Set     ID
	Results []Result
}

// A Dispatch is a worker's next orders, which it is to be offered until it has them.
type Dispatch struct {
	Worker ID
	Orders Orders
}

// A Launch is a worker to start, if possible on Host.
type Launch struct {
	Worker ID
	Host   string
}

// A Pool is the state of a pool in one attempt of its master.
type Pool struct {
	config Config
	epoch  uint32
	lastID uint32
	err    error
	out    Effects

	sets   map[ID]*set
	byName map[string]*set
	open   map[ID]*set
	costs  map[string]*cost // by function

	backlog
	fleet
	journal
	spiller
	counts
}

// New returns the pool that the log's values describe, in a new epoch. Running lists the workers
// that earlier epochs have left. The change must be logged before anything else is done.
func New(now time.Time, config Config, values iter.Seq2[string, []byte], running []ID) (*Pool, Change, error) {
	p := &Pool{config: config, sets: map[ID]*set{}, byName: map[string]*set{}, open: map[ID]*set{}, costs: map[string]*cost{}}
	p.byHost, p.byID, p.draining, p.withBlocks = map[string][]*item{}, map[ID]*worker{}, map[string]bool{}, map[ID]*set{}
	last, err := p.load(values)
	if err != nil {
		return nil, Change{}, err
	}
	p.epoch = last + 1
	for _, id := range running {
		w := p.addWorker(now, id)
		w.adopted, w.begun = true, true
		p.awaited++
	}
	for _, id := range slices.Sorted(maps.Keys(p.sets)) {
		p.recoverSet(now, p.sets[id])
	}
	p.patient = p.succeeded > 0
	e := newEncoder(0)
	e.uint(uint64(p.epoch))
	return p, Change{Key: epochKey, Value: e.data}, nil
}

// recoverSet counts what the log has of a set, and looks for its at-most-once tries.
func (p *Pool) recoverSet(now time.Time, s *set) {
	p.failed += s.failed
	p.succeeded += s.done.countFrom(0) - s.failed
	p.failures = keepLast(append(p.failures, s.failures...), shownFailures)
	for _, index := range slices.Sorted(maps.Keys(s.tallies)) {
		switch t := s.tallies[index]; {
		case t.worker == 0:
		case p.byID[t.worker] == nil:
			p.interrupt(now, s.item(index), "its worker ended while no master was up")
		default:
			p.hold(now, p.byID[t.worker], s.item(index)).sent = true
		}
	}
}

// Epoch returns how often the pool has been started, this time included.
func (p *Pool) Epoch() uint32 { return p.epoch }

// Err returns why the pool cannot go on, or nil.
func (p *Pool) Err() error { return p.err }

func (p *Pool) newID() ID {
	p.lastID++
	return NewID(p.epoch, p.lastID)
}

// Advance returns what follows from the inputs so far. The more of them come between two calls,
// the larger are the batches.
func (p *Pool) Advance(now time.Time) (out Effects) {
	if p.err == nil {
		p.grow(now)
		p.dispatch(now)
		p.sendOrders()
		p.spill(now)
		p.commit()
	}
	out, p.out = p.out, Effects{}
	return out
}

// Tick does what depends on time passing. Silence is counted in ticks, so that a master which has
// been paused does not blame its workers.
func (p *Pool) Tick(now time.Time) {
	p.endDelays(now)
	p.endLocalityWaits(now)
	p.copies = nil
	for _, w := range slices.Clone(p.workers) {
		if w.begun {
			w.silence += TickInterval
		}
		if w.silence > p.config.SilenceLimit {
			p.giveUp(now, w)
		} else {
			p.inspect(now, w)
		}
	}
	p.shrink(now)
	p.sampleRate(now)
}

func keepLast[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
