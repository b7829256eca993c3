package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/yarnam/yarnam/examples/internal/httpjson"
	"github.com/yarnam/yarnam/master"
)

// A status is the answer to an order.
type status struct {
	Plan     plan
	Replicas []replicaStatus
}

type replicaStatus struct{ Name, Version, Condition string }

// A readiness is a replica's word that it serves. The change log has the latest
// under readyKey, so that a new attempt knows it at once.
type readiness struct{ Name, Container, URL string }

func readyKey(name string) string { return "ready/" + name }

func (s *service) api() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /order", httpjson.Handler(s.takeOrder))
	mux.Handle("POST /ready", httpjson.Handler(s.noteReady))
	return mux
}

// takeOrder answers once the new plan is durable, and before it is carried out.
func (s *service) takeOrder(ctx context.Context, o order) (status, error) {
	s.orders.Lock()
	defer s.orders.Unlock()
	old := s.plan()
	p := old.after(o)
	if err := p.validate(); err != nil {
		return status{}, err
	}
	if p != old {
		if err := s.put(ctx, planKey, p); err != nil {
			return status{}, err
		}
	}
	answer := status{Plan: p}
	for _, t := range s.replicas() {
		answer.Replicas = append(answer.Replicas, replicaStatus{t.Name(), t.Version(), s.condition(t)})
	}
	return answer, nil
}

func (s *service) noteReady(ctx context.Context, r readiness) (httpjson.None, error) {
	// A try that was given up for lost may still be alive, and must not speak for its successor.
	if t := s.m.Task(r.Name); t == nil || t.Status().Container.ID.String() != r.Container {
		return httpjson.None{}, fmt.Errorf("%s does not run in %s", r.Name, r.Container)
	}
	return httpjson.None{}, s.put(ctx, readyKey(r.Name), r)
}

// url returns where a replica serves, or "" if it does not.
func (s *service) url(t *master.Task) string {
	now := t.Status()
	if r := get(s.m, readyKey(t.Name()), readiness{}); now.State == master.Running && r.Container == now.Container.ID.String() {
		return r.URL
	}
	return ""
}

func (s *service) condition(t *master.Task) string {
	switch now, url := t.Status(), s.url(t); {
	case url != "":
		return fmt.Sprintf("serves at %s in %v on %v", url, now.Container.ID, now.Container.Node)
	case now.State == master.Running:
		return fmt.Sprintf("is not serving in %v on %v", now.Container.ID, now.Container.Node)
	case now.Waiting > 0:
		return fmt.Sprint("waits: ", now.WaitReason)
	default:
		return fmt.Sprint("is ", now.State)
	}
}

func (s *service) plan() plan { return get(s.m, planKey, s.first) }

// put stores a value in the change log, and has the master act on it. It waits
// even if the caller hangs up, as the value would be stored all the same.
func (s *service) put(ctx context.Context, key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	defer s.nudge()
	return s.m.Put(context.WithoutCancel(ctx), key, text)
}

// get returns what put has stored, in this attempt or an earlier one, or else value.
func get[T any](m *master.Master, key string, value T) T {
	if text, ok := m.Get(key); ok {
		_ = json.Unmarshal(text, &value) // put wrote it
	}
	return value
}
