package amrm

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/yarnam/yarnam/amrm/internal/asks"
	"github.com/yarnam/yarnam/amrm/internal/liveness"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/records"
)

// Options are the settings of a [Client]. The zero value is the default.
type Options struct {
	// Host and Port tell the application's clients where this master listens.
	// Host defaults to the node that it runs on.
	Host string
	Port int
	// TrackingURL is the page that the ResourceManager links to.
	TrackingURL string

	// Interval is the time between heartbeats when no answer is likely. The
	// default is a second, or two while the application holds no container. It is
	// cut to a third of yarn.am.liveness-monitor.expiry-interval-ms.
	Interval time.Duration

	// ManualAck keeps the ResourceManager from forgetting a completion until
	// [Client.Ack] is called for it, so that a caller can store it first: one
	// that was not acknowledged goes to the next attempt. Meanwhile the attempt
	// stays alive, but nothing is sent or heard, not even new tokens.
	ManualAck bool
	// AckTimeout bounds that wait. After it the client ends with
	// [ErrAckTimeout]. The default is ten minutes.
	AckTimeout time.Duration

	// RecoveryWait is how long a container is waited for whose node has not
	// rejoined a restarted ResourceManager, or that runs although the
	// ResourceManager has forgotten it. A later attempt waits as long for a node
	// that is larger than any it knows. The default is
	// yarn.nm.liveness-monitor.expiry-interval-ms, or ten minutes.
	RecoveryWait time.Duration

	// LaunchLimit is how long the node of a guaranteed container may say that it
	// has not launched it yet, once [Client.WatchLaunch] has been called for it.
	// The container is then released, and ends with ExitUnknown. The time includes
	// the fetching of its files. Zero is no limit.
	LaunchLimit time.Duration
	// NodeClient is the client through which nodes are asked about containers. It
	// must have the same dialer, and stay open until this client has ended. A slow
	// callback of its other users delays the answers. The default is one of the client's own.
	NodeClient *nm.Client

	// Handover, if it is from [Client.HandOver], makes [Register] go on with an attempt that has registered.
	Handover records.Secret

	// Rack returns the rack of a host that no node report has placed, or "" to
	// leave it to the site's topology settings. It may block: it has a
	// goroutine of its own, for which Close waits.
	Rack func(host string) string
}

const handlerKey = "yarn.resourcemanager.placement-constraints.handler"

func (o *Options) validate() error {
	if o.Port < 0 || o.Port > math.MaxUint16 {
		return fmt.Errorf("amrm: Options.Port %d is not a port", o.Port)
	}
	if o.Interval < 0 || o.AckTimeout < 0 || o.RecoveryWait < 0 || o.LaunchLimit < 0 {
		return fmt.Errorf("amrm: Options.Interval (%v), AckTimeout (%v), RecoveryWait (%v) and LaunchLimit (%v) must not be negative",
			o.Interval, o.AckTimeout, o.RecoveryWait, o.LaunchLimit)
	}
	return nil
}

// tableConfig joins the options with the site's settings.
func (o *Options) tableConfig(site *conf.Config) (asks.Config, error) {
	if err := o.validate(); err != nil {
		return asks.Config{}, err
	}
	expiry, err := site.Duration("yarn.am.liveness-monitor.expiry-interval-ms", 10*time.Minute, time.Millisecond)
	if err != nil {
		return asks.Config{}, err
	}
	nodeExpiry, err := site.Duration("yarn.nm.liveness-monitor.expiry-interval-ms", 10*time.Minute, time.Millisecond)
	if err != nil {
		return asks.Config{}, err
	}
	retry, err := site.Duration("yarn.resourcemanager.connect.retry-interval.ms", 30*time.Second, time.Millisecond)
	if err != nil {
		return asks.Config{}, err
	}
	grace, err := site.Duration("yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms", 10*time.Second, time.Millisecond)
	if err != nil {
		return asks.Config{}, err
	}
	class := strings.TrimSpace(site.Get("yarn.resourcemanager.scheduler.class"))
	config := asks.Config{
		Scheduler:      class[strings.LastIndexByte(class, '.')+1:],
		RejoinWait:     max(retry, grace, time.Second),
		Sizes:          siteSizes(site),
		Interval:       cmp.Or(o.Interval, time.Second),
		IdleInterval:   cmp.Or(o.Interval, 2*time.Second),
		MaxInterval:    max(expiry/3, 10*time.Millisecond),
		OwnRacks:       o.Rack != nil,
		PortInNodeName: site.Bool("yarn.scheduler.include-port-in-node-name", false),
		Opportunistic: site.Bool("yarn.resourcemanager.opportunistic-container-allocation.enabled", false) ||
			site.Bool("yarn.nodemanager.distributed-scheduling.enabled", false),
		AdditiveConstraints: site.Get(handlerKey) == "placement-processor",
		Config:              liveness.Config{RecoveryWait: cmp.Or(o.RecoveryWait, nodeExpiry), LaunchLimit: o.LaunchLimit, NodesRemember: nodesRemember(site)},
	}
	if o.ManualAck {
		config.AckWait = cmp.Or(o.AckTimeout, 10*time.Minute)
	}
	return config, nil
}

// nodesRemember reports whether a restarted NodeManager either recovers its
// records or, having no fixed port, comes back under another id.
func nodesRemember(site *conf.Config) bool {
	address := site.Get("yarn.nodemanager.address")
	return address == "" || strings.HasSuffix(address, ":0") || site.Bool("yarn.nodemanager.recovery.enabled", false)
}
