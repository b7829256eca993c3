// Am is the ApplicationMaster of the soak. Its argument is the run's directory.
// It runs tasks of every kind, a pool and a service without end, and tells the
// journal what the master tells it. It is also their workers and replicas.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/test/soak"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

type job struct {
	dir       string
	journal   *soak.Journal
	container records.ContainerID
}

func main() {
	j := job{dir: os.Args[1]}
	var err error
	j.container, err = records.ParseContainerID(os.Getenv("CONTAINER_ID"))
	check(err)
	j.journal, err = soak.OpenJournal(j.dir)
	check(err)
	check(debug.SetCrashOutput(j.journal.File, debug.CrashOptions{}))
	if master.RoleOf(nil) == master.RoleTask {
		check(j.reside())
		return
	}

	err = master.Run(context.Background(), master.Options{Dialer: j.dialer(), LaunchLimit: 20 * time.Second}, j.run)
	event := soak.Quit
	if errors.Is(err, changelog.ErrCorrupt) || errors.Is(err, changelog.ErrNotFound) {
		event = soak.Broke
	}
	j.note(soak.Entry{Event: event, Note: fmt.Sprint(err)})
	check(err)
}

// dialer logs to a file of the run's directory.
func (j job) dialer() *rpc.Dialer {
	config := zap.NewDevelopmentConfig()
	config.DisableStacktrace = true
	config.OutputPaths = []string{filepath.Join(j.dir, fmt.Sprintf("am-%d.log", j.container.Attempt.Number))}
	logger, err := config.Build()
	check(err)
	d, err := rpc.NewDialer(rpc.Options{Logger: logger})
	check(err)
	return d
}

func (j job) run(ctx context.Context, m *master.Master) error {
	j.note(soak.Entry{
		Event: soak.Opened, Container: j.container.String(), PID: os.Getpid(),
		Node: net.JoinHostPort(os.Getenv("NM_HOST"), os.Getenv("NM_PORT")),
	})
	lanes, working := errgroup.WithContext(ctx)
	go j.measure(working)
	for i, kind := range []soak.Kind{soak.Short, soak.Short, soak.Short, soak.Long, soak.Flaky, soak.Once, soak.Endless, soak.Member} {
		l := lane{job: j, m: m, kind: kind, name: fmt.Sprintf("%s-%c", kind, 'a'+i)}
		lanes.Go(func() error { return l.run(working) })
	}
	lanes.Go(func() error { return j.runPool(working, m) })
	lanes.Go(func() error { return j.runService(working, m) })
	if err := lanes.Wait(); err != nil {
		return err
	}
	j.note(soak.Entry{Event: soak.Drained})
	return await(ctx, func() bool { return j.told(soak.FinishFile) })
}

// measure notes the process's usage every second, while it is in full work.
func (j job) measure(ctx context.Context) {
	for sleep(ctx, time.Second) == nil && !j.told(soak.DrainFile) {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		statm, err := os.ReadFile("/proc/self/statm")
		check(err)
		var size, resident int
		_, err = fmt.Sscan(string(statm), &size, &resident)
		check(err)
		files, err := os.ReadDir("/proc/self/fd")
		check(err)
		j.note(soak.Entry{Event: soak.Measured, Usage: soak.Usage{
			HeapKB: int(stats.HeapAlloc >> 10), ResidentKB: resident * os.Getpagesize() >> 10,
			Goroutines: runtime.NumGoroutine(), Files: len(files),
		}})
	}
}

func (j job) note(e soak.Entry) {
	e.Attempt = j.container.Attempt.Number
	check(j.journal.Add(e))
}

// told reports whether the test has made the file.
func (j job) told(file string) bool {
	_, err := os.Stat(filepath.Join(j.dir, file))
	return err == nil
}

func await(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
