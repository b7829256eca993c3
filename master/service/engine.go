package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/records"
)

// An engine drives the core of all services of one attempt, on one goroutine. In each round it takes in the
// inputs that have queued up, reconciles, commits, shows the result, and begins the actions.
type engine struct {
	m       *master.Master
	ctx     context.Context // ends with the master
	log     *zap.Logger
	store   master.Store
	inbox   chan func(now time.Time)
	board   board
	stopped chan struct{} // closed once the goroutine has

	// The rest is the goroutine's own.
	core         *reconcile.Core
	specs        map[string]*Spec
	instances    map[string]*instance // by task
	draining     map[records.NodeID]bool
	replies      []chan<- error // for the requests of this round
	reservations []string       // the keys that its commit deletes
	refusals     int            // of steps, in a row
	again        bool           // an action has given the core an input
}

// A slot is where a master keeps its engine.
type slot struct {
	mu     sync.Mutex
	engine *engine
}

// engineOf returns m's engine, which the first call starts.
func engineOf(ctx context.Context, m *master.Master) (*engine, error) {
	if m.StagingDir() != "" { // or else there is no secret, and so no server
		if _, err := m.Server(ctx); err != nil {
			return nil, err
		}
	}
	s := master.Shared[slot](m)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil {
		return s.engine, nil
	}
	e := &engine{
		m: m, log: m.Dialer().Logger().Named("service"), store: m.Store(namespace),
		inbox: make(chan func(time.Time), 1024), stopped: make(chan struct{}),
		core: reconcile.New(rand.Uint64()), specs: map[string]*Spec{}, instances: map[string]*instance{}, draining: map[records.NodeID]bool{},
	}
	e.board.init(m)
	if err := e.restore(); err != nil {
		return nil, err
	}
	var cancel context.CancelCauseFunc
	e.ctx, cancel = context.WithCancelCause(context.Background())
	go func() {
		<-m.Done()
		cancel(m.Err())
	}()
	if m.StagingDir() != "" {
		if err := e.serve(); err != nil {
			return nil, err
		}
	}
	s.engine = e
	if len(e.instances) > 0 {
		go e.findDrainingNodes()
	}
	go e.followEvents()
	go e.run()
	return e, nil
}

// post hands the engine's goroutine an input, unless the master has ended.
func (e *engine) post(input func(now time.Time)) {
	select {
	case e.inbox <- input:
	case <-e.ctx.Done():
	}
}

// request has the engine's goroutine call change, and waits until the result is committed and shown.
// room is how many bytes the change may add to the log. If that has less, change is not called.
func (e *engine) request(ctx context.Context, room int, change func(now time.Time) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	result := make(chan error, 1)
	inbox, ended := e.inbox, ctx.Done()
	var reservations []string
	if room > 0 {
		key, err := e.reserve(ctx, room)
		if err != nil {
			return err
		}
		reservations = []string{key}
		defer func() {
			if inbox != nil {
				e.release(key)
			}
		}()
	}
	input := func(now time.Time) {
		e.reservations = append(e.reservations, reservations...)
		if err := change(now); err != nil {
			result <- err
		} else {
			e.replies = append(e.replies, result)
		}
	}
	for {
		select {
		case inbox <- input:
			inbox = nil
		case err := <-result:
			return err
		case <-ended:
			if e.m.Err() == nil {
				return context.Cause(ctx)
			}
			ended = nil // it may be this very change that has ended the master, and then the reply is on its way
		case <-e.stopped:
			if len(result) == 0 {
				return e.m.Err()
			}
		}
	}
}

func (e *engine) run() {
	defer close(e.stopped)
	for e.ctx.Err() == nil {
		step := e.core.Reconcile(time.Now())
		if err := e.commit(step); err != nil {
			e.refused(step, err)
			continue
		}
		e.conclude(step)
		e.await(step.Wake)
	}
}

// conclude does what follows from a step that is committed.
func (e *engine) conclude(step reconcile.Step) {
	if e.reservations, e.refusals = nil, 0; !e.core.Full() {
		e.board.setStall(nil)
	}
	for _, s := range step.Shown {
		e.show(s)
	}
	for _, a := range step.Actions {
		e.carryOut(a)
	}
	for _, reply := range e.replies {
		reply <- nil
	}
	e.replies = nil
	if step.Failure != "" {
		go func() { _ = e.m.Finish(context.Background(), records.FinalFailed, step.Failure) }() // master.Run sees it through
	}
}

// refused has the core do without what the log has had no room for.
func (e *engine) refused(step reconcile.Step, err error) {
	if e.m.Err() != nil {
		<-e.ctx.Done()
		return
	}
	if e.board.stalled() == nil {
		err = fmt.Errorf("no replica can start until the change log has room: %w", err)
		e.log.Error("services are stalled", zap.Error(err))
		e.board.setStall(err)
	}
	e.core.Refused(step)
	// The third step in a row fits, unless it has a record that was logged without padding.
	if e.refusals++; e.refusals >= 3 {
		e.await(time.Now().Add(time.Second))
	}
}

// await waits for an input or the time to wake, and takes in all inputs that there are by then.
func (e *engine) await(wake time.Time) {
	// A round costs by the number of instances. This pause keeps a busy engine to a part of a core.
	rested := time.Now().Add(time.Duration(len(e.instances)) * 2 * time.Microsecond)
	var alarm <-chan time.Time
	if e.again {
		wake, e.again = rested, false
	}
	if !wake.IsZero() {
		alarm = time.After(time.Until(wake))
	}
	select {
	case input := <-e.inbox:
		input(time.Now())
	case <-alarm:
	case <-e.ctx.Done():
	}
	sleep(e.ctx, time.Until(rested))
	for range len(e.inbox) {
		(<-e.inbox)(time.Now())
	}
}
