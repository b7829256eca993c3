package rpc

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/yarnam/yarnam/internal/wire/retry"
)

// Retry says how long a call outlasts an outage.
//
// After a failure a call goes round the service's addresses without a pause. Then it
// pauses between rounds for a quarter of the outage so far, so a short outage ends
// promptly for the caller and a long one costs the server little.
type Retry struct {
	// OutageLimit is the outage after which a call fails with [ErrUnavailable]. With
	// zero it fails in place of the first pause; if negative it never does.
	OutageLimit time.Duration
	// Interval is the longest pause. The default is a second.
	Interval time.Duration
	// FirstContactLimit, if positive, is how long a call may last while its client has
	// never had an answer. It also cuts short an attempt at a server that accepts the
	// connection and stays silent. Time spent waiting for a KDC does not count.
	FirstContactLimit time.Duration
	// FailOnTimeout gives a call up once a server has taken it and not answered in time.
	FailOnTimeout bool
}

const (
	shortestPause = 50 * time.Millisecond
	// kerberosRetries allows for a stale ticket, and for a server's replay cache.
	kerberosRetries = 5
)

// A verdict is what a failed attempt leads to.
type verdict struct {
	transient bool // it may pass, so it is tried again for Retry.OutageLimit
	failOver  bool // the next attempt goes to the next address
	final     bool // though it is transient, this call is not tried again
	retries   int  // though it is not transient, it is tried again so many times
}

// retryRule is the table of retry rules. Every method of YARN's protocols and of the
// NameNode's may be repeated, if it is repeated unchanged.
func retryRule(err error, s *Service, tokenReplaced bool) verdict {
	remote, _ := errors.AsType[*RemoteError](err)
	_, isNetwork := errors.AsType[networkError](err)
	_, isStaleLogin := errors.AsType[staleLoginError](err)
	switch {
	case errors.Is(err, errNoReply):
		return verdict{transient: true, failOver: true, final: s.Retry.FailOnTimeout}
	case isNetwork, errors.Is(err, ErrStandby):
		return verdict{transient: true, failOver: true}
	case errors.Is(err, ErrNotReady), tokenReplaced && errors.Is(err, ErrInvalidToken):
		return verdict{transient: true}
	case s.isHDFS() && len(s.Addresses) > 1 && errors.Is(err, ErrInvalidToken):
		// An observer, or another Router, may not have heard of a new token yet.
		return verdict{failOver: true, retries: len(s.Addresses)}
	case isStaleLogin:
		return verdict{retries: kerberosRetries}
	case len(s.Addresses) > 1 && remote != nil && remote.Class == "java.io.IOException":
		// A server that is stepping down may raise this, and will refuse the next
		// attempt. One retry tells that from a real error, which the caller should get soon.
		return verdict{retries: 1}
	default:
		return verdict{}
	}
}

// An outage is the run of failures of one call.
type outage struct {
	service   *Service
	began     time.Time
	contactBy time.Time // the end of Retry.FirstContactLimit, or zero if that does not apply
	called    time.Time // when the call began, if Retry.FirstContactLimit applied then
	failovers int
	retries   int     // of failures that are not transient
	causes    []error // the last failure at each address
}

// note records a failure of the server with the given index.
func (o *outage) note(server int, err error) {
	if o.causes == nil {
		o.began, o.causes = time.Now(), make([]error, len(o.service.Addresses))
	}
	o.causes[server] = err
}

// next returns the pause before the next attempt, or false if there is to be none.
func (o *outage) next(v verdict) (pause time.Duration, ok bool) {
	policy, servers, lasted := o.service.Retry, len(o.service.Addresses), time.Since(o.began)
	pause = min(max(lasted/4, shortestPause), cmp.Or(max(policy.Interval, 0), time.Second))
	switch {
	case v.final:
		return 0, false
	case !v.transient:
		o.retries++
		return retry.Backoff{First: shortestPause, Longest: time.Second}.Pause(o.retries), o.retries <= v.retries
	case !o.contactBy.IsZero() && !time.Now().Before(o.contactBy):
		return 0, false
	case v.failOver:
		// The first round ends where it began, as that server may only have lost a connection.
		if o.failovers++; o.failovers <= servers || (o.failovers-1)%servers != 0 {
			return 0, true
		}
	}
	if !o.contactBy.IsZero() {
		pause = min(pause, time.Until(o.contactBy))
	}
	if policy.OutageLimit < 0 {
		return pause, true
	}
	return min(pause, policy.OutageLimit-lasted), lasted < policy.OutageLimit
}

// explain adds each address and its failure to the reason for which a call ends.
func (o *outage) explain(method string, reason error) error {
	err := fmt.Errorf("rpc: %s on the %s: %w", method, o.service.Name, reason)
	for i, cause := range o.causes {
		if cause != nil {
			err = fmt.Errorf("%w; %s: %w", err, o.service.Addresses[i], cause)
		}
	}
	if o.service.addressWarning != nil && o.causes != nil {
		return fmt.Errorf("%w; the addresses may be out of date: %s", err, o.service.addressWarning.Error())
	}
	return err
}

// noteWaiting records that the call ended while it waited for a server, unless
// more is known about that one.
func (o *outage) noteWaiting(server int) {
	if o.causes == nil || o.causes[server] == nil {
		o.note(server, errors.New("no reply yet"))
	}
}

// giveUp returns the error of a call whose last attempt, on the given server, led to v.
func (o *outage) giveUp(method string, server int, v verdict, attempts int) error {
	switch {
	case !v.transient:
		return fmt.Errorf("rpc: %s on the %s at %s: %w", method, o.service.Name, o.service.Addresses[server], o.causes[server])
	case attempts == 1:
		return o.explain(method, ErrUnavailable)
	default:
		return o.explain(method, fmt.Errorf("%w after %d attempts in %v", ErrUnavailable, attempts, time.Since(cmp.Or(o.called, o.began)).Round(time.Millisecond)))
	}
}
