package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/pool/internal/core"
	"github.com/yarnam/yarnam/rm"
)

const (
	// heartbeat is the longest that a worker goes without a report.
	heartbeat       = time.Second
	minSilenceLimit = 5 * heartbeat
	// callPause is the time before a call is made again that no current master has answered.
	callPause = 200 * time.Millisecond
)

var errDismissed = errors.New("the pool has given this worker back")

// A session is the life of a worker's process. It drives a [core.Worker].
type session struct {
	ctx     context.Context // ends with the session, whose error is its cause
	end     context.CancelCauseFunc
	here    Try
	client  *call.Client
	runners map[string]runner
	news    chan struct{}  // for the goroutine that reports
	slots   sync.WaitGroup // counts the tries in running

	mu       sync.Mutex
	core     *core.Worker
	running  map[core.Ref]*run
	epoch    context.Context // ends with the epoch, and with it the calls to that master
	endEpoch context.CancelFunc
}

func runSession(ctx context.Context, client *call.Client, slots int, runners map[string]runner, setup func(context.Context) error) error {
	s := &session{here: TryOf(ctx), client: client, runners: runners, news: make(chan struct{}, 1), core: core.NewWorker(slots), running: map[core.Ref]*run{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.epoch, s.endEpoch = context.WithCancel(s.ctx)
	var calls sync.WaitGroup
	calls.Go(s.report)
	calls.Go(s.fetch)
	if setup != nil {
		if err := setup(s.ctx); err != nil {
			s.end(fmt.Errorf("set up the worker: %w", err))
		}
	}
	if s.ctx.Err() == nil {
		s.update(s.core.SetReady)
	}
	calls.Wait()
	s.update(func() {
		for _, r := range s.running {
			s.abort(r, ErrCanceled)
		}
	})
	s.slots.Wait()
	if err := context.Cause(s.ctx); !errors.Is(err, errDismissed) {
		return err
	}
	return nil
}

// update gives the core an input, begins the tries for which there are slots, and reports any news.
func (s *session) update(give func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	give()
	for s.ctx.Err() == nil {
		t, ok := s.core.Begin()
		if !ok {
			break
		}
		s.begin(t)
	}
	if s.core.HasNews() {
		signal(s.news)
	}
}

// report sends reports until the session ends. Results that come during one go into the next.
func (s *session) report() {
	idle := time.NewTimer(heartbeat)
	defer idle.Stop()
	for s.ctx.Err() == nil {
		s.mu.Lock()
		report, ctx := s.core.Report(), s.epoch
		select {
		case <-s.news: // this report has them, and the answer signals any that are left
		default:
		}
		s.mu.Unlock()
		data := report.Encode()
		s.insist(ctx, report.Epoch, func() ([]byte, error) { return reportMethod(s.here.Pool).Call(ctx, s.client, data) })
		idle.Reset(heartbeat)
		select {
		case <-s.news:
		case <-idle.C:
		case <-s.ctx.Done():
		}
	}
}

// fetch takes orders until the session ends.
func (s *session) fetch() {
	for s.ctx.Err() == nil {
		var after position
		s.mu.Lock()
		after.Epoch, after.Seq = s.core.Position()
		ctx := s.epoch
		s.mu.Unlock()
		s.insist(ctx, after.Epoch, func() ([]byte, error) { return ordersMethod(s.here.Pool).Call(ctx, s.client, after) })
	}
}

// insist makes a call until a master of at least the given epoch answers, and applies that answer.
// A refusal ends the session. Whatever else goes wrong, the worker must not lose its results.
func (s *session) insist(ctx context.Context, epoch uint32, send func() ([]byte, error)) {
	for pause := callPause; ctx.Err() == nil; pause = min(2*pause, heartbeat) {
		data, err := send()
		if _, refused := errors.AsType[*call.Error](err); refused || errors.Is(err, rm.ErrEnded) {
			s.end(err)
		} else if err != nil && ctx.Err() == nil {
			s.here.Dialer.Logger().Named("pool").Warn("cannot reach the master yet", zap.Error(err))
		} else if err == nil {
			orders, err := core.DecodeOrders(data)
			if err != nil {
				s.end(fmt.Errorf("the master's orders: %w", err))
			} else if orders.Epoch >= epoch {
				s.update(func() { s.apply(orders) })
				return
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (s *session) apply(orders core.Orders) {
	if epoch, _ := s.core.Position(); orders.Epoch > epoch {
		s.endEpoch()
		s.epoch, s.endEpoch = context.WithCancel(s.ctx)
	}
	cancel, exit := s.core.Apply(orders)
	for _, ref := range cancel {
		if r := s.running[ref]; r != nil { // the core is not told of tries that return while the session ends
			s.abort(r, ErrCanceled)
		}
	}
	if exit {
		s.end(errDismissed)
	}
}
