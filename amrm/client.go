package amrm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A Client is one attempt's conversation with the ResourceManager.
type Client struct {
	dialer       *rpc.Dialer
	log          *zap.Logger
	options      Options
	scheduler    *rpc.Client
	clientPort   clientPort
	registration Registration
	registered   *pb.RegisterApplicationMasterResponse // as it came, without survivors and tokens; nil if it was lost
	names        convert.Names                         // belongs to the heartbeats

	ctx        context.Context // of the goroutines; ends with the client
	cancel     context.CancelFunc
	running    sync.WaitGroup
	done       chan struct{}
	arrived    chan struct{} // an event has been queued
	changed    chan struct{} // the next heartbeat is due earlier
	rearm      chan struct{} // the table's alarm is earlier
	handedOver chan struct{} // closed when the heartbeats have ended for a handover

	nodes      *nm.Client
	nodesAsked chan struct{} // a semaphore: see maxNodesAsked

	mu             sync.Mutex // never held across I/O
	table          *asks.Table
	asks           map[*asks.Ask]*Ask // those that are pending
	asked          int                // how many have been made
	events         []Event
	due, alarm     time.Time // what the heartbeat and the clock sleep until
	progress       float32
	trackingURL    string
	collector      Collector
	unanswered     time.Time // when the heartbeat under way began, if one is
	finish         *pb.FinishApplicationMasterRequest
	versionChecked bool
	handingOver    bool
	err            error
}

// apply runs f on the state of a client that has not ended, and acts on the outcome.
func (c *Client) apply(f func(now time.Time) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	now := time.Now()
	err := f(now)
	c.table.Drain(func(e asks.Event) { c.publish(c.translate(now, e)) })
	c.startLookups(now)
	if c.table.Due().Before(c.due) {
		signal(c.changed)
	}
	if alarm := c.table.Alarm(); !alarm.IsZero() && (c.alarm.IsZero() || alarm.Before(c.alarm)) {
		c.alarm = alarm
		signal(c.rearm)
	}
	return err
}

// do is apply for what cannot fail, and no longer matters once the client has ended.
func (c *Client) do(f func(now time.Time)) {
	_ = c.apply(func(now time.Time) error {
		f(now)
		return nil
	})
}

// Cluster is the ResourceManager's latest word on the cluster.
type Cluster struct {
	// Nodes counts the usable nodes. It and Headroom are zero until the first heartbeat is answered.
	Nodes int
	// Headroom is what the application may still be granted.
	Headroom records.Resource
	// Maximum is the largest container, as far as the client knows. It follows the largest
	// running node, so an ask that is over it may still be met.
	Maximum records.Resource
	// Silence is how long the heartbeat under way has gone unanswered. It grows while the
	// ResourceManager is down or cannot be reached, and the other figures are then that old.
	Silence time.Duration
	// Collector is zero unless the cluster runs version 2 of the timeline service.
	Collector Collector
}

// A Collector is where the application may post its timeline, for a caller that
// has a client of that service.
type Collector struct {
	Address string
	Token   records.Token // on a secure cluster
}

func (c *Collector) update(m *pb.CollectorInfo) {
	c.Address = cmp.Or(m.GetCollectorAddr(), c.Address)
	if token := convert.TokenFromPB(m.GetCollectorToken()); !token.IsZero() {
		c.Token = token
	}
}

// Cluster returns the latest figures.
func (c *Client) Cluster() Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	nodes, headroom, maximum := c.table.Cluster()
	cluster := Cluster{Nodes: nodes, Headroom: headroom, Maximum: maximum, Collector: c.collector}
	if !c.unanswered.IsZero() {
		cluster.Silence = time.Since(c.unanswered)
	}
	return cluster
}

// Exclude keeps new grants off hosts, racks or nodes, the last named as
// [records.NodeID.String] does. A node stands for its whole host, unless the site
// sets yarn.scheduler.include-port-in-node-name; a bare host is then an error.
// Grants that are already on their way still arrive.
func (c *Client) Exclude(places ...string) error {
	return c.apply(func(time.Time) error { return c.table.SetExcluded(places, true) })
}

// Readmit undoes Exclude, also that of an earlier attempt.
func (c *Client) Readmit(places ...string) error {
	return c.apply(func(time.Time) error { return c.table.SetExcluded(places, false) })
}

// SetProgress sets the fraction of the work that is done, from 0 to 1. It goes
// with the next heartbeat.
func (c *Client) SetProgress(fraction float64) {
	if !math.IsNaN(fraction) {
		c.do(func(time.Time) { c.progress = float32(min(max(fraction, 0), 1)) })
	}
}

// SetTrackingURL changes the page that the ResourceManager links to, from the
// next heartbeat on and after the application has finished.
func (c *Client) SetTrackingURL(url string) {
	c.do(func(now time.Time) {
		c.trackingURL = url
		c.table.Hurry(now)
	})
}

// SetInterval changes [Options.Interval].
func (c *Client) SetInterval(interval time.Duration) error {
	if interval <= 0 {
		return fmt.Errorf("amrm: the interval %v is not positive", interval)
	}
	return c.apply(func(time.Time) error {
		c.table.SetInterval(interval)
		return nil
	})
}

// Hurry quickens the heartbeats for a moment, as asks, grants and releases do by
// themselves. Call it after starting or stopping a container whose end is
// expected soon.
func (c *Client) Hurry() { c.do(c.table.Hurry) }

// Done returns a channel that is closed when the client ends.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err returns why the client has ended, or nil if it has not.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close stops the heartbeats and waits for the client's goroutines. It does not
// finish the application or release anything: the ResourceManager starts the
// next attempt once this one exits or expires. It may be repeated, and always
// returns nil.
func (c *Client) Close() error {
	c.end(errClosed, false)
	c.running.Wait()
	c.dialer.AwaitHooks(context.Background())
	return nil
}

// end ends the client with err, unless it has ended already.
func (c *Client) end(err error, announce bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.err = err
	if announce {
		c.publish(Shutdown{Err: err})
	}
	c.cancel()
	close(c.done)
}
