package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/records"
)

// run is the whole ApplicationMaster. If it is killed, YARN runs it again, and the map goes on from
// the first line whose output the client lacks. The commands that have ended do not run again.
func (j job) run(ctx context.Context, m *master.Master) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p, err := pool.Start(ctx, m, pool.Spec{
		Max: j.workers, Slots: j.slots, Request: records.Request{Resource: records.Resource{MemoryMB: j.memory, VCores: 1}},
	})
	if err != nil {
		return err
	}
	r := &relay{
		pool: p, first: make(chan request, 1), last: make(chan request, 1), lines: make(chan [][]byte, 1024), outputs: make(chan output, 64),
		absence: time.AfterFunc(patience, func() { cancel(fmt.Errorf("the client has not called for %v", patience)) }),
	}
	defer r.absence.Stop()
	if err := errors.Join(exchange.Handle(ctx, m, r.exchange), ping.Handle(ctx, m, r.ping)); err != nil {
		return err
	}

	first, err := receive(ctx, r.first)
	if err != nil {
		return err
	}
	exec := pool.Exec().With(pool.Options{From: first.Printed, Total: first.Total, Retry: pool.Retry{Failures: j.retries}, RunLimit: j.timeout})
	commands := func(yield func(pool.Command) bool) {
		for batch, _ := receive(ctx, r.lines); batch != nil; batch, _ = receive(ctx, r.lines) {
			for _, line := range batch {
				if !yield(pool.Command{Args: append(slices.Clip(j.command), string(line))}) {
					return
				}
			}
		}
	}
	for result, err := range exec.Map(ctx, p, commands) {
		out := output{Stdout: result.Value.Stdout, Stderr: result.Value.Stderr}
		if failed, ok := errors.AsType[*pool.ItemError](err); ok {
			out.Failure = describe(failed, result.Value)
		} else if err != nil {
			return err
		}
		select {
		case r.outputs <- out:
		case <-ctx.Done():
		}
	}
	last, err := receive(ctx, r.last)
	if err == nil && last.Failed > 0 {
		err = fmt.Errorf("%d of %d commands failed", last.Failed, last.Total)
	}
	return err
}

// describe says why a command failed. Its standard error is shown anyway.
func describe(e *pool.ItemError, out pool.Output) string {
	text := e.Text
	if errors.Is(e, pool.ErrFailed) && out.Code > 0 {
		text = fmt.Sprint("exit code ", out.Code)
	} else if errors.Is(e, pool.ErrOverTime) {
		text = "timed out: " + text
	}
	if e.Tries > 1 {
		text += fmt.Sprintf(" (%d tries)", e.Tries)
	}
	return text
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return value, err
}

// A relay stands between the client's calls and one attempt's map.
type relay struct {
	pool        *pool.Pool
	absence     *time.Timer
	first, last chan request  // the client's first to this attempt, and the one in which all is printed
	lines       chan [][]byte // closed after the last
	outputs     chan output

	mu           sync.Mutex
	begun, ended bool
	next         int // the line that is wanted
	printed      int
	unprinted    []output // sent, and not known to have arrived
}

func (r *relay) ping(context.Context, call.Caller, call.None) (call.None, error) {
	r.absence.Reset(patience)
	return call.None{}, nil
}

func (r *relay) exchange(ctx context.Context, _ call.Caller, req request) (reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.begun {
		r.begun, r.next, r.printed = true, req.Printed, req.Printed
		r.first <- req
	}
	if req.Printed < r.printed || req.Printed > r.printed+len(r.unprinted) {
		return reply{}, fmt.Errorf("the client has printed %d outputs, and the master has sent from %d on", req.Printed, r.printed)
	}
	r.unprinted, r.printed = slices.Delete(r.unprinted, 0, req.Printed-r.printed), req.Printed
	took := r.takeLines(req)
	if req.Ended && req.Printed == req.Total && len(r.last) == 0 {
		r.last <- req
	} else if len(r.unprinted) == 0 {
		r.collect(ctx, !took && req.First <= r.next)
	}
	stats := r.pool.Stats()
	return reply{Next: r.next, Outputs: slices.Clone(r.unprinted), Done: stats.Succeeded + stats.Failed, Workers: stats.Workers}, nil
}

// takeLines passes on the request's new lines, if it has some and there is room.
func (r *relay) takeLines(req request) (took bool) {
	if known := r.next - req.First; 0 <= known && known < len(req.Lines) {
		select {
		case r.lines <- req.Lines[known:]:
			r.next, took = req.First+len(req.Lines), true
		default:
		}
	}
	if req.Ended && r.next == req.Total && !r.ended {
		r.ended = true
		close(r.lines)
	}
	return took
}

// collect takes the outputs that are ready. If told to, it waits a moment for the first.
func (r *relay) collect(ctx context.Context, wait bool) {
	if wait {
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		first, err := receive(ctx, r.outputs)
		if err != nil {
			return
		}
		r.unprinted = append(r.unprinted, first)
	}
	for size := 0; size < maxBatch && len(r.outputs) > 0; size += r.unprinted[len(r.unprinted)-1].size() {
		r.unprinted = append(r.unprinted, <-r.outputs)
	}
}
