package yarntest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest/internal/hook"
	"github.com/yarnam/yarnam/yarntest/internal/network"
	"github.com/yarnam/yarnam/yarntest/internal/resourcemanager"
)

// Options describe a [Cluster]. The zero value is two nodes on loopback that run
// containers as real processes.
type Options struct {
	// Nodes is the number of nodes to start with. The default is 2, and a
	// negative number is none.
	Nodes int
	// Resource is the size of each node. The default is 8 GB and 8 vcores.
	Resource records.Resource
	// Racks deals the nodes out in turn to "/rack1", "/rack2" and so on. By
	// default all are in "/default-rack".
	Racks int

	// Run is what containers run, ApplicationMasters included: see
	// [NodeOptions.Run]. The default is their commands, as real processes.
	Run func(ctx context.Context, c *Container) int
	// Output gets the lines that processes write: see [NodeOptions.Output].
	Output func(c *Container, file, line string)

	// InMemory replaces loopback by connections inside the process, which work
	// under testing/synctest. Only [Cluster.Dialer] and the dialers of containers
	// reach them; real processes cannot.
	InMemory bool
	// HA gives the site two ResourceManagers, for [Cluster.FailOver].
	HA bool

	// Site adds to the site's settings. Sizes, expiry times, attempt limits and
	// the like have Hadoop's keys and defaults; docs/testing.md lists those that
	// the cluster obeys.
	Site map[string]string
	// Logger goes to the cluster's dialers. The default is silent.
	Logger *zap.Logger
}

// A Cluster is an embedded ResourceManager and its nodes. It is safe for
// concurrent use.
type Cluster struct {
	opts   Options
	dir    string
	memory network.Memory
	dialer *rpc.Dialer
	hooks  hook.Chain
	rm     *resourcemanager.Manager
	close  func() error

	mu     sync.Mutex // taken inside the ResourceManager's own
	added  int        // nodes, including those still starting
	nodes  map[records.NodeID]*Node
	racks  map[string]string // by host
	closed bool
}

// New starts a cluster that is closed when the test ends. It fails the test on
// an error.
func New(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c, err := Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Start starts a cluster, and returns once its nodes have registered.
func Start(opts Options) (*Cluster, error) {
	if opts.Racks < 0 {
		return nil, fmt.Errorf("yarntest: Options.Racks is %d, and must not be negative", opts.Racks)
	}
	dir, err := os.MkdirTemp("", "yarntest-")
	if err != nil {
		return nil, fmt.Errorf("yarntest: %w", err)
	}
	c := &Cluster{opts: opts, dir: dir, nodes: map[records.NodeID]*Node{}, racks: map[string]string{}}
	c.close = sync.OnceValue(c.shutDown)
	if err := c.startRM(); err != nil {
		return nil, errors.Join(fmt.Errorf("yarntest: %w", err), c.Close())
	}
	for range cmp.Or(opts.Nodes, 2) {
		if _, err := c.AddNode(context.Background(), NodeOptions{}); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *Cluster) startRM() (err error) {
	var ports []net.Listener
	defer func() {
		if err != nil {
			for _, l := range ports {
				_ = l.Close()
			}
		}
	}()
	instances := make([]resourcemanager.Listeners, c.instances())
	for i := range instances {
		for _, l := range []*net.Listener{&instances[i].Client, &instances[i].Scheduler, &instances[i].Tracker} {
			if *l, err = c.listen(net.JoinHostPort(c.rmHost(i), "0")); err != nil {
				return err
			}
			ports = append(ports, *l)
		}
	}
	if c.dialer, err = c.newDialer(instances); err != nil {
		return err
	}
	c.rm, err = resourcemanager.New(resourcemanager.Options{Dialer: c.dialer, Hooks: &c.hooks, Rack: c.rack, Wake: c.wake})
	if err != nil {
		return err
	}
	for i, l := range instances {
		c.rm.Serve(i, l)
	}
	return nil
}

func (c *Cluster) instances() int {
	if c.opts.HA {
		return 2
	}
	return 1
}

// Dialer returns a new dialer for a client of the cluster, with credentials of
// its own.
func (c *Cluster) Dialer() *rpc.Dialer {
	return c.dialer.WithCredentials(rpc.NewCredentials(c.dialer.Credentials().User()))
}

// SiteDir returns the directory of the cluster's site files, which is what other
// processes need as HADOOP_CONF_DIR.
func (c *Cluster) SiteDir() string { return c.dir }

// AddNode starts one more node, and returns once it can be given containers.
// Fields that opts leaves zero take the cluster's values. The cluster closes
// the node.
func (c *Cluster) AddNode(ctx context.Context, opts NodeOptions) (*Node, error) {
	number, err := c.admit(&opts)
	if err != nil {
		return nil, err
	}
	opts.Dir = cmp.Or(opts.Dir, filepath.Join(c.dir, "node"+strconv.Itoa(number)))
	opts.listen, opts.hooks = c.listen, &c.hooks
	if opts.Resource.IsZero() {
		opts.Resource = c.opts.Resource
	}
	if opts.Run == nil {
		opts.Run = c.opts.Run
	}
	if opts.Output == nil {
		opts.Output = c.opts.Output
	}
	n, err := StartNode(ctx, c.Dialer(), opts)
	if err != nil {
		return nil, err
	}
	if err := n.Heartbeat(ctx); err != nil { // a node gets no grants before its first
		return nil, errors.Join(err, n.Close())
	}
	c.mu.Lock()
	closed := c.closed
	c.nodes[n.ID()] = n
	c.mu.Unlock()
	if closed {
		return nil, errors.Join(errClosed, n.Close())
	}
	return n, nil
}

var errClosed = errors.New("yarntest: the cluster is closed")

// admit gives a new node its number, its host and its rack.
func (c *Cluster) admit(opts *NodeOptions) (number int, err error) {
	c.mu.Lock()
	c.added++
	number, closed := c.added, c.closed
	c.mu.Unlock()
	if closed {
		return 0, errClosed
	}
	if opts.Host == "" {
		opts.Host = c.nodeHost(number)
	}
	if c.opts.Racks > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.racks[opts.Host] = cmp.Or(c.racks[opts.Host], "/rack"+strconv.Itoa((number-1)%c.opts.Racks+1))
	}
	return number, nil
}

const loopback = "127.0.0.1"

func (c *Cluster) rmHost(instance int) string {
	if c.opts.InMemory {
		return "rm" + strconv.Itoa(instance+1)
	}
	return loopback
}

// nodeHost gives each node a host of its own, where the system routes all of
// 127.0.0.0/8 to loopback. Elsewhere, as on macOS, they share one.
func (c *Cluster) nodeHost(number int) string {
	if c.opts.InMemory {
		return "node" + strconv.Itoa(number)
	}
	host := netip.AddrFrom4([4]byte{127, 0, byte(1 + number/250), byte(1 + number%250)}).String() //nolint:gosec // Wrapping only shares hosts.
	probe, err := c.listen(net.JoinHostPort(host, "0"))
	if err != nil {
		return loopback
	}
	_ = probe.Close()
	return host
}

func (c *Cluster) listen(address string) (net.Listener, error) {
	if c.opts.InMemory {
		return c.memory.Listen(address)
	}
	return new(net.ListenConfig).Listen(context.Background(), "tcp", address)
}

func (c *Cluster) rack(id records.NodeID) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.racks[id.Host]
}

func (c *Cluster) wake(id records.NodeID) {
	if n := c.Node(id); n != nil {
		n.wake()
	}
}

// Node returns the node with an id, or nil if the cluster started none.
func (c *Cluster) Node(id records.NodeID) *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[id]
}

func (c *Cluster) allNodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.nodes))
}

// Close kills all containers, stops the cluster, waits for its goroutines and
// removes its files. It may be repeated, but not called by a container or an
// interceptor.
func (c *Cluster) Close() error { return c.close() }

func (c *Cluster) shutDown() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	if c.rm != nil {
		c.rm.Close()
	}
	nodes := c.allNodes()
	for _, n := range nodes {
		n.crash()
	}
	var errs []error
	for _, n := range nodes {
		errs = append(errs, n.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(c.dir))...)
}
