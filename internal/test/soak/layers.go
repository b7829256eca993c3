package soak

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Layers are the figures of the pool and the service.
type Layers struct {
	Items    int            // that have their results
	Repeated int            // runs beyond an item's first
	Replayed int            // times that a logged result was yielded again
	Served   int            // times that the service was found whole
	MovedIn  map[string]int // workers and replicas
	Adopted  map[string]int // those of them that worked for a later attempt than their own
}

func (l Layers) String() string {
	return fmt.Sprintf("items: %d, with %d runs repeated and %d results yielded again; the service was whole %d times\n"+
		"workers and replicas: %v, of which served a later attempt: %v", l.Items, l.Repeated, l.Replayed, l.Served, l.MovedIn, l.Adopted)
}

// A layerAudit is what the entries so far have told of the pool and the service.
type layerAudit struct {
	residents map[string]Entry // by container and by task; its Attempt counts those that had opened
	adopted   map[string]bool  // by container
	ran       map[string]bool  // by item
	yielded   map[string]bool

	lastYield, lastServed time.Time
	crowded               map[string]time.Time // by kind: since when the RM holds too many
}

func newLayerAudit() layerAudit {
	return layerAudit{
		residents: map[string]Entry{}, adopted: map[string]bool{}, ran: map[string]bool{}, yielded: map[string]bool{}, crowded: map[string]time.Time{},
	}
}

func increment(counts *map[string]int, key string) {
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[key]++
}

func (a *audit) addOfLayer(e Entry) {
	item := fmt.Sprintf("%s[%d]", e.Task, e.Item)
	switch e.Event {
	case MovedIn:
		e.Attempt = a.Attempts
		a.residents[e.Container], a.residents[e.Task] = e, e
		increment(&a.Layers.MovedIn, e.Note)
	case Ran:
		if a.yielded[item] {
			a.violate("run again: %s had its result, and ran in %s", item, e.Container)
		} else if a.ran[item] {
			a.Layers.Repeated++
		}
		a.ran[item] = true
		a.worked(e.Container)
	case Yielded:
		a.yield(item, e)
	case Served:
		a.Layers.Served++
		a.lastServed = e.Time
		for task := range strings.FieldsSeq(e.Note) {
			if a.worked(task); a.residents[task].Event == "" {
				a.violate("lost: %s is said to be ready, and has not begun", task)
			}
		}
	default:
	}
}

// yield checks a result. An item squares its index.
func (a *audit) yield(item string, e Entry) {
	switch {
	case e.Note != strconv.Itoa(e.Item*e.Item):
		a.violate("lost: %s has yielded %q", item, e.Note)
	case !a.ran[item]:
		a.violate("lost: %s has a result, and never ran", item)
	case a.yielded[item]:
		a.Layers.Replayed++
	default:
		a.yielded[item], a.lastYield = true, e.Time
		a.Layers.Items++
	}
}

func (a *audit) worked(resident string) {
	if e, ok := a.residents[resident]; ok && e.Attempt < a.Attempts && !a.adopted[e.Container] {
		a.adopted[e.Container] = true
		increment(&a.Layers.Adopted, e.Note)
	}
}

// sightLayers finds what has lasted too long. Each finding is made once in [Patience].
func (a *audit) sightLayers(e Entry) {
	overdue := func(since *time.Time) bool {
		late := !since.IsZero() && e.Time.Sub(*since) > Patience && !a.drained
		if late {
			*since = e.Time
		}
		return late
	}
	if overdue(&a.lastYield) {
		a.violate("lost: the pool has yielded nothing new for %v", Patience)
	}
	if overdue(&a.lastServed) {
		a.violate("lost: the service has not been whole for %v", Patience)
	}
	held := map[string]int{}
	for _, id := range e.Sighting.Containers {
		held[a.residents[id].Note]++
	}
	for _, kind := range []string{Worker, Replica} {
		since := a.crowded[kind]
		switch {
		case held[kind] <= Residents:
			since = time.Time{}
		case since.IsZero():
			since = e.Time
		case overdue(&since):
			a.violate("leaked: the RM has held %d containers of the kind %s for over %v", held[kind], kind, Patience)
		}
		a.crowded[kind] = since
	}
}
