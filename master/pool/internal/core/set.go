package core

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

// ErrOpen means that the program already waits for the items of a name.
var ErrOpen = errors.New("the name is in use")

// A SetSpec describes a set when the program opens it.
type SetSpec struct {
	Name, Func string
	Policy     Policy
	RunLimit   time.Duration
	Speculate  bool
	From       int // the index of the first item that will be submitted
}

// A set is the items of one name.
type set struct {
	// The log has these, or will with the commit that is under way or the next.
	id        ID
	name      string
	policy    Policy
	canceled  bool
	done      ranges
	failed    int
	failedAt  ranges // part of done; it stops growing at maxFailedSpans
	writer    string // the application
	round     int
	failures  []Failure
	tallies   map[int]tally // an item's stays until its result is written
	tail      block         // the latest results, while they are too few for a key of their own
	blocks    []block       // only ever appended to, or replaced
	nextBlock int

	inLog     bool
	logged    History
	dirty     bool
	forgotten bool
	unwritten []Result
	changes   []Change // for the next commit, besides the head and the results
	inBlocks  int      // bytes of results that are in the log, and not in files

	items map[int]*item
	queue itemHeap
	turn  bool // it is in the backlog's turns

	// These are of the latest opening.
	spec       SetSpec
	cost       *cost
	end        int // after the last index that is known to come
	endIsLast  bool
	pending    int // bytes of results that are not logged yet
	unconsumed int // and of those that are delivered
	neededEnd  int // after the last index that is handed out while the set is full
}

// item returns the item of an index that is not done, and adds it if need be.
func (s *set) item(index int) *item {
	it := s.items[index]
	if it == nil {
		if s.items == nil {
			s.items = map[int]*item{}
		}
		it = &item{set: s, index: index}
		s.items[index] = it
	}
	return it
}

func (s *set) sortedItems() []*item {
	return slices.SortedFunc(maps.Values(s.items), func(a, b *item) int { return cmp.Compare(a.index, b.index) })
}

// maxFailedSpans keeps a set's head within the size of a value, even with as many gaps after it is resumed.
const maxFailedSpans = 1 << 15

// resume gives fresh tries to all that has not succeeded, in an application that goes on with another's log.
func (s *set) resume(application string) {
	s.done, s.failed = s.done.without(s.failedAt), s.failed-s.failedAt.countFrom(0)
	s.failedAt, s.failures, s.tallies, s.canceled = nil, nil, nil, false
	s.writer, s.round = application, s.round+1
}

// Open begins or resumes a set. Results that the history lacks are delivered as they are logged,
// perhaps before their items have been submitted.
func (p *Pool) Open(spec SetSpec) (ID, History, error) {
	s := p.byName[spec.Name]
	if s == nil {
		s = &set{id: p.newID(), name: spec.Name, writer: p.config.Application}
		p.sets[s.id], p.byName[s.name] = s, s
		p.touch(s)
	} else if p.open[s.id] != nil {
		return 0, History{}, ErrOpen
	}
	if s.policy != spec.Policy {
		s.policy = spec.Policy
		p.touch(s)
	}
	if p.costs[spec.Func] == nil {
		p.costs[spec.Func] = &cost{}
	}
	s.spec, s.cost, s.end, s.endIsLast, s.unconsumed = spec, p.costs[spec.Func], spec.From, false, 0
	s.needNext()
	p.open[s.id] = s
	return s.id, s.logged, nil
}

// SetEnd says that the last index of an open set is the one before end.
func (p *Pool) SetEnd(id ID, end int) {
	if s := p.open[id]; s != nil {
		s.end, s.endIsLast = end, true
	}
}

// claim returns the item that the program submits, or nil if that needs no worker.
func (p *Pool) claim(id ID, index int) *item {
	s := p.open[id]
	if s == nil || s.done.has(index) {
		return nil
	}
	s.end = max(s.end, index+1)
	switch it := s.item(index); {
	case it.state == finished || it.claimed:
	case s.canceled:
		p.finish(it, Result{Outcome: Canceled})
	default:
		return it
	}
	return nil
}

// Submit supplies an item of an open set. The digest is of the set's function and arg.
func (p *Pool) Submit(now time.Time, id ID, index int, digest uint64, arg []byte, hosts []string) {
	if it := p.claim(id, index); it != nil {
		it.claimed, it.digest, it.arg, it.hosts = true, digest, arg, hosts
		p.unfinished++
		if it.state == unclaimed {
			p.enqueue(now, it)
		}
	}
}

// Reject ends an item that cannot be submitted.
func (p *Pool) Reject(id ID, r Result) {
	if it := p.claim(id, r.Index); it != nil {
		p.finish(it, r)
	}
}

// Consumed says that the program is done with delivered results of so many bytes, by [Result.Size].
func (p *Pool) Consumed(id ID, bytes int) {
	if s := p.open[id]; s != nil {
		s.unconsumed -= bytes
		p.giveTurn(s)
	}
}

// CaughtUp says that the program has consumed all that it can, and waits for more. Only that lets a
// full set go on, so results do not pile up before a slow program.
func (p *Pool) CaughtUp(id ID) {
	if s := p.open[id]; s != nil {
		s.needNext()
		p.giveTurn(s)
	}
}

// Close ends the deliveries of a set, and withdraws the items that no worker has. The others go
// on, and their results are logged.
func (p *Pool) Close(id ID) {
	s := p.open[id]
	if s == nil {
		return
	}
	delete(p.open, id)
	s.queue = nil
	for _, it := range s.items {
		if p.unclaim(it); it.state == queued || it.state == unclaimed {
			p.setState(it, unclaimed)
			delete(s.items, it.index)
		}
	}
	if len(s.items) == 0 {
		s.items = nil
	}
}

func (p *Pool) unclaim(it *item) {
	if it.claimed {
		it.claimed = false
		p.unfinished--
	}
}

// Cancel ends every item of a name that has no result, now or when it is submitted.
func (p *Pool) Cancel(name string) Mark {
	if s := p.byName[name]; s != nil && !s.canceled {
		s.canceled = true
		p.touch(s)
		for _, it := range s.sortedItems() {
			if it.state != finished {
				p.finish(it, Result{Outcome: Canceled})
			}
		}
	}
	return p.mark
}

// Forget drops a set that is not open, and frees its name.
func (p *Pool) Forget(name string) (Mark, error) {
	s := p.byName[name]
	if s == nil {
		return p.mark, nil
	} else if p.open[s.id] != nil {
		return 0, ErrOpen
	}
	p.Cancel(name)
	delete(p.sets, s.id)
	delete(p.byName, name)
	delete(p.withBlocks, s.id)
	p.inBlocks -= s.inBlocks
	s.forgotten, s.unwritten = true, nil
	p.touch(s)
	return p.mark, nil
}

// finish gives an item its result, and calls off its tries.
func (p *Pool) finish(it *item, r Result) {
	s := it.set
	r.Index, r.Round = it.index, s.round
	p.setState(it, finished)
	p.unclaim(it)
	s.unwritten = append(s.unwritten, r)
	s.pending += r.Size()
	p.touch(s)
	for _, h := range it.holds {
		p.callOff(h)
	}
	it.holds, it.arg, it.hosts = nil, nil, nil
}

// setTally changes what the log knows of an unfinished item.
func (p *Pool) setTally(it *item, t tally) {
	s := it.set
	switch {
	case t == s.tallies[it.index]:
		return
	case t == tally{}:
		delete(s.tallies, it.index)
	case s.tallies == nil:
		s.tallies = map[int]tally{it.index: t}
	default:
		s.tallies[it.index] = t
	}
	p.touch(s)
}

func (it *item) tally() tally { return it.set.tallies[it.index] }
