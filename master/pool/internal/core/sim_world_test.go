package core

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A plan is one run of the simulation.
type plan struct {
	seed    uint64
	items   int  // in each set
	crashAt int  // the step at which the master dies, if any
	crashes bool // it also dies at random
	faults  bool // workers are lost too, some items kill them, and some get second copies

	unordered bool // loops take results as they come
	tight     bool // buffers hold few results, and loops are slow
	oneSet    bool // the program has only its first set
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

	possible  []action // in this step
	idleUntil int      // no action is possible before this step, unless there is a tick or a fault

	log      map[string][]byte
	heads    map[string]*set // the log's, decoded, by key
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
	offers  map[ID]*Orders
	stirred bool // the pool has had input since it last advanced
	loops   []*loop
}

func newWorld(p plan) *world {
	w := &world{plan: p, rand: rand.New(rand.NewPCG(p.seed, 1)), now: time.Unix(0, 0)}
	w.seen, w.log, w.files, w.program = map[string]int{}, map[string][]byte{}, map[string][]byte{}, newProgram(p)
	w.heads = map[string]*set{}
	return w
}

func require(ok bool, format string, args ...any) {
	if !ok {
		failf(format, args...)
	}
}

// failf is for frequent checks, in which the arguments of require would be most of the cost.
func failf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func (w *world) chance(oneIn int) bool { return w.rand.IntN(oneIn) == 0 }

func (w *world) run() {
	for !w.isOver() {
		w.step++
		w.now = w.now.Add(stepTime)
		require(w.step < maxSteps, "the job does not end")
		if w.master != nil && w.step%int(TickInterval/stepTime) == 0 {
			w.master.Tick(w.now)
			w.master.stirred, w.idleUntil = true, 0
		}
		if w.step == w.crashAt || w.crashes && w.attempts < 6 && w.chance(300) {
			w.crash()
			w.idleUntil = 0
		} else if w.faults && w.step < 3000 && w.chance(150) {
			w.harmWorker()
			w.idleUntil = 0
		}
		if w.step >= w.idleUntil {
			w.act()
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
	return m != nil && len(w.procs) == 0 && len(w.forgotten) == len(w.sets) && !m.stirred && m.commit == nil && m.spill == nil && len(m.sets) == 0
}

// An action is something that can happen next, to the master or to a process or loop.
type action struct {
	kind actionKind
	of   int // the position of the process or loop
}

type actionKind int

const (
	doStartMaster actionKind = iota
	doAdvance
	doCommit
	doSpill
	doLaunch
	doSetUp
	doWriteReport
	doSendReport
	doFetchOrders
	doApplyAnswer
	doEndTry
	doNoticeEnd
	doOpen
	doFeed
	doConsume
	doForget
)

func (w *world) allow(kind actionKind, of int) { w.possible = append(w.possible, action{kind, of}) }

// reached reports whether a step has come. If not, the world is idle no longer than until then.
func (w *world) reached(step int) bool {
	if w.step < step {
		w.idleUntil = min(w.idleUntil, step)
	}
	return w.step >= step
}

// act does one of the possible actions.
func (w *world) act() {
	w.possible, w.idleUntil = w.possible[:0], maxSteps
	for i, p := range w.procs {
		w.allowProcess(i, p)
	}
	w.allowMaster()
	if len(w.possible) > 0 {
		w.idleUntil = 0
		w.do(w.possible[w.rand.IntN(len(w.possible))])
	}
}

func (w *world) allowMaster() {
	m := w.master
	if m == nil {
		w.allow(doStartMaster, 0)
		return
	}
	if m.stirred {
		w.allow(doAdvance, 0)
	}
	if m.commit != nil {
		w.allow(doCommit, 0)
	}
	if m.spill != nil {
		w.allow(doSpill, 0)
	}
	for i, l := range m.loops {
		w.allowLoop(i, l)
	}
}

func (w *world) do(a action) {
	switch a.kind {
	case doStartMaster:
		w.startMaster()
	case doAdvance:
		w.advance()
	case doCommit:
		w.continueCommit()
	case doSpill:
		w.writeSpill()
	case doLaunch:
		w.launch(w.procs[a.of])
	case doSetUp:
		w.procs[a.of].SetReady()
	case doWriteReport:
		w.writeReport(w.procs[a.of])
	case doSendReport:
		w.sendReport(w.procs[a.of])
	case doFetchOrders:
		w.fetchOrders(w.procs[a.of])
	case doApplyAnswer:
		w.applyAnswer(w.procs[a.of])
	case doEndTry:
		w.endTry(w.procs[a.of])
	case doNoticeEnd:
		w.noticeEnd(w.procs[a.of])
	case doOpen:
		w.openLoop(w.master.loops[a.of])
	case doFeed:
		w.feed(w.master.loops[a.of])
	case doConsume:
		w.consume(w.master.loops[a.of])
	case doForget:
		w.forget(w.master.loops[a.of])
	}
}

func (w *world) startMaster() {
	w.procs = slices.DeleteFunc(w.procs, func(p *process) bool { return p.Worker == nil || p.dead && w.chance(2) })
	var running []ID
	for _, p := range w.procs {
		if !p.givenUp {
			running = append(running, p.id)
		}
	}
	p, epoch, err := New(w.now, simConfig, func(yield func(string, []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(w.log)) {
			yield(key, slices.Clone(w.log[key]))
		}
	}, running)
	require(err == nil, "the log does not open: %v", err)
	w.log[epoch.Key] = epoch.Value
	w.master = &attempt{Pool: p, offers: map[ID]*Orders{}, stirred: true, loops: w.newLoops(p)}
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
	if slices.ContainsFunc(m.loops, w.isHeldBack) {
		w.seen["crash with a full buffer"]++
	}
	w.master, w.previous = nil, m
}

func (w *world) advance() {
	m := w.master
	spillLags := m.spill != nil && m.inBlocks > 4*simConfig.SpillAt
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
	w.checkSpillLag(spillLags)
	w.checkBuffers()
	for _, d := range out.Send {
		m.offers[d.Worker] = &d.Orders
	}
	for _, l := range out.Launch {
		w.procs = append(w.procs, &process{id: l.Worker, host: simHosts[w.rand.IntN(3)]})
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
		w.write(c)
	}
	for _, a := range w.heads {
		for _, b := range w.heads {
			require(a == b || a.name != b.name, "the log has two sets of one name")
		}
	}
	m.landed = true
}

// write changes the log, and checks that the next attempt could read the value.
func (w *world) write(c Change) {
	if c.Delete {
		delete(w.log, c.Key)
		delete(w.heads, c.Key)
		return
	}
	w.log[c.Key] = c.Value
	d := newDecoder(c.Value)
	if strings.HasPrefix(c.Key, headPrefix) {
		s := d.head()
		d.require(c.Key == headKey(s.id))
		w.heads[c.Key] = s
	} else {
		_, _, _ = d.uint(), d.int(), d.block()
	}
	if err := d.end(); err != nil {
		failf("the log's value %q: %v", c.Key, err)
	}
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
	for _, s := range w.heads {
		if s.id == set {
			return s.done.has(index)
		}
	}
	return false
}
