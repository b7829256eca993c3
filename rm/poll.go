package rm

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	shortestPause, longestPause = 10 * time.Millisecond, time.Second
	// After a hang-up the pauses double from firstHurriedPause, until they are as usual. That costs at
	// most nine more calls in each hangUpInterval.
	firstHurriedPause = 2 * time.Millisecond
	hangUpInterval    = 5 * time.Second
)

// poll calls done until it reports true or fails. It pauses for a twentieth of the time so far, so
// a short wait ends promptly, and a long one costs the ResourceManager a call a second.
func (a *Application) poll(ctx context.Context, done func() (bool, error)) error {
	for began, hurried := time.Now(), longestPause; ; {
		hungUp := a.hangUps.next()
		if ok, err := done(); ok || err != nil {
			return err
		}
		pause := min(max(time.Since(began)/20, shortestPause), hurried)
		hurried = min(2*hurried, longestPause)
		select {
		case <-time.After(pause):
		case <-hungUp:
			hurried = firstHurriedPause
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// hangUps tells those who poll an application that a connection to its AM has ended. An AM that finishes
// closes them first, so that is the moment to look again.
type hangUps struct {
	mu     sync.Mutex
	signal chan struct{}
	last   time.Time
}

// next returns a channel that the next hang-up closes.
func (h *hangUps) next() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.signal == nil {
		h.signal = make(chan struct{})
	}
	return h.signal
}

func (h *hangUps) note() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.signal != nil && time.Since(h.last) >= hangUpInterval {
		close(h.signal)
		h.signal, h.last = nil, time.Now()
	}
}

// A watchedConn notes its end as a hang-up.
type watchedConn struct {
	net.Conn
	hangUps *hangUps
}

func (c watchedConn) Close() error {
	c.hangUps.note()
	return c.Conn.Close()
}
