//go:build bench

package bench

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/yarntest"
)

var (
	serviceReplicas = flag.Int("service.replicas", 5000, "Service: replicas, fifty on each node")
	serviceLength   = flag.Duration("service.length", 30*time.Second, "Service: how long CPU time is counted")
	serviceChanges  = flag.Int("service.changes", 10, "Service: changes to watch")
)

// TestService measures what probing many replicas costs their AM, and how soon a watcher hears of a change.
func TestService(t *testing.T) {
	program := hadoop.Build(t, "internal/test/bench/serviceam")
	for _, kind := range []string{"TCP", "HTTP"} {
		t.Run(kind, func(t *testing.T) {
			const perNode = 50
			var probes atomic.Int64
			c, inner := embed(t, 0, perNode, nodeHeartbeat)
			forEach(t, *serviceReplicas/perNode+1, func(int) error {
				_, err := inner.AddNode(t.Context(), yarntest.NodeOptions{Run: answerProbes(&probes), HTTPPort: -1})
				return err
			})
			args := []string{fmt.Sprint("-replicas=", *serviceReplicas), fmt.Sprint("-http=", kind == "HTTP")}
			if *profiles != "" {
				args = append(args, "-profile="+filepath.Join(*profiles, "service-"+kind+".cpu"))
			}
			app, err := c.client.Submit(t.Context(), rm.Spec{Program: program, Args: args, Resource: records.Resource{MemoryMB: masterMB}})
			must(t, err)
			am := call.NewClient(app)
			defer am.Close()
			services := service.NewClient(am)
			awaitService(t, services, *serviceReplicas)

			time.Sleep(10 * time.Second) // by when every replica has found its pace
			before := probes.Load()
			cores, err := call.Method[time.Duration, float64]("cores").Call(t.Context(), am, *serviceLength)
			must(t, err)
			got, due := float64(probes.Load()-before), float64(*serviceReplicas)*serviceLength.Seconds()/10
			if got < 0.95*due {
				t.Errorf("the replicas had %v probes of %v", got, due)
			}
			name := fmt.Sprintf("%s replicas, probed by %s every 10 s: ", number(float64(*serviceReplicas)), kind)
			bound(name+"the AM's share of a core", Sample{cores}, AtMost(0.1))
			delays := watchChanges(t, am, services)
			report.bounds.Add(name+"commit to watcher, ms; the slowest counts", delays.String(), AtMost(100).Judge(slices.Max(delays)))
		})
	}
}

// answerProbes returns containers that listen on their port, and answer whatever comes with status 200.
func answerProbes(probes *atomic.Int64) func(context.Context, *yarntest.Container) int {
	return func(ctx context.Context, c *yarntest.Container) int {
		if c.Master {
			return c.Exec(ctx)
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(c.Node.Host, c.Getenv("PORT_http")))
		if err != nil {
			return launch.CodePortTaken
		}
		defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
		for request := make([]byte, 512); ; probes.Add(1) {
			conn, err := listener.Accept()
			if err != nil {
				return 1
			}
			if _, err := conn.Read(request); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") // a failure shows as an unready replica
			}
			_ = conn.Close()
		}
	}
}

// awaitService waits until there are so many replicas, and the last commit for that is made.
func awaitService(t *testing.T, services *service.Client, replicas int) {
	eventually(t, "the replicas", func() bool {
		time.Sleep(time.Second)
		status, err := services.Status(t.Context(), "web")
		must(t, err)
		return status.State == service.StateReady && status.Ready == replicas
	})
	time.Sleep(time.Second)
}

// watchChanges scales down by one again and again. It returns the times from each order's commit until
// a watcher in another process has the whole new list.
func watchChanges(t *testing.T, am *call.Client, services *service.Client) (delays Sample) {
	replicas, ordered := *serviceReplicas, make(chan time.Time, 1)
	for ready, err := range services.Watch(t.Context(), "web") {
		heard := time.Now()
		if must(t, err); len(ready) != replicas {
			t.Fatalf("%d replicas are ready, want %d", len(ready), replicas)
		}
		if replicas < *serviceReplicas {
			committed, err := call.Method[time.Time, time.Time]("commit").Call(t.Context(), am, <-ordered)
			must(t, err)
			delays = append(delays, heard.Sub(committed).Seconds()*1e3)
		}
		if len(delays) == *serviceChanges {
			break
		}
		awaitService(t, services, replicas)
		replicas--
		time.AfterFunc(200*time.Millisecond, func() { // by when the watcher waits again
			now := time.Now()
			if err := services.Scale(t.Context(), "web", replicas); err != nil {
				t.Error(err)
			}
			ordered <- now
		})
	}
	return delays
}
