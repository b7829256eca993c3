package core

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// A plan is one run of the simulation.
type plan struct {
	seed    uint64
	items   int  // in each set
	crashAt int  // the step at which the master dies, if any
	crashes bool // it also dies at random
	faults  bool // workers are lost too, some items kill them, and some get second copies
}

const (
	stepTime = 10 * time.Millisecond
	maxSteps = 100_000
)

var simConfig = Config{Max: 3, Slots: 2, IdleTimeout: time.Second, SilenceLimit: 8 * time.Second, LocalityWait: TickInterval, SpillAt: 1}

// A world runs the real [Pool] and [Worker] against a model log, network, cluster and program. Each
// step does one thing of all that could happen next. A broken promise is a panic.
type world struct {
	plan
	rand *rand.Rand
	now  time.Time
	step int
	seen map[string]int

	log      map[string][]byte
	durable  *Pool // as the next attempt would find it; nil until it is needed
	files    map[string][]byte
	master   *attempt // nil while none is up
	previous *attempt // cut off from the log, and still answering
	attempts int
	procs    []*process
	killed   bool // a worker has died of no item; two such deaths could fail an innocent one

	program
}

// An attempt is a master with its driver.
type attempt struct {
	*Pool
	commit  []Change
	landed  bool // the commit is durable, and the pool has not heard
	spill   *Spill
	offers  map[ID]Orders
	stirred bool // the pool has had input since it last advanced
	loops   []*loop
}

func newWorld(p plan) *world {
	w := &world{plan: p, rand: rand.New(rand.NewPCG(p.seed, 1)), now: time.Unix(0, 0)}
	w.seen, w.log, w.files, w.program = map[string]int{}, map[string][]byte{}, map[string][]byte{}, newProgram(p)
	return w
}

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

func (w *world) chance(oneIn int) bool { return w.rand.IntN(oneIn) == 0 }

func (w *world) run() {
	for !w.isOver() {
		w.step++
		w.now = w.now.Add(stepTime)
		require(w.step < maxSteps, "the job does not end")
		if w.master != nil && w.step%int(TickInterval/stepTime) == 0 {
			w.master.Tick(w.now)
			w.master.stirred = true
		}
		if w.step == w.crashAt || w.crashes && w.attempts < 6 && w.chance(300) {
			w.crash()
		} else if w.faults && w.step < 3000 && w.chance(150) {
			w.harmWorker()
		}
		if actions := w.actions(); len(actions) > 0 {
			actions[w.rand.IntN(len(actions))]()
		}
	}
	require(len(w.log) == 1, "after all is forgotten the log holds %v", slices.Sorted(maps.Keys(w.log)))
	require(len(w.files) == 0 || w.attempts > 1, "files are left")
	m := w.master
	require(m.unfinished == 0 && m.queued == 0 && m.inBlocks == 0 && len(m.sets) == 0, "the pool's counts are left at %+v", m.Stats())
}

// isOver reports whether all is done and forgotten, and all workers are given back.
func (w *world) isOver() bool {
	m := w.master
	return m != nil && len(w.forgotten) == len(w.sets) && len(w.procs) == 0 && !m.stirred && m.commit == nil && m.spill == nil && len(m.sets) == 0
}

func (w *world) actions() (actions []func()) {
	for _, p := range w.procs {
		actions = append(actions, w.actionsOf(p)...)
	}
	m := w.master
	if m == nil {
		return append(actions, w.startMaster)
	}
	if m.stirred {
		actions = append(actions, w.advance)
	}
	if m.commit != nil {
		actions = append(actions, w.continueCommit)
	}
	if m.spill != nil {
		actions = append(actions, w.writeSpill)
	}
	for _, l := range m.loops {
		if action := w.actionOf(l); action != nil {
			actions = append(actions, action)
		}
	}
	return actions
}

func (w *world) open(running []ID) (*Pool, Change) {
	p, epoch, err := New(w.now, simConfig, func(yield func(string, []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(w.log)) {
			yield(key, slices.Clone(w.log[key]))
		}
	}, running)
	require(err == nil, "the log does not open: %v", err)
	return p, epoch
}

func (w *world) startMaster() {
	w.procs = slices.DeleteFunc(w.procs, func(p *process) bool { return p.Worker == nil || p.dead && w.chance(2) })
	var running []ID
	for _, p := range w.procs {
		if !p.givenUp {
			running = append(running, p.id)
		}
	}
	p, epoch := w.open(running)
	w.log[epoch.Key], w.durable = epoch.Value, nil
	w.master = &attempt{Pool: p, offers: map[ID]Orders{}, stirred: true, loops: w.newLoops()}
	w.attempts++
}

// crash ends the master. A commit that was under way may be durable or not.
func (w *world) crash() {
	m := w.master
	if m == nil {
		w.attempts++ // it dies before it has done anything
		return
	}
	if w.seen["crash"]++; m.commit != nil && !m.landed && w.chance(2) {
		w.continueCommit()
	}
	w.master, w.previous = nil, m
}

func (w *world) advance() {
	m := w.master
	out := m.Advance(w.now)
	require(m.Err() == nil, "the pool has failed: %v", m.Err())
	require(len(m.workers) <= simConfig.Max, "%d workers", len(m.workers))
	require((out.Commit == nil || m.commit == nil) && (out.Spill == nil || m.spill == nil), "two writes of a kind at once")
	m.stirred = false
	if out.Commit != nil {
		m.commit = out.Commit
	}
	if out.Spill != nil {
		m.spill = out.Spill
	}
	for _, d := range out.Deliver {
		w.deliver(d)
	}
	for _, d := range out.Send {
		m.offers[d.Worker] = d.Orders
	}
	for _, l := range out.Launch {
		w.procs = append(w.procs, &process{id: l.Worker, host: fmt.Sprint("host", w.rand.IntN(3))})
	}
	for _, p := range w.procs {
		if slices.Contains(out.Fail, p.id) {
			require(p.frozenUntil > 0 || p.dead, "a healthy worker is failed")
			w.seen["worker failed for silence"]++
			p.givenUp = true
		} else if slices.Contains(out.Stop, p.id) {
			p.dead, p.givenUp = true, true
		}
	}
	for _, file := range out.Remove {
		delete(w.files, file)
	}
}

// continueCommit makes the commit durable, and the next time tells the pool.
func (w *world) continueCommit() {
	m := w.master
	if m.landed {
		m.commit, m.landed, m.stirred = nil, false, true
		m.Committed(w.now)
		return
	}
	for _, c := range m.commit {
		if w.log[c.Key] = c.Value; c.Delete {
			delete(w.log, c.Key)
		}
	}
	m.landed, w.durable = true, nil
}

func (w *world) writeSpill() {
	m := w.master
	data, digest := m.spill.Data()
	file := m.spill.Name
	if require(w.files[file] == nil, "a file is written twice"); w.faults && w.chance(10) {
		file = ""
	} else {
		w.files[file] = data
	}
	m.Spilled(w.now, file, digest)
	m.spill, m.stirred = nil, true
}

func (w *world) readFile(file string) ([]byte, error) {
	w.seen["read a file"]++
	return w.files[file], nil
}

// isLogged reports whether the next attempt would find an item's result.
func (w *world) isLogged(set ID, index int) bool {
	if w.durable == nil {
		w.durable, _ = w.open(nil)
	}
	s := w.durable.sets[set]
	return s != nil && s.logged.Has(index)
}
