package reconcile_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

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
