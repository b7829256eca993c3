package reconcile_test

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

// The checks go by the model's own account of the tasks, and by what is in the log.

func isBad(version string) bool { return version == "unready" || version == "crashing" }

// checkTakenDown judges the commit with which a replica that served has left discovery.
func (m *model) checkTakenDown(t *task, before reconcile.Plan) {
	p, plan := m.policies[t.service], m.plans[t.service]
	if t.threatened {
		return // that is the cluster's doing
	}
	bound := p.MaxUnavailable
	if m.count(t.service, func(t *task) bool { return isLive(t) && t.host == "" && m.now.Sub(t.asked) >= 10*time.Second }) > 0 {
		bound = p.WithoutRoom
	}
	// A replica whose death the master has yet to hear of counts. One that it has not probed yet does not.
	left := m.count(t.service, func(t *task) bool { return t.listed && t.told == reconcile.Passing })
	if left < m.wanted(t.service)-bound {
		m.fail("%s is taken down, which leaves %d ready of %d, and the bound is %d", t.name, left, m.wanted(t.service), bound)
	}
	twin := m.count(t.service, func(other *task) bool { return other != t && other.number == t.number && other.listed }) > 0
	outdated := t.version != plan.Version || plan.Version != before.Version
	if !outdated && t.number < m.wanted(t.service) && !t.evicted && !t.everLost && !twin && !t.everMoved {
		m.fail("%s is healthy and wanted, and is taken down", t.name)
	}
}

func (m *model) checkStart(t *task) {
	p := m.policies[t.service]
	if live := m.count(t.service, isLive); live > m.wanted(t.service)+p.MaxExtra {
		m.fail("%s makes %d, of %d wanted and %d extra", t.name, live, m.wanted(t.service), p.MaxExtra)
	}
	if p.MaxExtra == 0 && m.count(t.service, func(other *task) bool { return isLive(other) && other.number == t.number }) > 1 {
		m.fail("%s overlaps another of its number", t.name)
	}
	if m.log[t.service+"/"+strconv.Itoa(t.number)] == nil {
		m.fail("%s is started before it is logged", t.name)
	}
}

func (m *model) checkLaunch(t *task) {
	if m.launched[t.name] {
		m.fail("%s is launched again", t.name)
	}
	if t.service == "web" && t.needs == "" {
		m.fail("%s is launched, and no db is ready", t.name)
	}
	for _, other := range m.all("", isLive) {
		if other != t && other.host == t.host && slices.ContainsFunc(t.ports, func(port int) bool { return slices.Contains(other.ports, port) }) {
			m.fail("%s gets a port of %s", t.name, other.name)
		}
	}
}

func (m *model) checkPlan(service string, before reconcile.Plan) {
	plan := m.plans[service]
	switch {
	case !plan.Upgrading && isBad(plan.Version):
		m.fail("%s has settled on the version %s", service, plan.Version)
	case !before.Upgrading || plan.Upgrading:
	case plan.Version == before.Version:
		m.seen["upgrade done"]++
	default:
		m.seen["rolled back from "+before.Version]++
		if !m.faulty && !m.tight && service == "db" && !isBad(before.Version) && !strings.HasSuffix(plan.RolledBack, "called off") {
			m.fail("for no fault, %s", plan.RolledBack)
		}
	}
}

// atRest reports whether each service has just what is wanted, and the log nothing more.
func (m *model) atRest() bool {
	if len(m.orders) > 0 || m.core == nil || m.heard {
		return false
	}
	records := len(services)
	for _, name := range services {
		plan, numbers := m.plans[name], map[int]bool{}
		for _, t := range m.all(name, anyTask) {
			moved := m.policies[name].RestartOnMove && t.needs != m.listing("db")
			if !t.listed || !t.serves() || t.threatened || t.cutOff || t.version != plan.Version || t.number >= m.wanted(name) || numbers[t.number] || moved {
				return false
			}
			numbers[t.number] = true
		}
		want := reconcile.StateReady
		if m.stopping {
			want = reconcile.StateStopped
		}
		if state, _ := m.core.Service(name).State(); state != want || len(numbers) != m.wanted(name) {
			return false
		}
		records += len(numbers)
	}
	return len(m.log) == records
}
