package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service/internal/reconcile"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// An instance is the engine's side of a [reconcile.Instance]. It carries out the core's actions.
type instance struct {
	e    *engine
	name string // of its task
	spec *Spec  // set before any of its goroutines starts

	task     atomic.Pointer[master.Task]
	shown    atomic.Pointer[Replica]
	began    chan struct{}          // closed once its process has
	launched chan map[string]string // gets the variables with which it is launched

	// The rest is the engine goroutine's.
	revision  int // of what is shown
	hasBegun  bool
	node      records.NodeID
	interrupt context.CancelFunc // ends its probes, or its drain
}

func (in *instance) replica() Replica { return *in.shown.Load() }

// instanceOf returns the engine's side of i, brought up to date.
func (e *engine) instanceOf(i *reconcile.Instance) *instance {
	in := e.instances[i.Task()]
	if in == nil {
		in = &instance{e: e, name: i.Task(), revision: -1, began: make(chan struct{}), launched: make(chan map[string]string, 1), interrupt: func() {}}
		e.instances[in.name] = in
	}
	if in.revision != i.Revision {
		r := &Replica{Name: i.Replica().Name(), Number: i.Replica().Number(), Version: i.Version, Task: in.name, Addresses: map[string]string{}}
		for name, port := range i.Ports {
			r.Addresses[name] = net.JoinHostPort(i.Host, strconv.Itoa(port))
		}
		maps.Copy(r.Addresses, i.Announced)
		in.revision = i.Revision
		in.shown.Store(r)
	}
	return in
}

// carryOut begins an action. Its result comes back as an input.
func (e *engine) carryOut(a reconcile.Action) {
	i := a.Instance
	in := e.instanceOf(i)
	switch a.Kind {
	case reconcile.Start:
		in.spec = e.specs[i.Replica().Service().Name()]
		in.start(i)
	case reconcile.Launch:
		in.launched <- in.variables(i)
	case reconcile.Drain:
		in.interrupt()
		ctx, cancel := context.WithCancel(e.ctx)
		in.interrupt = cancel
		go in.drain(ctx, a.Pause, Reason(i.Reason))
	case reconcile.Stop:
		in.interrupt()
		if t := in.task.Load(); t != nil {
			go func() { _ = t.Stop(e.ctx) }() // it fails only if the master has ended
		}
	case reconcile.Forget:
		in.interrupt()
		go in.forget()
	}
}

func (in *instance) start(i *reconcile.Instance) {
	e, spec := in.e, in.spec.taskSpec(in.replica())
	spec.LaunchFunc = in.command
	t, err := e.m.Start(e.ctx, spec)
	if err != nil {
		ending := reconcile.Ending{Blame: reconcile.Failed, Cause: clip(err.Error())}
		if errors.Is(err, changelog.ErrTooLarge) {
			ending.Blame = reconcile.Interrupted
		}
		e.core.Ended(in.name, ending)
		e.again = true
		return
	}
	in.task.Store(t)
	if i.Stage == reconcile.Active {
		var ctx context.Context
		ctx, in.interrupt = context.WithCancel(e.ctx)
		go in.monitor(ctx, i.Proven)
	}
}

// command has the core log the instance's ports, and returns what it runs.
func (in *instance) command(ctx context.Context, try master.Try) (cmd launch.Command, err error) {
	in.e.post(func(time.Time) { in.e.core.Granted(in.name, try.Container.Node.Host) })
	var variables map[string]string
	select {
	case variables = <-in.launched:
	case <-ctx.Done():
		return cmd, context.Cause(ctx)
	}
	if cmd = in.spec.Launch; in.spec.LaunchFunc != nil {
		if cmd, err = in.spec.LaunchFunc(ctx, in.replica(), try.Container); err != nil {
			return cmd, err
		}
	}
	for name, value := range variables {
		cmd = cmd.WithEnv(name, value)
	}
	for _, name := range in.spec.Ports {
		port, _ := strconv.Atoi(variables[portPrefix+name]) // WithPorts refuses zero
		cmd = cmd.WithPorts(port)
	}
	return cmd, nil
}

const portPrefix = "PORT_"

func (in *instance) variables(i *reconcile.Instance) map[string]string {
	r := in.replica()
	variables := map[string]string{EnvService: in.spec.Name, EnvReplica: r.Name, EnvNumber: strconv.Itoa(r.Number), EnvVersion: r.Version}
	for name, port := range i.Ports {
		variables[portPrefix+name] = strconv.Itoa(port)
	}
	for _, need := range in.spec.Needs {
		maps.Copy(variables, in.e.board.current(need).variables())
	}
	return variables
}

// maxTold bounds the addresses in one variable, as Linux bounds its length.
const maxTold = 256

// needVariables returns the variables that tell of a service's ready replicas.
func needVariables(service string, ready []Replica) map[string]string {
	addresses := map[string][]string{}
	for _, r := range ready[:min(len(ready), maxTold)] {
		for name, address := range r.Addresses {
			addresses[name] = append(addresses[name], address)
		}
	}
	variables := map[string]string{}
	for name, all := range addresses {
		variables["SERVICE_"+strings.ReplaceAll(service, "-", "_")+"_"+name] = strings.Join(all, ",")
	}
	return variables
}

func (in *instance) drain(ctx context.Context, pause time.Duration, reason Reason) {
	if sleep(ctx, pause); ctx.Err() != nil {
		return
	}
	if hook := in.spec.Drain; hook != nil {
		limited, cancel := context.WithTimeoutCause(ctx, in.spec.DrainTimeout, fmt.Errorf("it took over %v", in.spec.DrainTimeout))
		defer cancel()
		if err := callHook(limited, func() error { return hook(limited, in.replica(), reason) }); err != nil && ctx.Err() == nil {
			in.e.log.Warn("stopping a replica whose drain has failed", zap.String("task", in.name), zap.Error(err))
		}
	}
	in.e.post(func(time.Time) { in.e.core.Drained(in.name) })
}

func (in *instance) forget() {
	e := in.e
	if t := in.task.Load(); t != nil {
		if err := t.Forget(e.ctx); err != nil {
			return // the master has ended
		}
	}
	e.post(func(time.Time) {
		e.core.Forgotten(in.name)
		delete(e.instances, in.name)
	})
}

// endingOf tells how the end of an instance's task counts.
func endingOf(s master.Status) reconcile.Ending {
	if s.Err == nil {
		return reconcile.Ending{Blame: reconcile.Failed, Cause: "it exited with code 0"}
	}
	ending := reconcile.Ending{Cause: clip(s.Err.Error())}
	switch {
	case errors.Is(s.Err, master.ErrStopped):
	case s.Exit.Reason == records.ExitFailed && s.Exit.Code == launch.CodePortTaken:
		ending.Blame = reconcile.LostRace
	case s.Try == 0 || s.Exit.Blame() == records.BlameTask:
		ending.Blame = reconcile.Failed
	}
	return ending
}

// clip bounds a text for the log. It keeps the end too, which is where a process's last words are.
func clip(text string) string {
	const head, tail = 200, 600
	if len(text) > head+tail {
		text = text[:head] + " [...] " + text[len(text)-tail:]
	}
	return strings.ToValidUTF8(text, "")
}
