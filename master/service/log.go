package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/records"
)

// The change log has, in this namespace, the JSON of a storedPlan under each service's name, and that
// of a reconcile.Replica under NAME/NUMBER. testdata/format-1.txt pins both. Spaces follow the JSON, so that
// a full log takes the changes of a service that shrinks. Keys that begin with reservationPrefix only hold room.
const (
	namespace = "yarnam/service"
	format    = 1
)

type storedPlan struct {
	Format int `json:"format"`
	// Application is the one that wrote the record. One that resumes it gets a copy.
	Application records.ApplicationID `json:"application"`
	reconcile.Plan
}

// commit makes a step's records durable.
func (e *engine) commit(step reconcile.Step) error {
	var changes []master.Change
	for _, s := range step.Plans {
		id := e.m.Attempt().Application
		changes = append(changes, master.Change{Key: s.Name(), Value: padded(storedPlan{format, id, s.Plan}, storedPlan{format, id, s.Largest()})})
	}
	for _, r := range step.Replicas {
		change := master.Change{Key: r.Service().Name() + "/" + strconv.Itoa(r.Number()), Delete: r.Empty()}
		if !change.Delete {
			change.Value = padded(r, r.Largest())
		}
		changes = append(changes, change)
	}
	for _, key := range e.reservations {
		changes = append(changes, master.Change{Key: key, Delete: true})
	}
	if len(changes) == 0 {
		return nil
	}
	return e.store.Commit(e.ctx, changes...)
}

// encode is for this package's own types, which always can be.
func encode[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

// restore gives the core what earlier attempts have logged.
func (e *engine) restore() error {
	tasks := map[string]*master.Task{}
	for _, t := range e.m.Tasks() {
		tasks[t.Name()] = t
	}
	var services []*reconcile.Service
	writers := map[string]records.ApplicationID{}
	for key, value := range e.store.List("") { // a name comes before the keys that begin with it
		if strings.HasPrefix(key, reservationPrefix) {
			e.reservations = append(e.reservations, key)
			continue
		}
		s, err := restoreRecord(e.core, key, value, writers, func(task string) bool { return tasks[task] != nil })
		if err != nil {
			return fmt.Errorf("the change log's record of %q: %w", key, err)
		}
		if s.Name() == key {
			services = append(services, s)
		}
	}
	for _, s := range services {
		if writers[s.Name()] != e.m.Attempt().Application {
			s.Resume()
		}
		for _, r := range s.All() {
			for _, i := range r.Instances {
				in := e.instanceOf(i)
				if t := tasks[in.name]; t != nil {
					in.task.Store(t)
					in.changed(time.Now(), t.Status()) // so that nobody is told of a replica that is known to have ended
				}
			}
		}
		e.show(s)
	}
	return nil
}

// restoreRecord returns the service that the record is of. For a plan it adds to writers.
func restoreRecord(core *reconcile.Core, key string, value []byte, writers map[string]records.ApplicationID, hasTask func(string) bool) (*reconcile.Service, error) {
	name, numberText, isReplica := strings.Cut(key, "/")
	if !isReplica {
		var stored storedPlan
		if err := json.Unmarshal(value, &stored); err != nil {
			return nil, err
		}
		if stored.Format != format {
			return nil, fmt.Errorf("it has format %d, and this release reads %d", stored.Format, format)
		}
		writers[name] = stored.Application
		return core.Restore(name, stored.Plan), checkReplicas(stored.Replicas)
	}
	var r reconcile.Replica
	if err := json.Unmarshal(value, &r); err != nil {
		return nil, err
	}
	s := core.Service(name)
	number, err := strconv.Atoi(numberText)
	if s == nil || err != nil || number < 0 || number >= MaxReplicas || slices.Contains(r.Instances, nil) {
		return nil, errors.New("it is damaged")
	}
	s.Restore(number, &r, hasTask)
	return s, nil
}
