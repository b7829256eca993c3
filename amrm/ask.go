package amrm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/records"
)

// An Ask is the handle of a wish for some containers of one kind.
type Ask struct {
	client *Client
	entry  *asks.Ask
	count  int
	serial int // orders asks, as the clock may not

	// Guarded by the client's lock.
	granted []records.Container
	settled chan struct{} // made by the first Wait
}

// Ask asks for n containers. Each arrives as a [Granted]. A request that can
// never be met fails here if the client can tell, and otherwise by an
// [AskFailed]; other asks are not affected. One that is too large only while
// a node is away waits for that node.
//
// Asks are cheap: those of one kind that are made between two heartbeats reach
// the ResourceManager as one.
func (c *Client) Ask(r records.Request, n int) (*Ask, error) {
	var a *Ask
	err := c.apply(func(now time.Time) error {
		entry, err := c.table.Ask(now, r, n)
		if err == nil {
			c.asked++
			a = &Ask{client: c, entry: entry, count: n, serial: c.asked}
			c.asks[entry] = a
		}
		return err
	})
	return a, err
}

// Format prints the ask as its count and size, and so keeps the tokens of its grants out of any output.
func (a *Ask) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "ask for %d of %v", a.count, a.Request().Resource)
}

// Asks returns the asks that have containers pending, oldest first.
func (c *Client) Asks() []*Ask {
	c.mu.Lock()
	pending := slices.Collect(maps.Values(c.asks))
	c.mu.Unlock()
	slices.SortFunc(pending, func(a, b *Ask) int { return a.serial - b.serial })
	return pending
}

// Request returns what is asked for, with its profile applied, and with its
// placement as it stands after any fall-back. The caller must not modify it.
func (a *Ask) Request() records.Request {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	return a.entry.Request()
}

// Pending returns how many containers are still to come. It is zero once the
// ask has failed or been canceled.
func (a *Ask) Pending() int {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	return a.entry.Pending()
}

// Age returns how long ago the ask was made.
func (a *Ask) Age() time.Duration { return time.Since(a.entry.Since()) }

// Reason returns the likely cause of the wait. The ResourceManager gives none,
// so it is a guess from headroom, node reports and the other asks. How full the nodes are is
// looked up once grants have stalled for two seconds, and anew soon after a call of Reason.
func (a *Ask) Reason() WaitReason {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	return WaitReason(a.client.table.Reason(a.entry))
}

// Cancel withdraws what is still pending. Containers that were granted before
// stay the caller's, including any whose [Granted] has yet to be taken.
func (a *Ask) Cancel() {
	a.client.do(func(time.Time) {
		a.client.table.Cancel(a.entry)
		a.settle()
	})
}

// Wait waits until all the containers are granted, and returns them. If the ask
// fails or is canceled, or ctx or the client ends, it returns an error along
// with those granted so far. The end of ctx does not cancel the ask. Grants
// are also delivered as events, whether or not anyone waits.
func (a *Ask) Wait(ctx context.Context) ([]records.Container, error) {
	c := a.client
	if settled := a.watch(); settled != nil {
		select {
		case <-settled:
		case <-c.done:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch granted := slices.Clone(a.granted); {
	case a.entry.Pending() == 0:
		return granted, a.entry.Err()
	case c.err != nil:
		return granted, c.err
	default:
		return granted, ctx.Err()
	}
}

// watch returns a channel that is closed once nothing is pending, or nil if nothing is.
func (a *Ask) watch() <-chan struct{} {
	a.client.mu.Lock()
	defer a.client.mu.Unlock()
	if a.settled == nil && a.entry.Pending() > 0 {
		a.settled = make(chan struct{})
	}
	return a.settled
}

// settle forgets an ask that is over. The lock is held.
func (a *Ask) settle() {
	delete(a.client.asks, a.entry)
	if a.settled != nil {
		close(a.settled)
		a.settled = nil
	}
}

// A WaitReason is the likely cause of an ask's wait.
type WaitReason int

// The reasons for a wait.
const (
	// NotWaiting means that nothing is pending.
	NotWaiting = WaitReason(asks.NotWaiting)
	// Scheduling means that no obstacle is known.
	Scheduling = WaitReason(asks.Scheduling)
	// FindingNodes means that the ask has not been sent, as racks or the list of nodes are being fetched.
	FindingNodes = WaitReason(asks.FindingNodes)
	// NoHeadroom means that the queue, or the user's share of it, has no room for the container.
	NoHeadroom = WaitReason(asks.NoHeadroom)
	// HostAbsent means that no node is running on a required host or rack, or in the partition, or none at all.
	HostAbsent = WaitReason(asks.HostAbsent)
	// AllExcluded means that every node that would do is excluded.
	AllExcluded = WaitReason(asks.AllExcluded)
	// NoDistinctNode means that every node that would do has a container of the ask's spread.
	NoDistinctNode = WaitReason(asks.NoDistinctNode)
	// BehindLarger means that the scheduler stops at an earlier ask that does not fit.
	BehindLarger = WaitReason(asks.BehindLarger)
	// NoLargeNode means that no running node that would do is large enough, as while the largest is away.
	NoLargeNode = WaitReason(asks.NoLargeNode)
	// NoRoom means that each node that would do has too little left beside its containers.
	NoRoom = WaitReason(asks.NoRoom)
)

func (r WaitReason) String() string { return asks.Reason(r).String() }
