package master

import (
	"maps"
	"slices"
	"time"
)

// Exclude asks for no more containers on the named hosts, racks or nodes, until
// [Master.Readmit]. What already runs there goes on. See [amrm.Client.Exclude].
//
// It is not logged. The ResourceManager hands it on to the next attempt only if
// it keeps containers and has not restarted, so call it in every attempt.
func (m *Master) Exclude(places ...string) error {
	return m.locked(func() error {
		if err := m.am.Exclude(places...); err != nil {
			return err
		}
		for _, place := range places {
			m.exclusions.manual[m.exclusions.placeNamed(place)] = true
		}
		m.exclusions.trim()
		return nil
	})
}

// Readmit undoes [Master.Exclude], and ends the master's own exclusion of a
// node that is named by its host or its id.
func (m *Master) Readmit(places ...string) error {
	return m.locked(func() error {
		if err := m.am.Readmit(places...); err != nil {
			return err
		}
		e := &m.exclusions
		for _, name := range places {
			delete(e.manual, e.placeNamed(name))
			e.readmit(e.placeNamed(name))
		}
		for _, n := range slices.Clone(e.excluded) {
			if slices.Contains(places, n.id.Host) {
				e.readmit(n.place)
			}
		}
		return nil
	})
}

// An ExcludedPlace is where the master asks for no containers at present.
type ExcludedPlace struct {
	// Name is a host, a rack or a node, as the scheduler calls it.
	Name string
	// Cause is the last failure there, and Until is when the master will try the
	// place again. Both are zero for a place given to [Master.Exclude].
	Cause string
	Until time.Time
}

// Excluded returns the places given to [Master.Exclude], by name, and then those
// that the master has excluded itself, oldest first.
func (m *Master) Excluded() []ExcludedPlace {
	m.mu.Lock()
	defer m.mu.Unlock()
	var places []ExcludedPlace
	for _, name := range slices.Sorted(maps.Keys(m.exclusions.manual)) {
		places = append(places, ExcludedPlace{Name: name})
	}
	for _, n := range m.exclusions.excluded {
		if !m.exclusions.manual[n.place] {
			places = append(places, ExcludedPlace{Name: n.place, Cause: n.cause, Until: n.until})
		}
	}
	return places
}
