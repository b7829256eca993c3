package reconcile_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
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
