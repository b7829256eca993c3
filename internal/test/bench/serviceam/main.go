//go:build linux

// Serviceam is the master of the benchmark of services. It tells the test of its CPU time and its commits.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

var (
	replicas = flag.Int("replicas", 0, "how many")
	byHTTP   = flag.Bool("http", false, "probe by HTTP, and not by TCP")
	profile  = flag.String("profile", "", "the file for a CPU profile of the time that is measured")
)

// commits holds the times at which commits were durable.
type commits struct {
	mu    sync.Mutex
	times []time.Time
}

func (c *commits) note(rpc.CommitInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.times = append(c.times, time.Now())
}

func (c *commits) firstAfter(_ context.Context, _ call.Caller, after time.Time) (time.Time, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.times {
		if t.After(after) {
			return t, nil
		}
	}
	return time.Time{}, os.ErrNotExist
}

// cores returns the share of a core that the process uses over the next while.
func cores(_ context.Context, _ call.Caller, length time.Duration) (float64, error) {
	if *profile != "" {
		out, err := os.Create(*profile)
		if err != nil {
			return 0, err
		}
		defer out.Close()
		if err := pprof.StartCPUProfile(out); err != nil {
			return 0, err
		}
		defer pprof.StopCPUProfile()
	}
	var before, after syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &before); err != nil {
		return 0, err
	}
	time.Sleep(length)
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / float64(length), err
}

func main() {
	flag.Parse()
	var seen commits
	d, err := rpc.NewDialer(rpc.Options{Hooks: rpc.Hooks{Commit: seen.note}})
	if err != nil {
		log.Fatal(err)
	}
	if err := master.Run(context.Background(), master.Options{Dialer: d}, func(ctx context.Context, m *master.Master) error {
		spec := service.Spec{
			Name: "web", Replicas: *replicas, Launch: launch.Exec("server"), Ports: []string{"http"},
			Request: records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}},
		}
		if *byHTTP {
			spec.Ready = service.HTTP("http", "/")
		}
		s, err := service.Start(ctx, m, spec)
		if err = errors.Join(err,
			call.Method[time.Duration, float64]("cores").Handle(ctx, m, cores),
			call.Method[time.Time, time.Time]("commit").Handle(ctx, m, seen.firstAfter),
		); err != nil {
			return err
		}
		return s.Wait(ctx)
	}); err != nil {
		log.Fatal(err)
	}
}
