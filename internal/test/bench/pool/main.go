//go:build linux

// Pool is this library's side of the benchmark of pools: an AM with two workers of four slots. It
// appends its figures to a file, as lines of a name and a number.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/pool"
)

const workers, slots, napTime = 2, 4, 100 * time.Millisecond

var (
	mode    = flag.String("mode", "", "the job to run")
	out     = flag.String("out", "", "the file to which figures are added")
	profile = flag.String("profile", "", "the prefix of the AM's CPU profile")
	count   = flag.Int("count", 0, "items in each map")
	rounds  = flag.Int("rounds", 1, "maps")

	started = time.Now()

	next = pool.Func("next", func(_ context.Context, n int) (int, error) { return n + 1, nil })
	text = pool.Func("text", func(_ context.Context, n int) (string, error) { return fmt.Sprintf("%0100d", n), nil })
	nap  = pool.Func("nap", func(_ context.Context, n int) (int, error) {
		time.Sleep(napTime)
		return n + 1, nil
	})
)

func main() {
	flag.Parse()
	app.Main(app.Spec{Pool: pool.Worker{Funcs: pool.Funcs{next, text, nap}}}, job)
}

func job(ctx context.Context, m *master.Master) error {
	run, ok := map[string]func(context.Context, *master.Master, *pool.Pool) error{"rate": rate, "cold": cold, "busy": busy, "large": large}[*mode]
	if !ok {
		return fmt.Errorf("unknown mode %q", *mode)
	}
	if *profile != "" {
		file, err := os.Create(fmt.Sprint(*profile, "-", *count, "-", os.Getpid(), ".cpu"))
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	p, err := pool.Start(ctx, m, pool.Spec{Min: workers, Slots: slots})
	if err != nil {
		return err
	}
	for *mode != "cold" && m.Attempt().Number == 1 && p.Stats().Workers < workers && ctx.Err() == nil {
		if p.Stats().LostWorkers > 0 {
			return errors.New("a worker has ended before it was ready")
		}
		time.Sleep(10 * time.Millisecond)
	}
	return run(ctx, m, p)
}

func rate(ctx context.Context, _ *master.Master, p *pool.Pool) error {
	for round := range *rounds {
		took, err := mapAll(ctx, p, next.With(pool.Options{Name: fmt.Sprint("round-", round)}), *count, isNext)
		if err != nil {
			return err
		}
		add("per_second", float64(*count)/took.Seconds())
	}
	return nil
}

func cold(ctx context.Context, _ *master.Master, p *pool.Pool) error {
	_, err := mapAll(ctx, p, next, *count, isNext)
	add("at_last_ms", float64(time.Now().UnixMilli()))
	return err
}

func busy(ctx context.Context, _ *master.Master, p *pool.Pool) error {
	took, err := mapAll(ctx, p, nap, *count, isNext)
	add("busy_percent", 100*float64(*count)*napTime.Seconds()/(workers*slots*took.Seconds()))
	return err
}

// large runs the items and dies. The next attempt is handed all the results, and runs one item more.
func large(ctx context.Context, m *master.Master, p *pool.Pool) error {
	isText := func(n int, s string) bool { return len(s) == 100 && s[99] == byte('0'+n%10) }
	if m.Attempt().Number > 1 {
		_, err := mapAll(ctx, p, text, *count+1, isText)
		add("recovery_s", time.Since(started).Seconds())
		add("recovery_peak_mb", peakMemory())
		return err
	}
	before := cpuTime()
	took, err := mapAll(ctx, p, text, *count, isText)
	if err != nil {
		return err
	}
	add("work_s", took.Seconds())
	add("cpu_s", (cpuTime() - before).Seconds())
	add("peak_mb", peakMemory())
	pprof.StopCPUProfile()
	time.Sleep(2 * time.Second) // for YARN to hear that the workers run, however short the work was
	return syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

func isNext(n, result int) bool { return result == n+1 }

// mapAll runs n items, checks their results, and returns how long that took.
func mapAll[Out any](ctx context.Context, p *pool.Pool, f pool.Function[int, Out], n int, right func(int, Out) bool) (time.Duration, error) {
	began, got := time.Now(), 0
	for r, err := range f.Map(ctx, p, upTo(n)) {
		if err != nil || !right(got, r.Value) {
			return 0, errors.Join(err, fmt.Errorf("result %d is %v", got, r.Value))
		}
		got++
	}
	if got != n {
		return 0, fmt.Errorf("%d results, want %d", got, n)
	}
	return time.Since(began), nil
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
		}
	}
}

func add(name string, value float64) {
	file, err := os.OpenFile(*out, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(err)
	_, err = fmt.Fprintln(file, name, value)
	check(errors.Join(err, file.Close()))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakMemory is the most that was ever resident, in MB.
func peakMemory() (mb float64) {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &mb)
	check(err)
	return mb / 1024
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
