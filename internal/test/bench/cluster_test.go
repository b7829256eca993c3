//go:build bench

package bench

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

const (
	taskMB          = 128
	masterMB        = 4096        // enough for a JVM to pass the check of virtual memory
	nodeHeartbeat   = time.Second // Hadoop's default
	nodeIntervalKey = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"
)

// A cluster is real Hadoop or the embedded one.
type cluster struct {
	siteDir string
	dialer  *rpc.Dialer
	client  *rm.Client
	granted func() int // all containers so far, by the ResourceManager's count
}

func connect(t *testing.T, siteDir string, granted func() int) *cluster {
	site, err := conf.LoadDir(siteDir)
	must(t, err)
	d, err := rpc.NewDialer(rpc.Options{Config: site, Credentials: rpc.NewCredentials(hadoop.Submitter), Getenv: func(string) string { return "" }})
	must(t, err)
	client, err := rm.New(d)
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return &cluster{siteDir: siteDir, dialer: d, client: client, granted: granted}
}

// arena returns the cluster on which the sides are compared, with so many NodeManagers.
func arena(t *testing.T, nodes int) *cluster {
	for _, s := range allSides {
		s.program(t) // compile before taking the machine's turn
	}
	if *embedded {
		c, _ := embed(t, nodes, 512, nodeHeartbeat)
		return c
	}
	logging, err := os.ReadFile("testdata/daemons.properties")
	must(t, err)
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: nodes, DataNodes: 1,
		JVM:   []string{"-Xmx3g", "-XX:TieredStopAtLevel=4"},
		Site:  map[string]string{nodeIntervalKey: strconv.FormatInt(nodeHeartbeat.Milliseconds(), 10)},
		Files: map[string]string{"log4j.properties": string(logging), "hadoop-metrics2.properties": "*.period=1\n"},
	})
	return connect(t, c.ConfDir(), func() int { return grantsOf(t, c) })
}

// grantsOf reads the root queue's counter.
func grantsOf(t *testing.T, c *hadoop.Cluster) int {
	time.Sleep(1100 * time.Millisecond) // JMX serves a copy for the period of the metrics
	reply, err := http.Get("http://" + c.Setting("yarn.resourcemanager.webapp.address") +
		"/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root")
	must(t, err)
	defer reply.Body.Close()
	var metrics struct {
		Beans []struct{ AggregateContainersAllocated *int }
	}
	must(t, json.NewDecoder(reply.Body).Decode(&metrics))
	if len(metrics.Beans) != 1 || metrics.Beans[0].AggregateContainersAllocated == nil {
		t.Fatal("the ResourceManager does not count the root queue's grants")
	}
	return *metrics.Beans[0].AggregateContainersAllocated
}

// simulate runs an AM or a pool's worker as a process. Of tasks, "idle" runs until it is stopped and any other succeeds at once.
func simulate(ctx context.Context, c *yarntest.Container) int {
	switch {
	case c.Master || c.Getenv(pool.EnvPool) != "":
		return c.Exec(ctx)
	case slices.Contains(c.Args(), "idle"):
		return yarntest.Idle(ctx, c)
	}
	return 0
}

func room(slots int) records.Resource {
	return records.Resource{MemoryMB: int64(slots) * taskMB, VCores: 64}
}

// embed starts an embedded cluster whose nodes each have room for so many tasks.
func embed(t *testing.T, nodes, slots int, heartbeat time.Duration) (*cluster, *yarntest.Cluster) {
	c := yarntest.New(t, yarntest.Options{Nodes: -1, Resource: room(slots), Run: simulate, Site: map[string]string{
		"yarn.scheduler.minimum-allocation-mb": strconv.Itoa(taskMB),
		"yarn.resourcemanager.am.max-attempts": "3",
		nodeIntervalKey:                        strconv.FormatInt(heartbeat.Milliseconds(), 10),
	}})
	forEach(t, nodes, func(int) error {
		_, err := c.AddNode(t.Context(), yarntest.NodeOptions{HTTPPort: -1})
		return err
	})
	return connect(t, c.SiteDir(), func() (granted int) {
		for _, app := range c.Applications() {
			granted += app.Granted
		}
		return granted
	}), c
}

// join adds simulated nodes whose tasks succeed at once. Their heartbeats are spread evenly
// and keep time, so that the load on the ResourceManager does not depend on the AM.
func (c *cluster) join(t *testing.T, count, slots int) {
	nodes := make([]*yarntest.Node, count)
	var beating sync.WaitGroup
	t.Cleanup(func() {
		beating.Wait()
		forEach(t, count, func(i int) error {
			if nodes[i] == nil {
				return nil
			}
			return nodes[i].Leave(context.Background())
		})
	})
	succeed := func(context.Context, *yarntest.Container) int { return 0 }
	forEach(t, count, func(i int) (err error) {
		nodes[i], err = yarntest.StartNode(t.Context(), c.dialer, yarntest.NodeOptions{Resource: room(slots), Run: succeed, Manual: true, HTTPPort: -1})
		return err
	})
	for i, n := range nodes {
		beating.Go(func() {
			time.Sleep(nodeHeartbeat * time.Duration(i) / time.Duration(count))
			for tick := time.Tick(nodeHeartbeat); t.Context().Err() == nil; <-tick {
				if err := n.Heartbeat(t.Context()); err != nil && t.Context().Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	eventually(t, "the nodes to join", func() bool {
		running, err := c.client.Nodes(t.Context(), records.NodeRunning)
		must(t, err)
		return len(running) == count
	})
}

func forEach(t *testing.T, count int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	must(t, group.Wait())
}
