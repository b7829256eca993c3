package asks

import (
	"cmp"
	"fmt"
	"slices"
)

// DefaultRack is the rack of a host that the topology does not place.
const DefaultRack = "/default-rack"

// park sets an ask aside until its rows can be written.
func (t *Table) park(a *Ask) {
	a.element = t.parked.PushBack(a)
	if !enumerated(&a.request.Placement) {
		t.unracked = true
	} else if t.listErr != nil {
		t.listStale = true // worth another try
	}
}

// placeable reports whether enough is known to write an ask's rows.
func (t *Table) placeable(a *Ask) bool {
	p := &a.request.Placement
	if enumerated(p) {
		return t.listed
	}
	return !slices.ContainsFunc(p.Hosts, func(name string) bool { return t.hosts[name].rack == "" })
}

// unpark places the parked asks that now can be, and fails those of the rest
// for which hopeless gives a reason.
func (t *Table) unpark(hopeless func(*Ask) error) {
	for _, a := range members(&t.parked) {
		if t.placeable(a) {
			t.unplace(a)
			t.place(a)
		} else if err := hopeless(a); err != nil {
			t.fail(a, err)
		}
	}
}

// StartResolving returns the hosts whose racks must be found elsewhere than in
// the node list. If there are any, the outcome must be given to [Table.Resolved].
func (t *Table) StartResolving() []string {
	if t.parked.Len() == 0 || t.resolving || !t.unracked || !t.listed && t.listErr == nil && !t.config.OwnRacks {
		return nil
	}
	t.unracked = false
	var names []string
	for _, a := range members(&t.parked) {
		for _, name := range a.request.Placement.Hosts {
			if t.hosts[name].rack == "" && !enumerated(&a.request.Placement) {
				names = append(names, name)
			}
		}
	}
	t.resolving = len(names) > 0
	return distinct(names)
}

// Resolved takes in the racks of the hosts that were to be found. Where the
// search failed with err, the rack is empty. The default rack then stands in
// until a node report corrects it; if none can, asks that require the host fail.
func (t *Table) Resolved(racks map[string]string, err error) {
	t.resolving = false
	unknown := func(name string) bool {
		rack, sought := racks[name]
		return sought && rack == "" && t.hosts[name].rack == ""
	}
	t.unpark(func(a *Ask) error {
		if p := &a.request.Placement; !t.listed && t.listErr != nil && p.Required && slices.ContainsFunc(p.Hosts, unknown) {
			return fmt.Errorf("amrm: cannot find the racks of %q; set Options.Rack: node list: %w; topology: %w", p.Hosts, t.listErr, err)
		}
		return nil
	})
	for name, rack := range racks {
		if t.hosts[name].rack == "" {
			t.hosts[name] = host{rack: cmp.Or(rack, DefaultRack)}
		}
	}
	t.unpark(func(*Ask) error { return nil })
}
