package delegation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/records"
)

const (
	minPause = time.Second
	maxRetry = time.Minute

	// An attempt that fails at once uses up the application's attempts in
	// seconds, so the first round waits for the KDC, though well within the time
	// that the ResourceManager allows for registering.
	kdcWait  = 5 * time.Minute
	kdcPause = 5 * time.Second
)

// A rotation keeps the tokens of one service valid. Each round fetches a new token, so that a task
// starts with nearly a token's whole life ahead. It also renews the older ones, which running tasks
// still hold.
type rotation struct {
	issuer  issuer
	renewer string // ourselves
	publish func(records.Token)
	log     *zap.Logger

	newest lease
	older  []lease
}

type lease struct {
	token  records.Token
	expiry time.Time
}

// begin makes the first round.
func (s *rotation) begin(ctx context.Context) error {
	for began := time.Now(); ; {
		err := s.advance(ctx)
		if !errors.Is(err, krb.ErrKDCUnreachable) || time.Since(began) > kdcWait {
			return err
		}
		s.log.Warn("waiting for the KDC", zap.Error(err))
		if !retry.Sleep(ctx, kdcPause) {
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

// run makes a round whenever half of the newest token's remaining time has passed. So after a failure
// the rounds come faster as the expiry nears.
func (s *rotation) run(ctx context.Context) {
	pause := time.Until(s.newest.expiry) / 2
	for retry.Sleep(ctx, max(pause, minPause)) {
		err := s.advance(ctx)
		pause = time.Until(s.newest.expiry) / 2
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot replace a delegation token", zap.Time("expiry", s.newest.expiry), zap.Error(err))
			pause = min(pause.Abs(), maxRetry)
		}
	}
}

func (s *rotation) advance(ctx context.Context) error {
	token, err := s.issuer.issue(ctx, s.renewer)
	if err != nil {
		return err
	}
	if token.IsZero() {
		return fmt.Errorf("the server for %s issues no tokens: it is not secure", token.Service)
	}
	// Renewing is the only way to learn when a token expires.
	expiry, err := s.issuer.renew(ctx, token)
	if err != nil {
		return err
	}
	s.publish(token)
	s.log.Debug("replaced a delegation token", zap.Time("expiry", expiry))
	if isForFiles(s.newest.token) { // tasks get no other kind
		s.older = append(s.older, s.newest)
	}
	s.newest = lease{token, expiry}
	s.renewOlder(ctx)
	return nil
}

// renewOlder prolongs the older tokens, and forgets those at their maximum age.
func (s *rotation) renewOlder(ctx context.Context) {
	var live []lease
	for _, l := range s.older {
		expiry, err := s.issuer.renew(ctx, l.token)
		switch {
		case err != nil:
			s.log.Debug("cannot renew an older delegation token", zap.Error(err))
			if time.Now().Before(l.expiry) {
				live = append(live, l)
			}
		case expiry.After(l.expiry):
			live = append(live, lease{l.token, expiry})
		}
	}
	s.older = live
}
