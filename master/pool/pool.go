package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool/internal/core"
)

// namespace begins that of each pool in the log.
const namespace = "yarnam/pool/"

// A Pool is a set of workers and their items, in one attempt of the master. [Start] makes one.
type Pool struct {
	m     *master.Master
	spec  Spec
	store master.Store
	log   *zap.Logger

	ctx        context.Context // ends with the pool, whose error is its cause
	end        context.CancelCauseFunc
	goroutines sync.WaitGroup
	wake       chan struct{}       // tells the driver that the core has had input
	room       *semaphore.Weighted // for the items of Submit

	mu        sync.Mutex // never held across I/O or the caller's code
	core      *core.Pool
	receivers map[core.ID]receiver // by open set
	singles   map[string]*single   // the items of Submit that have not ended
	offers    map[core.ID]*offer   // by worker
	logged    core.Mark
	progress  chan struct{} // closed, and replaced, when logged grows
}

// A receiver takes the logged results of an open set. It is called with the pool's lock held.
type receiver interface {
	receive(results []core.Result)
}

// Start starts a pool, or takes over the one of that name from an earlier attempt, with its
// workers and results. A name can be started once in each attempt. ctx governs only this call.
//
// The pool lasts until the master ends, or until [Pool.Stop]. It need not be stopped.
func Start(ctx context.Context, m *master.Master, spec Spec) (*Pool, error) {
	p, err := start(ctx, m, spec)
	if err != nil {
		return nil, fmt.Errorf("pool: start %q: %w", cmp.Or(spec.Name, defaultName), err)
	}
	return p, nil
}

func start(ctx context.Context, m *master.Master, spec Spec) (_ *Pool, err error) {
	if spec, err = spec.withDefaults(); err != nil {
		return nil, err
	}
	if spec.Launch.IsZero() {
		if spec.Launch, err = m.Self(); err != nil {
			return nil, err
		}
	}
	spec.Launch = spec.Launch.WithEnv(EnvPool, spec.Name).WithEnv(envSlots, strconv.Itoa(spec.Slots))
	if err := spec.Launch.Validate(); err != nil {
		return nil, fmt.Errorf("the Launch: %w", err)
	}
	p := &Pool{
		m: m, spec: spec, store: m.Store(namespace + spec.Name), log: m.Dialer().Logger().Named("pool").With(zap.String("pool", spec.Name)),
		wake: make(chan struct{}, 1), room: semaphore.NewWeighted(maxSinglesSize), progress: make(chan struct{}),
		receivers: map[core.ID]receiver{}, singles: map[string]*single{}, offers: map[core.ID]*offer{},
	}
	config := core.Config{
		Application: m.Attempt().Application.String(), Min: spec.Min, Max: spec.Max, Slots: spec.Slots,
		IdleTimeout: spec.IdleTimeout, SilenceLimit: spec.SilenceLimit, LocalityWait: spec.LocalityWait,
	}
	if m.StagingDir() != "" {
		config.SpillAt = spillAt
	}
	adopted := p.runningWorkers()
	var epoch core.Change
	if p.core, epoch, err = core.New(time.Now(), config, p.store.List(""), adopted); err != nil {
		return nil, err
	}
	epochLogged := p.store.CommitAsync(master.Change(epoch))
	if _, err := m.Server(ctx); err != nil {
		return nil, err
	}
	if err := epochLogged(ctx); err != nil {
		return nil, err
	}
	p.ctx, p.end = context.WithCancelCause(context.Background())
	if err := p.serve(ctx); err != nil {
		p.end(err)
		return nil, errors.Join(m.Err(), fmt.Errorf("a name can be started once in each attempt: %w", err))
	}
	m.AddSummary(p.summary)
	p.goroutines.Go(p.drive)
	p.goroutines.Go(p.watch)
	if len(adopted) > 0 {
		p.goroutines.Go(p.findDrainingNodes)
	}
	return p, nil
}

// input gives the core an input, and has the driver act on it.
func (p *Pool) input(give func()) {
	p.mu.Lock()
	give()
	p.mu.Unlock()
	signal(p.wake)
}

// signal leaves a token in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// err returns why the pool has ended, or nil.
func (p *Pool) err() error {
	if err := context.Cause(p.ctx); err != nil {
		return fmt.Errorf("pool %s: %w", p.spec.Name, err)
	}
	return nil
}

// await waits for a channel, or for the end of ctx or of the pool.
func (p *Pool) await(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.ctx.Done():
		return p.err()
	}
}

// change gives the core an input unless ctx has ended, and waits until its effect is logged.
func (p *Pool) change(ctx context.Context, give func() (core.Mark, error)) error {
	var mark core.Mark
	err := errors.Join(context.Cause(ctx), p.err())
	if err == nil {
		p.input(func() { mark, err = give() })
	}
	for err == nil {
		p.mu.Lock()
		logged, progress := p.logged, p.progress
		p.mu.Unlock()
		if logged >= mark {
			break
		}
		err = p.await(ctx, progress)
	}
	return err
}

// Cancel ends the item of a name, or all items of a map, with [ErrCanceled], unless they have
// their results. It returns once that is logged, and the contexts of those that run then end.
// The name stays canceled until it is forgotten. Canceling an unknown name does nothing.
func (p *Pool) Cancel(ctx context.Context, name string) error {
	return p.change(ctx, func() (core.Mark, error) { return p.core.Cancel(name), nil })
}

// Forget drops the results of a name, and cancels its items that still run, so that it can stand
// for new work. It returns once that is logged. A master that makes names without end must forget
// them. It fails with [ErrInUse] while a loop over the map runs, or the item has not ended.
func (p *Pool) Forget(ctx context.Context, name string) error {
	return p.change(ctx, func() (core.Mark, error) {
		mark, err := p.core.Forget(name)
		if err != nil {
			err = fmt.Errorf("pool: forget %q: %w", name, err)
		}
		return mark, err
	})
}

// Stop ends the pool for this attempt, and returns once its workers' containers are given back.
// Waits end with [ErrStopped], and what the workers held is lost. Logged results stay, for a later attempt.
//
// If ctx has ended before the call, Stop does nothing. So a deferred Stop with the job's context leaves the workers
// to the next attempt when the master is shut down, though not after a panic or master.ErrRestart.
func (p *Pool) Stop(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	p.end(ErrStopped)
	p.goroutines.Wait()
	return p.stopWorkers(ctx)
}
