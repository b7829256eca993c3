package service_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A world is an application on three nodes in memory, on virtual time. The test plays its masters.
type world struct {
	t       *testing.T
	ctx     context.Context
	cluster *yarntest.Cluster
	rm      *rm.Client
	spec    rm.Spec
	app     *rm.Application
	client  *service.Client
	m       *master.Master
	options master.Options
	masters chan *rpc.Dialer
	cutOff  atomic.Pointer[func(address string) bool] // what the master cannot reach

	mu        sync.Mutex
	processes []*process
}

// A process is a replica's. It serves HTTP at its port "http", and behaves as its version says.
type process struct {
	*yarntest.Container
	task           string
	unready, stuck atomic.Bool // for the paths /ready and /live
	ended          atomic.Bool
}

func inWorld(t *testing.T, body func(*world)) {
	t.Helper()
	inWorldWith(t, master.Options{}, body)
}

func inWorldWith(t *testing.T, options master.Options, body func(*world)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		w := &world{t: t, ctx: ctx, options: options, masters: make(chan *rpc.Dialer)}
		w.cluster = yarntest.New(t, yarntest.Options{
			InMemory: true, Nodes: 3, Run: w.run, Resource: records.Resource{MemoryMB: 32 << 10, VCores: 32},
			Site: map[string]string{"yarn.resourcemanager.am.max-attempts": "10", "yarn.scheduler.include-port-in-node-name": "true"},
		})
		program := filepath.Join(t.TempDir(), "am")
		w.must(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o600))
		var err error
		w.rm, err = rm.New(w.cluster.Dialer())
		w.must(err)
		defer w.rm.Close()
		w.spec = rm.Spec{Program: program, StagingDir: "file://" + t.TempDir(), Keep: time.Hour}
		w.submit()
		defer func() { w.must(w.m.Close()) }()
		body(w)
	})
}

func (w *world) submit() {
	w.t.Helper()
	var err error
	w.app, err = w.rm.Submit(w.ctx, w.spec)
	w.must(err)
	am := call.NewClient(w.app)
	w.t.Cleanup(func() { _ = am.Close() })
	w.client = service.NewClient(am)
	w.open()
}

func (w *world) open() {
	w.t.Helper()
	own := <-w.masters
	options := w.options
	var err error
	options.Dialer, err = rpc.NewDialer(rpc.Options{
		Config: own.Config(), Credentials: own.Credentials(), Getenv: own.Getenv, Listen: own.Listen,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if w.isCutOff(address) {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			conn, err := own.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &cuttable{conn, w, address}, nil
		},
	})
	w.must(err)
	w.m, err = master.Open(w.ctx, options)
	w.must(err)
}

func (w *world) isCutOff(address string) bool {
	cut := w.cutOff.Load()
	return cut != nil && (*cut)(address)
}

type cuttable struct {
	net.Conn
	w       *world
	address string
}

func (c *cuttable) Write(data []byte) (int, error) {
	if c.w.isCutOff(c.address) {
		return 0, errors.New("the network is unreachable")
	}
	return c.Conn.Write(data)
}

// crash kills the master, and opens the next.
func (w *world) crash() {
	w.t.Helper()
	w.must(w.cluster.KillMaster(w.app.ID()))
	w.must(w.m.Close())
	w.open()
}

func (w *world) run(ctx context.Context, c *yarntest.Container) int {
	if c.Master {
		select {
		case w.masters <- c.Dialer():
		case <-ctx.Done():
		}
		return yarntest.Idle(ctx, c)
	}
	p := &process{Container: c, task: c.Getenv(master.EnvTask)}
	defer p.ended.Store(true)
	w.mu.Lock()
	w.processes = append(w.processes, p)
	nth := len(w.processes)
	w.mu.Unlock()
	switch version := c.Getenv(service.EnvVersion); {
	case version == "crashing":
		return 3
	case version == "unlucky" && nth <= 8, version == "doomed":
		return launch.CodePortTaken
	case version == "unready":
		p.unready.Store(true)
	case version == "slow":
		time.AfterFunc(20*time.Second, func() { p.unready.Store(false) })
		p.unready.Store(true)
	}
	if c.Getenv("PORT_http") != "" {
		listener, err := c.Dialer().Listen(ctx, "tcp", net.JoinHostPort(c.Node.Host, c.Getenv("PORT_http")))
		if err != nil {
			return launch.CodePortTaken
		}
		server := &http.Server{Handler: p}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		if c.Getenv(service.EnvVersion) == "squatted" && nth == 1 {
			time.Sleep(1400 * time.Millisecond)
			return launch.CodePortTaken
		}
	}
	return yarntest.Idle(ctx, c)
}

func (p *process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case p.stuck.Load():
		<-r.Context().Done()
	case p.unready.Load() && r.URL.Path != "/live":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		fmt.Fprint(w, p.Getenv(service.EnvVersion))
	}
}

// client returns a client of the services as the process itself would have one.
func (p *process) client(w *world) *service.Client {
	am, err := call.Current(p.Dialer())
	w.must(err)
	w.t.Cleanup(func() { _ = am.Close() })
	return service.NewClient(am)
}

func web(replicas int) service.Spec {
	return service.Spec{
		Name: "web", Replicas: replicas, Version: "v1", Launch: launch.Exec("server"), Ports: []string{"http"}, Ready: service.HTTP("http", "/ready"),
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
	}
}

func (w *world) start(spec service.Spec) *service.Service {
	w.t.Helper()
	s, err := service.Start(w.ctx, w.m, spec)
	w.must(err)
	return s
}

// ready starts a service, and waits until it is ready.
func (w *world) ready(spec service.Spec) *service.Service {
	w.t.Helper()
	s := w.start(spec)
	w.must(s.WaitReady(w.ctx))
	return s
}

// launched returns all processes so far whose tasks begin with prefix.
func (w *world) launched(prefix string) []*process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return !strings.HasPrefix(p.task, prefix) })
}

// process returns that of a task, once it has one.
func (w *world) process(task string) (found *process) {
	w.t.Helper()
	w.await(task+" to run", func() bool {
		for _, p := range w.launched(task) {
			if p.task == task {
				found = p
			}
		}
		return found != nil
	})
	return found
}

func tasksOf(replicas []service.Replica) (tasks []string) {
	for _, r := range replicas {
		tasks = append(tasks, r.Task)
	}
	return tasks
}

// lists waits until discovery has just these tasks.
func (w *world) lists(s *service.Service, tasks ...string) {
	w.t.Helper()
	defer func() {
		if w.t.Failed() {
			w.t.Logf("%+v", s.Status())
		}
	}()
	w.await(fmt.Sprint("discovery to list ", tasks), func() bool { return slices.Equal(tasksOf(s.Lookup()), tasks) })
}

// callWithoutPause has an outside client call every replica that discovery lists, ten times a second. The function
// that it returns ends that, and gives the answers and the fewest replicas that there were.
func (w *world) callWithoutPause() (end func() (answers map[string]int, fewest int)) {
	ctx, cancel := context.WithCancel(w.ctx)
	replicas, err := w.client.Lookup(ctx, "web")
	w.must(err)
	var listed atomic.Pointer[[]service.Replica]
	listed.Store(&replicas)
	var loops sync.WaitGroup
	answers, fewest := map[string]int{}, len(replicas)
	loops.Go(func() {
		for replicas, err := range w.client.Watch(ctx, "web") {
			if err == nil {
				fewest = min(fewest, len(replicas))
				listed.Store(&replicas)
			}
		}
	})
	client := http.Client{Transport: &http.Transport{DialContext: w.cluster.Dialer().DialContext, DisableKeepAlives: true}}
	loops.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, r := range *listed.Load() {
				response, err := client.Get("http://" + r.Addresses["http"])
				if err != nil {
					w.t.Errorf("a request to %s failed: %v", r.Task, err)
					return
				}
				body, _ := io.ReadAll(response.Body)
				if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
					w.t.Errorf("a request to %s had status %d", r.Task, response.StatusCode)
					return
				}
				answers[string(body)]++
			}
		}
	})
	return func() (map[string]int, int) {
		cancel()
		loops.Wait()
		return answers, fewest
	}
}

func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) says(text, want string) {
	w.t.Helper()
	if !strings.Contains(text, want) {
		w.t.Errorf("no %q in: %s", want, text)
	}
}

// fails checks an error's text, and its sentinel unless that is nil.
func (w *world) fails(err, target error, text string) {
	w.t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		w.t.Errorf("error = %v\nwant one that matches %v and says %q", err, target, text)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
