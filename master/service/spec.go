package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// The environment variables that tell a replica what it is. It also gets PORT_name for each of its
// [Spec.Ports], and SERVICE_service_name for each address of the services that it [Spec.Needs].
// A dash in a name is an underscore there.
const (
	EnvService = "YARNAM_SERVICE"        // the service's name
	EnvReplica = "YARNAM_REPLICA"        // the replica's name, such as web-0
	EnvNumber  = "YARNAM_REPLICA_NUMBER" // its number, from 0
	EnvVersion = "YARNAM_VERSION"        // the version that it is to run
)

// None sets a field to nothing where zero stands for its default. Any negative number does.
const None = -1

// MaxReplicas bounds the replicas of one service.
const MaxReplicas = 10_000

// A Spec describes a service. It needs a Name, and one of Launch and LaunchFunc.
type Spec struct {
	// Name has up to 63 letters, digits, dashes and underscores, and begins with a letter.
	Name string
	// Replicas and Version are what the service begins with. From then on the change log has them, and only
	// [Service.Scale] and [Service.Upgrade] change them. The default is one replica, and [None] is none.
	// A version is up to 256 bytes of text, whose meaning is up to the launch.
	Replicas int
	Version  string

	// Request describes the container of each replica.
	Request records.Request
	// Spread keeps the replicas on distinct nodes, by setting the request's Placement.Spread.
	Spread bool
	// Launch is what each replica runs. It finds its version in [EnvVersion].
	Launch launch.Command
	// LaunchFunc builds that instead, once the replica has its container and its addresses. It must
	// serve every version that may be wanted, and is otherwise as a [master.LaunchFunc].
	LaunchFunc func(ctx context.Context, replica Replica, container records.Container) (launch.Command, error)

	// Ports names the TCP ports on which a replica listens. Names are as a service's, but have no dashes.
	Ports []string
	// FirstPort and LastPort bound the choice of ports. The default is 12000 to 19999, which
	// Linux does not use for outgoing connections.
	FirstPort, LastPort int
	// Announces names the addresses that a replica chooses itself, and makes known by [Client.Announce].
	// It is not ready until it has announced them all. With Ports they are at most 16.
	Announces []string

	// Ready says whether a replica can take traffic. The default is [TCP] to the first of Ports. Without
	// any, a replica is ready once its process runs.
	Ready Probe
	// Live says whether a replica that has been ready is worth keeping. The default is Ready.
	Live Probe
	// Probing paces both.
	Probing Probing

	// Needs names services that must be up before a replica is started. One is up once all its replicas have
	// been ready, for as long as any is. They may be started in any order, but a cycle is refused.
	// Each variable of their addresses holds up to 256, with commas between.
	Needs []string
	// RestartOnMove replaces the replicas, as Rolling allows, once the services in Needs have settled
	// on other replicas or addresses than these were told.
	RestartOnMove bool

	// Linger is how long a replica is out of discovery before it is drained, so that watchers hear of it.
	// The default is two seconds, and [None] is none.
	Linger time.Duration
	// Drain runs in the master before a replica that has been ready is stopped, unless that is dead. It has a
	// goroutine of its own, and may run again in the next attempt. The stop follows when it returns or after
	// DrainTimeout, which is a minute by default. An error or a panic is logged.
	Drain        func(ctx context.Context, replica Replica, reason Reason) error
	DrainTimeout time.Duration
	// Grace is how long a replica has between TERM and being killed. The default is ten seconds.
	Grace time.Duration

	// Rolling bounds upgrades, and any other replacement of replicas that still serve.
	Rolling Rolling
	// Restart says how replicas that end are replaced.
	Restart Restart
}

// Rolling bounds the replacement of replicas. By default one at a time is replaced, and stays until its
// replacement is ready. If that gets no container for ten seconds, the old one goes first to make room.
type Rolling struct {
	// MaxExtra is how many replicas there may be beyond those wanted. The default is one. With [None], a
	// replica has ended before the next of its number starts.
	MaxExtra int
	// MaxUnavailable is how many fewer than are wanted may be ready, and as many are replaced at once beside the
	// extras. The default is one, used only where there is no room or no extra. With [None], an old replica
	// never goes first.
	MaxUnavailable int
	// Timeout is how long an upgrade may go without a further ready replica before it is rolled back.
	// The default is ten minutes. The count begins anew when an old replica has left, and in each attempt of the master.
	Timeout time.Duration
}

// Restart says how replicas that end are replaced. They always are, whatever they exit with.
type Restart struct {
	// Backoff is the pause before a replacement. It doubles with each end in a row up to MaxBackoff, and is cut
	// by up to a quarter. The defaults are a second and a minute. A minute of readiness ends the row.
	Backoff, MaxBackoff time.Duration
	// CrashLoop is how many failures of one replica in a row make a crash loop. The default is five.
	// What the cluster cuts short is no failure, and nor are up to ten lost races for a port.
	CrashLoop int
	// FailApplication has a crash loop end the application as failed. One in an upgrade rolls that back instead.
	FailApplication bool
}

// A Reason says why a replica is drained. More may be added.
type Reason string

// The reasons.
const (
	ScaledDown     Reason = "scaled down"
	Upgraded       Reason = "upgraded" // or rolled back
	Preempted      Reason = "preempted"
	NodeDraining   Reason = "node draining"
	Moved          Reason = "dependency moved" // see [Spec.RestartOnMove]
	Replaced       Reason = "replaced"         // as it could not be reached, nor its node
	ServiceStopped Reason = "service stopped"
)

// withDefaults returns the spec with its defaults, and with slices of its own.
func (s Spec) withDefaults() Spec {
	s.Ports, s.Announces, s.Needs = slices.Clone(s.Ports), slices.Clone(s.Announces), slices.Clone(s.Needs)
	s.Replicas = max(cmp.Or(s.Replicas, 1), 0)
	if s.Spread {
		s.Request.Placement.Spread = cmp.Or(s.Request.Placement.Spread, "service/"+s.Name)
	}
	if s.FirstPort == 0 && s.LastPort == 0 {
		s.FirstPort, s.LastPort = 12000, 19999
	}
	if s.Ready.kind == noProbe && len(s.Ports) > 0 {
		s.Ready = TCP(s.Ports[0])
	}
	s.Probing = s.Probing.withDefaults()
	s.Linger = max(cmp.Or(s.Linger, 2*time.Second), 0)
	s.DrainTimeout, s.Grace = cmp.Or(s.DrainTimeout, time.Minute), cmp.Or(s.Grace, 10*time.Second)
	s.Rolling.MaxExtra = min(max(cmp.Or(s.Rolling.MaxExtra, 1), 0), MaxReplicas)
	s.Rolling.Timeout = cmp.Or(s.Rolling.Timeout, 10*time.Minute)
	r := &s.Restart
	r.Backoff, r.CrashLoop = cmp.Or(r.Backoff, time.Second), cmp.Or(r.CrashLoop, 5)
	r.MaxBackoff = cmp.Or(r.MaxBackoff, max(r.Backoff, time.Minute))
	return s
}

// policy is for a spec with its defaults, as validate is.
func (s *Spec) policy() reconcile.Policy {
	p := reconcile.Policy{
		Ports: s.Ports, FirstPort: s.FirstPort, LastPort: s.LastPort, Needs: s.Needs, RestartOnMove: s.RestartOnMove,
		MaxExtra: s.Rolling.MaxExtra, UpgradeTimeout: s.Rolling.Timeout, Linger: s.Linger,
		Backoff: min(s.Restart.Backoff, s.Restart.MaxBackoff), MaxBackoff: s.Restart.MaxBackoff,
		CrashLoop: s.Restart.CrashLoop, FailApplication: s.Restart.FailApplication,
	}
	switch unavailable := min(s.Rolling.MaxUnavailable, MaxReplicas); {
	case unavailable > 0:
		p.MaxUnavailable, p.WithoutRoom = unavailable, unavailable
	case unavailable == 0 && p.MaxExtra == 0:
		p.MaxUnavailable, p.WithoutRoom = 1, 1
	case unavailable == 0:
		p.WithoutRoom = 1
	}
	return p
}

func (s *Spec) validate() error {
	errs := []error{
		checkName(s.Name), checkReplicas(s.Replicas), checkVersion(s.Version), s.Request.Validate(),
		s.validateLaunch(), s.validateAddresses(), s.validateAmounts(),
	}
	for _, need := range s.Needs {
		if err := checkName(need); err != nil {
			errs = append(errs, fmt.Errorf("in Needs, %w", err))
		}
	}
	return errors.Join(errs...)
}

func (s *Spec) validateLaunch() error {
	switch {
	case s.Launch.IsZero() == (s.LaunchFunc == nil):
		return errors.New("set exactly one of Launch and LaunchFunc")
	case s.LaunchFunc == nil:
		return s.Launch.Validate()
	}
	return nil
}

func (s *Spec) validateAddresses() error {
	names := slices.Concat(s.Ports, s.Announces)
	if len(names) > reconcile.MaxAddresses {
		return fmt.Errorf("it has %d Ports and Announces, and the limit is %d", len(names), reconcile.MaxAddresses)
	}
	for i, name := range names {
		if err := checkAddressName(name); err != nil {
			return err
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("two of its Ports and Announces are named %q", name)
		}
	}
	if s.FirstPort < 1 || s.LastPort > math.MaxUint16 || s.LastPort < s.FirstPort || s.LastPort-s.FirstPort+1 < len(s.Ports) {
		return fmt.Errorf("its FirstPort %d and LastPort %d are no range with room for its Ports", s.FirstPort, s.LastPort)
	}
	return errors.Join(s.Ready.validate("Ready", names), s.Live.validate("Live", names))
}

func (s *Spec) validateAmounts() error {
	for _, field := range []struct {
		name  string
		value time.Duration
	}{
		{"DrainTimeout", s.DrainTimeout}, {"Grace", s.Grace}, {"Rolling.Timeout", s.Rolling.Timeout},
		{"Restart.Backoff", s.Restart.Backoff}, {"Restart.MaxBackoff", s.Restart.MaxBackoff},
		{"Probing.Interval", s.Probing.Interval}, {"Probing.Timeout", s.Probing.Timeout},
		{"Probing.StartUp", s.Probing.StartUp}, {"Probing.DeadAfter", s.Probing.DeadAfter},
	} {
		if field.value < time.Millisecond {
			return fmt.Errorf("its %s is %v, and must be a millisecond or more", field.name, field.value)
		}
	}
	switch {
	case s.Restart.CrashLoop < 0:
		return errors.New("its Restart.CrashLoop is negative")
	case s.Rolling.MaxExtra == 0 && s.Rolling.MaxUnavailable < 0:
		return errors.New("its Rolling allows neither an extra replica nor an unavailable one, so none could be replaced")
	case s.RestartOnMove && len(s.Needs) == 0:
		return errors.New("it has RestartOnMove, and no Needs")
	}
	return nil
}

var (
	validName        = regexp.MustCompile(`^[A-Za-z][\w-]{0,62}$`)
	validAddressName = regexp.MustCompile(`^[A-Za-z]\w{0,62}$`)
)

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the name %.70q is not a letter and up to 62 letters, digits, dashes and underscores", name)
	}
	return nil
}

func checkAddressName(name string) error {
	if !validAddressName.MatchString(name) {
		return fmt.Errorf("the address name %.70q is not a letter and up to 62 letters, digits and underscores", name)
	}
	return nil
}

func checkReplicas(n int) error {
	if n < 0 || n > MaxReplicas {
		return fmt.Errorf("the number of replicas must be from 0 to %d, not %d", MaxReplicas, n)
	}
	return nil
}

func checkVersion(version string) error {
	const maxLen = 256
	if len(version) > maxLen || !utf8.ValidString(version) || strings.ContainsFunc(version, unicode.IsControl) {
		return fmt.Errorf("the version %.70q is not text of up to %d bytes without control characters", version, maxLen)
	}
	return nil
}

// taskSpec returns the spec of a replica's task, but for its launch.
func (s *Spec) taskSpec(r Replica) master.Spec {
	return master.Spec{
		Name: r.Task, Version: r.Version, Request: s.Request, Grace: s.Grace,
		Retry: master.Retry{Interruptions: -1}, // a replacement is another task
		// Under any limit the node is asked promptly whether the process has begun, and probes wait for that.
		RunLimit: 100 * 365 * 24 * time.Hour,
	}
}
