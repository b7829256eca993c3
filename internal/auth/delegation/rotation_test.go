package delegation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/records"
)

const (
	day    = 24 * time.Hour
	maxAge = 7 * day
)

// nameNode keeps tokens by Hadoop's rules and default times.
type nameNode struct {
	mu             sync.Mutex
	down           bool
	calls          int
	issued, expiry map[string]time.Time
	current        records.Token // the last one published
}

func (n *nameNode) issue(context.Context, string) (records.Token, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.calls++; n.down {
		return records.Token{}, krb.ErrKDCUnreachable
	}
	id := fmt.Sprint(len(n.issued))
	n.issued[id], n.expiry[id] = time.Now(), time.Now().Add(day)
	return records.Token{Kind: records.HDFSDelegationToken, Identifier: records.Secret(id)}, nil
}

func (n *nameNode) renew(_ context.Context, token records.Token) (time.Time, error) {
	if !n.valid(token) {
		return time.Time{}, errors.New("expired")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.calls++
	id := string(token.Identifier)
	n.expiry[id] = time.Now().Add(min(day, maxAge-time.Since(n.issued[id])))
	return n.expiry[id], nil
}

func (*nameNode) close() {}

func (n *nameNode) valid(token records.Token) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return time.Now().Before(n.expiry[string(token.Identifier)])
}

// after lets time pass with the NameNode up or down, and returns the newest
// token and the number of calls made meanwhile.
func (n *nameNode) after(d time.Duration, down bool) (records.Token, int) {
	n.mu.Lock()
	n.down, n.calls = down, 0
	n.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.current, n.calls
}

func running(t *testing.T, log *zap.Logger) *nameNode {
	n := &nameNode{issued: map[string]time.Time{}, expiry: map[string]time.Time{}}
	s := &rotation{issuer: n, log: log, publish: func(token records.Token) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.current = token
	}}
	if err := s.begin(t.Context()); err != nil {
		t.Fatal(err)
	}
	go s.run(t.Context())
	return n
}

func TestATasksTokenLivesToItsMaximumAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := running(t, zap.NewNop())
		launchedWith, _ := n.after(100*day+11*time.Hour, false)
		n.after(maxAge-day/2, false)
		if !n.valid(launchedWith) {
			t.Error("the token expired early")
		}
		// Two rounds, each of which renews a week's tokens and no more.
		if newest, calls := n.after(day, false); !n.valid(newest) || n.valid(launchedWith) || calls > 2*(2+14) {
			t.Errorf("newest valid %v, oldest valid %v, %d calls in a day", n.valid(newest), n.valid(launchedWith), calls)
		}
	})
}

func TestOutages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		n := running(t, zap.New(core))
		first, _ := n.after(day-time.Minute, true)
		if n.after(time.Hour, false); !n.valid(first) || logs.Len() == 0 {
			t.Errorf("after an outage that ended in time: token valid %v, %d warnings", n.valid(first), logs.Len())
		}
		if _, calls := n.after(3*day, true); calls > 3*24*60 {
			t.Errorf("%d calls in three days of outage", calls)
		}
		if newest, _ := n.after(maxRetry, false); !n.valid(newest) {
			t.Error("no valid token after a long outage")
		}
	})
}

func TestTheFirstRoundWaitsForTheKDCButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &rotation{issuer: &nameNode{down: true}, log: zap.NewNop()}, time.Now()
		if err := s.begin(t.Context()); !errors.Is(err, krb.ErrKDCUnreachable) || time.Since(began) != kdcWait+kdcPause {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}
