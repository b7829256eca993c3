package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
)

var (
	// ErrStopped means that the service has been stopped, which is for good.
	ErrStopped = reconcile.ErrStopped
	// ErrCrashLoop means that a replica keeps failing: see [Restart].
	ErrCrashLoop = errors.New("crash loop")
)

// A Service is a service as its master sees it. [Start] makes one.
type Service struct {
	e    *engine
	name string
}

// Start validates spec, and returns once the service is in the change log. Its replicas do not depend on ctx.
//
// Call it once in each attempt. If an earlier attempt has started the service, it goes on as the log has it:
// the spec's Replicas and Version are ignored, and the rest applies from now on. Until then its replicas keep
// running and discovery lists them, but they are neither probed nor replaced. An application that resumes another
// has that one's number of replicas and version too, but begins the service anew even if it had failed or been stopped.
//
// The service's tasks have names such as "web-0.7", which the program's own must avoid. It starts and forgets them itself.
func Start(ctx context.Context, m *master.Master, spec Spec) (*Service, error) {
	spec = spec.withDefaults()
	s := &Service{name: spec.Name}
	err := spec.validate()
	if err == nil {
		s.e, err = engineOf(ctx, m)
	}
	if err == nil {
		room := 0
		if s.view() == nil {
			room = orderRoom
		}
		err = s.e.request(ctx, room, func(now time.Time) error {
			_, err := s.e.core.Claim(now, spec.Name, spec.policy(), reconcile.Plan{Replicas: spec.Replicas, Version: spec.Version})
			if err == nil {
				s.e.specs[spec.Name] = &spec
			}
			return err
		})
	}
	if err != nil {
		return nil, wrap("start", spec.Name, err)
	}
	return s, nil
}

// Name returns the name of the service.
func (s *Service) Name() string { return s.name }

// String returns the name of the service.
func (s *Service) String() string { return s.name }

// Status returns where the service stands now.
func (s *Service) Status() Status {
	v := s.view()
	return s.e.board.status(v, v.rows)
}

func (s *Service) view() *view { return s.e.board.current(s.name) }

// Lookup returns the replicas that are ready now, in the order of their numbers.
func (s *Service) Lookup() []Replica { return s.view().replicas() }

// Watch yields what [Service.Lookup] returns, at once and after each change, until ctx or the master ends.
// A slow loop delays nothing, and skips to the latest.
func (s *Service) Watch(ctx context.Context) iter.Seq[[]Replica] {
	return func(yield func([]Replica) bool) {
		for {
			if v := s.view(); !yield(v.replicas()) || s.e.board.wait(ctx, v.superseded) != nil || ctx.Err() != nil {
				return
			}
		}
	}
}

// Scale sets the number of replicas, and returns once that is logged. Those with the highest numbers leave.
// If the change log is full, a higher number is refused with changelog.ErrTooLarge, and nothing changes.
func (s *Service) Scale(ctx context.Context, replicas int) error {
	return wrap("scale", s.name, s.e.order(ctx, order{Service: s.name, Replicas: &replicas}))
}

// Upgrade sets the version, and returns once that is logged. The replicas are then replaced as [Rolling] allows. If
// the new ones crash in a loop or do not become ready in time, the service goes back to the last version that
// it had in full, and [Status.RolledBack] says why. An Upgrade to that version does the same at once.
// If the change log is full, it is refused with changelog.ErrTooLarge, and nothing changes.
func (s *Service) Upgrade(ctx context.Context, version string) error {
	return wrap("upgrade", s.name, s.e.order(ctx, order{Service: s.name, Version: &version}))
}

// Stop drains and stops all replicas, and returns once they have ended. It is logged first, so it goes
// ahead even if ctx ends or the master dies. A stopped service stays so in later attempts.
func (s *Service) Stop(ctx context.Context) error {
	if err := s.e.order(ctx, order{Service: s.name, Stop: true}); err != nil {
		return wrap("stop", s.name, err)
	}
	return s.Wait(ctx)
}

// WaitReady waits until the service has just the replicas that are wanted, and all are ready. After an upgrade
// that may be in the old version: see [Status.RolledBack]. The error matches [ErrCrashLoop] or [ErrStopped],
// unless ctx or the master ended first.
func (s *Service) WaitReady(ctx context.Context) error {
	v, err := s.await(ctx, StateReady, StateCrashLoop, StateStopping, StateStopped)
	switch {
	case err != nil, v.State == StateReady:
	case v.State == StateCrashLoop:
		err = fmt.Errorf("%w: %s", ErrCrashLoop, v.Problem)
	default:
		err = ErrStopped
	}
	return wrap("wait for", s.name, err)
}

// Wait waits until the service has been stopped, here or by a [Client], and its replicas have ended.
// An error means that ctx or the master ended first. It matches [ErrCrashLoop] if that is by
// [Restart.FailApplication].
func (s *Service) Wait(ctx context.Context) error {
	_, err := s.await(ctx, StateStopped)
	return wrap("wait for", s.name, err)
}

func (s *Service) await(ctx context.Context, states ...State) (*view, error) {
	for {
		v := s.view()
		if slices.Contains(states, v.State) {
			return v, nil
		}
		if err := s.e.board.wait(ctx, v.outdated); err != nil {
			if failure := s.view().failure; failure != "" {
				err = fmt.Errorf("%w: %s", ErrCrashLoop, failure)
			}
			return nil, err
		}
	}
}

func wrap(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("service: %s %.70s: %w", verb, name, err)
}
