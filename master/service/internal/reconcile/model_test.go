package reconcile_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

// The model is the cluster, the log and the driver round a core, on virtual time. It has two
// services: web, and db, which web needs.

const (
	tick     = time.Second
	busyTime = 90 * time.Second // orders and faults come within it
)

var (
	services    = []string{"web", "db"}
	actionNames = [...]string{"start", "launch", "drain", "stop", "forget"}
)

// A task is what the cluster and package master know of an instance.
type task struct {
	name, service, version string
	number                 int
	asked                  time.Time
	host                   string // once granted, and so in the log
	ports                  []int
	needs                  string // the tasks of db that it was told of
	launched, stopping     bool
	up, hung, cutOff       bool
	threatened, evicted    bool
	ending                 *reconcile.Ending

	listed, everListed, drained, dead, everLost, everMoved bool

	attempt
}

// attempt is what the present attempt knows of a task, and has under way for it.
type attempt struct {
	claimed, endTold, threatTold, deadTold, forgetting bool
	told                                               reconcile.Health
	drainAt                                            time.Time
}

func (t *task) serves() bool { return t.up && !t.hung && t.ending == nil }

type order struct {
	at      time.Duration
	service string
	scale   int    // unless zero
	version string // unless empty
}

type model struct {
	rand       *rand.Rand
	start, now time.Time
	policies   map[string]reconcile.Policy
	first      map[string]int
	tight      bool // a service has room for just the replicas that it wants
	faulty     bool
	orders     []order // not yet committed
	stopping   bool

	log      map[string][]byte
	plans    map[string]reconcile.Plan // as in the log
	tasks    map[string]*task
	launched map[string]bool

	core    *reconcile.Core // nil while no master is up
	upAt    time.Time
	heard   bool
	wake    time.Time
	given   int // of the orders
	steps   int
	crashAt func(step int) bool
	tamper  func(*reconcile.Policy)

	full  func() bool    // whether the log refuses a commit that grows it
	sizes map[string]int // of its records, with their padding

	seen   map[string]int // kinds of event
	faults []string
	trace  []string
}

func newModel(seed uint64) *model {
	r := rand.New(rand.NewPCG(seed, 17))
	m := &model{
		rand: r, start: time.Unix(1e9, 0), policies: map[string]reconcile.Policy{}, first: map[string]int{}, faulty: seed%2 == 1, tight: r.IntN(3) == 0,
		log: map[string][]byte{}, plans: map[string]reconcile.Plan{}, tasks: map[string]*task{}, launched: map[string]bool{}, seen: map[string]int{},
		crashAt: func(int) bool { return false }, tamper: func(*reconcile.Policy) {},
		full: func() bool { return false }, sizes: map[string]int{},
	}
	m.now = m.start
	for _, name := range services {
		p := reconcile.Policy{
			Ports: []string{"a", "b"}, FirstPort: 1000, LastPort: 1063, MaxExtra: r.IntN(3), MaxUnavailable: r.IntN(3),
			UpgradeTimeout: 2 * time.Minute, Linger: 2 * time.Second, Backoff: time.Second, MaxBackoff: 8 * time.Second, CrashLoop: 3,
		}
		if p.MaxExtra == 0 {
			p.MaxUnavailable = max(p.MaxUnavailable, 1)
		}
		if p.WithoutRoom = p.MaxUnavailable; m.tight || r.IntN(2) == 0 {
			p.WithoutRoom = max(p.WithoutRoom, 1)
		}
		if name == "web" {
			p.Needs, p.RestartOnMove = []string{"db"}, r.IntN(2) == 0
		}
		m.policies[name], m.first[name] = p, 1+r.IntN(4)
	}
	for at := time.Duration(0); at < busyTime; at += time.Duration(5+r.IntN(45)) * time.Second {
		o := order{at: at + 15*time.Second, service: services[r.IntN(3)/2]}
		if kind := r.IntN(6); kind < 2 {
			o.scale = 1 + r.IntN(5)
		} else {
			o.version = []string{"v2", "v3", "unready", "crashing"}[kind-2]
		}
		m.orders = append(m.orders, o)
	}
	return m
}

func (m *model) chance(oneIn int) bool { return m.rand.IntN(oneIn) == 0 }

func (m *model) note(format string, args ...any) {
	if m.trace != nil {
		m.trace = append(m.trace, fmt.Sprintf("%6v ", m.now.Sub(m.start))+fmt.Sprintf(format, args...))
	}
}

func (m *model) fail(format string, args ...any) {
	m.faults = append(m.faults, fmt.Sprintf("at %v: ", m.now.Sub(m.start))+fmt.Sprintf(format, args...))
	m.note("FAULT: "+format, args...)
}

// all returns the tasks of a service, or of all, in a fixed order.
func (m *model) all(service string, is func(*task) bool) (tasks []*task) {
	for _, name := range slices.Sorted(maps.Keys(m.tasks)) {
		if t := m.tasks[name]; (service == "" || t.service == service) && is(t) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (m *model) count(service string, is func(*task) bool) (n int) {
	for _, t := range m.tasks {
		if t.service == service && is(t) {
			n++
		}
	}
	return n
}

func anyTask(*task) bool    { return true }
func isLive(t *task) bool   { return t.ending == nil }
func isListed(t *task) bool { return t.listed }

func (m *model) wanted(service string) int {
	if p := m.plans[service]; !p.Stopped {
		return p.Replicas
	}
	return 0
}

// advance plays one tick.
func (m *model) advance() {
	m.now = m.now.Add(tick)
	if m.core == nil && !m.now.Before(m.upAt) {
		m.restart()
	}
	for _, t := range m.all("", anyTask) {
		m.live(t)
		if m.core != nil {
			m.tell(t)
		}
	}
	if m.core == nil {
		return
	}
	m.giveOrders()
	if m.heard || !m.wake.IsZero() && !m.now.Before(m.wake) {
		m.round()
	}
}

// live moves a task on, whether or not a master is up.
func (m *model) live(t *task) {
	end := func(blame reconcile.Blame, cause string) {
		t.ending = &reconcile.Ending{Blame: blame, Cause: cause}
		m.seen[cause]++
		m.note("%s ends: %s", t.name, cause)
	}
	switch {
	case t.ending != nil || m.chance(2):
	case t.stopping:
		end(reconcile.Interrupted, "stopped")
	case !t.launched:
	case t.threatened && m.chance(6):
		end(reconcile.Interrupted, "preempted")
	case t.cutOff && m.chance(40):
		end(reconcile.Interrupted, "node lost")
	case t.cutOff && m.chance(10):
		t.cutOff = false
	case !t.up && t.version == "crashing":
		end(reconcile.Failed, "crashed")
	case !t.up && m.faulty && m.chance(12):
		end(reconcile.LostRace, "lost a race")
	case !t.up:
		t.up = t.version != "unready"
	case m.faulty && m.now.Sub(m.start) < busyTime && m.chance(40):
		switch m.rand.IntN(5) {
		case 0:
			end(reconcile.Failed, "killed")
		case 1:
			t.hung = true
		case 2:
			t.cutOff = true
		case 3:
			t.threatened = true
		case 4:
			if t.evicted = true; m.core != nil {
				m.core.Evict(m.now, t.name, reconcile.NodeDraining)
				m.heard = true
			}
		}
	}
}

// tell gives the core an input about a task, if there is one.
func (m *model) tell(t *task) {
	holds := func(t *task) bool { return t.host != "" && t.ending == nil }
	switch c := m.core; {
	case t.forgetting:
		delete(m.tasks, t.name)
		if m.crash() {
			return
		}
		c.Forgotten(t.name)
	case t.ending != nil && !t.endTold:
		t.endTold = true
		c.Ended(t.name, *t.ending)
	case t.ending != nil || !t.claimed || m.chance(3):
		return
	case t.host == "" && !t.stopping && (!m.tight || m.count(t.service, holds) < m.wanted(t.service)):
		t.host = "node" + strconv.Itoa(m.rand.IntN(2))
		c.Granted(t.name, t.host)
	case t.threatened && !t.threatTold:
		t.threatTold = true
		c.Evict(m.now, t.name, reconcile.Preempted)
	case !t.drainAt.IsZero() && !m.now.Before(t.drainAt):
		t.drainAt, t.drained = time.Time{}, true
		c.Drained(t.name)
	case !t.launched || !m.probe(t):
		return
	}
	m.heard = true
}

// probe reports whether it has told the core anything.
func (m *model) probe(t *task) bool {
	health := t.told
	switch {
	case t.cutOff && (t.told == reconcile.Lost || t.told == reconcile.Unreachable && m.chance(5)):
		health, t.everLost = reconcile.Lost, true
	case t.cutOff:
		health = reconcile.Unreachable
	case t.serves():
		health = reconcile.Passing
	case t.hung && t.told == reconcile.Failing && !t.deadTold && m.chance(5):
		t.dead, t.deadTold = true, true
		m.seen["found dead"]++
		m.core.Dead(m.now, t.name, "hung")
		return true
	case t.hung:
		health = reconcile.Failing
	}
	if health == reconcile.Lost {
		m.core.StillLost(t.name, m.now)
	}
	if health == t.told {
		return health == reconcile.Lost
	}
	t.told = health
	m.note("%s has health %d", t.name, health)
	m.core.Probed(m.now, t.name, health, "")
	return true
}

// giveOrders gives the next order that is due. As a client would, it gives it again if the master dies first.
func (m *model) giveOrders() {
	for _, name := range services {
		if m.stopping && !m.plans[name].Stopped {
			m.core.Service(name).Stop()
			m.heard = true
		}
	}
	if len(m.orders) == 0 || m.now.Sub(m.start) < m.orders[0].at {
		return
	}
	o := m.orders[0]
	if m.full() && o.version != "" {
		return // the driver gets no reservation for it
	}
	m.note("order %+v", o)
	var err error
	if s := m.core.Service(o.service); o.scale > 0 {
		err = s.Scale(o.scale)
	} else {
		err = s.Upgrade(m.now, o.version)
	}
	if err != nil {
		m.fail("%+v is refused: %v", o, err)
	}
	m.given, m.heard = 1, true
}

// crash counts a step, and reports whether the master has died at it.
func (m *model) crash() bool {
	if m.steps++; !m.crashAt(m.steps) {
		return false
	}
	m.note("CRASH")
	m.seen["crash"]++
	m.core, m.upAt, m.given = nil, m.now.Add(time.Duration(1+m.rand.IntN(8))*time.Second), 0
	for name, t := range m.tasks {
		switch t.attempt = (attempt{}); {
		case t.host == "":
			delete(m.tasks, name) // it was never logged
		case !t.launched && t.ending == nil:
			t.ending = &reconcile.Ending{Cause: "outcome unknown"}
		}
	}
	return true
}

func (m *model) restart() {
	m.core, m.heard = reconcile.New(m.rand.Uint64()), true
	for _, key := range slices.Sorted(maps.Keys(m.log)) {
		if name, number, ok := strings.Cut(key, "/"); ok {
			n, _ := strconv.Atoi(number)
			m.core.Service(name).Restore(n, new(decode[reconcile.Replica](m.log[key])), func(task string) bool { return m.tasks[task] != nil })
		} else {
			m.core.Restore(name, decode[reconcile.Plan](m.log[key]))
		}
	}
	for _, name := range services {
		policy := m.policies[name]
		m.tamper(&policy)
		if _, err := m.core.Claim(m.now, name, policy, reconcile.Plan{Replicas: m.first[name], Version: "v1"}); err != nil {
			m.fail("claim %s: %v", name, err)
		}
	}
}

func decode[T any](text []byte) (value T) {
	if err := json.Unmarshal(text, &value); err != nil {
		panic(err)
	}
	return value
}

func encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// round does what the driver does, and may die between any two of its parts.
func (m *model) round() {
	step := m.core.Reconcile(m.now)
	for refusals := 0; m.full() && m.growth(step) > 0; refusals++ {
		if refusals == 2 {
			m.fail("the core cannot do without %d more bytes", m.growth(step))
			return
		}
		m.seen["refusal "+strconv.Itoa(refusals+1)]++
		m.note("REFUSED")
		m.core.Refused(step)
		if m.seen["refusal 1"]%8 == 0 {
			m.now = m.now.Add(time.Second) // a refusal waits for the writes before it
		}
		step = m.core.Reconcile(m.now)
	}
	m.heard, m.wake = false, step.Wake
	if len(step.Plans)+len(step.Replicas) > 0 && m.crash() {
		return
	}
	m.orders, m.given = m.orders[m.given:], 0
	m.commit(step)
	if len(step.Plans)+len(step.Replicas) > 0 && m.crash() {
		return
	}
	for _, a := range step.Actions {
		if m.carryOut(a); m.crash() {
			return
		}
	}
}

// sizesOf returns the sizes of a step's records.
func (m *model) sizesOf(step reconcile.Step) map[string]int {
	sizes := map[string]int{}
	for _, s := range step.Plans {
		sizes[s.Name()] = max(len(encode(s.Plan)), len(encode(s.Largest())))
	}
	for _, r := range step.Replicas {
		key := r.Service().Name() + "/" + strconv.Itoa(r.Number())
		if sizes[key] = 0; !r.Empty() {
			sizes[key] = max(len(encode(r)), len(encode(r.Largest())))
		}
	}
	return sizes
}

func (m *model) growth(step reconcile.Step) (n int) {
	for key, size := range m.sizesOf(step) {
		n += size - m.sizes[key]
	}
	return n
}

func (m *model) commit(step reconcile.Step) {
	maps.Copy(m.sizes, m.sizesOf(step))
	before := maps.Clone(m.plans)
	for _, s := range step.Plans {
		m.log[s.Name()], m.plans[s.Name()] = encode(s.Plan), s.Plan
		m.note("%s: %s", s.Name(), m.log[s.Name()])
		m.checkPlan(s.Name(), before[s.Name()])
	}
	var takenDown []*task
	for _, r := range step.Replicas {
		key := r.Service().Name() + "/" + strconv.Itoa(r.Number())
		if m.log[key] = encode(r); r.Empty() {
			delete(m.log, key)
		}
		m.note("%s: %s", key, m.log[key])
		for _, i := range r.Instances {
			if t := m.tasks[i.Task()]; t != nil {
				if t.listed && i.Stage != reconcile.Active && t.serves() {
					takenDown = append(takenDown, t)
					m.seen[string(i.Reason)]++
				}
				t.listed, t.everListed = i.Ready, t.everListed || i.Ready
			}
		}
	}
	if db := m.listing("db"); m.policies["web"].RestartOnMove {
		for _, t := range m.tasks {
			t.everMoved = t.everMoved || t.service == "web" && t.launched && t.needs != db
		}
	}
	for _, t := range takenDown {
		m.checkTakenDown(t, before[t.service])
	}
}

func (m *model) carryOut(a reconcile.Action) {
	i := a.Instance
	t := m.tasks[i.Task()]
	m.note("%s %s", actionNames[a.Kind], i.Task())
	switch {
	case a.Kind == reconcile.Start:
		if t == nil {
			t = &task{name: i.Task(), service: i.Replica().Service().Name(), number: i.Replica().Number(), version: i.Version, asked: m.now}
			m.tasks[t.name] = t
			m.checkStart(t)
		}
		t.claimed = true
	case a.Kind == reconcile.Forget && t == nil:
		m.core.Forgotten(i.Task())
		m.heard = true
	case t == nil:
		m.fail("an action of kind %d for %s, which has no task", a.Kind, i.Task())
	case a.Kind == reconcile.Launch:
		t.ports, t.needs = slices.Collect(maps.Values(i.Ports)), m.listing("db")
		m.checkLaunch(t)
		t.launched, m.launched[t.name] = true, true
	case a.Kind == reconcile.Drain:
		if t.drainAt = m.now.Add(a.Pause); t.listed || a.Pause < m.policies[t.service].Linger {
			m.fail("%s is drained before watchers can know", t.name)
		}
	case a.Kind == reconcile.Stop:
		if t.stopping = true; t.listed || t.everListed && !t.drained && !t.dead {
			m.fail("%s is stopped without having been drained", t.name)
		}
	case a.Kind == reconcile.Forget:
		if t.forgetting = true; t.ending == nil {
			m.fail("%s is forgotten before its end", t.name)
		}
	}
}

func (m *model) listing(service string) (names string) {
	for _, t := range m.all(service, isListed) {
		names += t.name + " "
	}
	return names
}
