package reconcile

import (
	"fmt"
	"time"
)

// rejoinTime is how long watchers are given to find a new attempt.
const rejoinTime = 5 * time.Second

// act gives the actions that follow from the records.
func (s *Service) act() {
	if s.Failure != "" && !s.failing {
		s.failing, s.core.step.Failure = true, s.Failure
	}
	awaited := s.awaited()
	if awaited != s.awaiting {
		s.awaiting, s.shown = awaited, true
	}
	room := s.Wanted() + s.policy.MaxExtra
	for _, r := range s.replicas {
		room -= r.count(func(i *Instance) bool { return i.asked && i.live() })
	}
	for _, r := range s.replicas {
		for _, i := range r.Instances {
			if i.active() && !i.asked && s.core.due(r.notBefore) && awaited == "" && room > 0 {
				room--
				i.asked, i.since = true, s.core.now
				s.core.due(i.since.Add(roomWait))
			}
			i.act()
		}
	}
}

func (i *Instance) act() {
	s := i.replica.service
	if i.asked && i.live() {
		i.order(Start, 0)
	}
	switch i.Stage {
	case Active:
		if i.offered != "" && s.awaiting == "" && !s.core.Full() {
			i.launch()
		}
	case Leaving:
		pause := s.policy.Linger
		if s.restored && pause > 0 {
			pause += max(s.claimed.Add(rejoinTime).Sub(s.core.now), 0)
		}
		i.order(Drain, pause)
	case Stopping:
		i.order(Stop, 0)
	case Ended:
		i.order(Forget, 0)
	}
}

// order gives an action, unless this attempt has had it.
func (i *Instance) order(kind ActionKind, pause time.Duration) {
	if s := i.replica.service; !i.done[kind] {
		i.done[kind], s.shown = true, true
		s.core.step.Actions = append(s.core.step.Actions, Action{kind, i, pause})
	}
}

func (i *Instance) launch() {
	s, host := i.replica.service, i.offered
	i.offered = ""
	ports, ok := s.core.choosePorts(host, s.policy)
	if !ok {
		i.charge(s.core.now, Ending{LostRace, fmt.Sprintf("replicas have used up the ports %d to %d on %s", s.policy.FirstPort, s.policy.LastPort, host)})
		i.advance(Stopping)
		i.order(Stop, 0) // whose end leads to the next step
		return
	}
	i.Host, i.Ports, i.Told = host, ports, s.told()
	i.Revision++
	s.core.holdPorts(i)
	i.replica.save()
	i.order(Launch, 0)
}
