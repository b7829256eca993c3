package statuspage_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/yarnam/yarnam/internal/test/htmltest"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

// A world is an application on an embedded cluster, with its current master and page.
type world struct {
	t       testing.TB
	cluster *yarntest.Cluster
	id      records.ApplicationID
	dialers chan *rpc.Dialer
	m       *master.Master
	page    http.Handler
}

// inWorld runs body on virtual time.
func inWorld(t *testing.T, body func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { body(newWorld(t, true)) })
}

// newWorld gives nodes loopback addresses, unless it is in memory.
func newWorld(t testing.TB, inMemory bool) *world {
	t.Helper()
	w := &world{t: t, dialers: make(chan *rpc.Dialer, 1)}
	w.cluster = yarntest.New(t, yarntest.Options{
		InMemory: inMemory, Nodes: 4, Run: w.run, Site: map[string]string{"yarn.resourcemanager.am.max-attempts": "5"},
	})
	program := filepath.Join(t.TempDir(), "am")
	w.must(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o600))
	client, err := rm.New(w.cluster.Dialer())
	w.must(err)
	defer client.Close()
	app, err := client.Submit(t.Context(), rm.Spec{Program: program, StagingDir: "file://" + t.TempDir(), MaxAttempts: 5, Keep: rm.DefaultKeep})
	w.must(err)
	w.id = app.ID()
	w.open()
	return w
}

// run is every container. A task exits with its second argument after the duration in its first.
func (w *world) run(ctx context.Context, c *yarntest.Container) int {
	if c.Master {
		w.dialers <- c.Dialer()
		return yarntest.Idle(ctx, c)
	}
	d, _ := time.ParseDuration(c.Args()[1])
	code, _ := strconv.Atoi(c.Args()[2])
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return code
}

func (w *world) open() {
	w.t.Helper()
	m, err := master.Open(w.t.Context(), master.Options{Dialer: <-w.dialers})
	w.must(err)
	w.t.Cleanup(func() { w.must(m.Close()) })
	w.m, w.page = m, statuspage.Handler(m)
}

// restart leaves the application without a master for a while.
func (w *world) restart(pause time.Duration) {
	w.t.Helper()
	w.must(w.cluster.KillMaster(w.id))
	w.must(w.m.Close())
	time.Sleep(pause)
	w.open()
}

func spec(name string, d time.Duration, code int) master.Spec {
	return master.Spec{
		Name: name, Launch: launch.Exec("task", d.String(), strconv.Itoa(code)),
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}},
	}
}

func on(node records.NodeID, s master.Spec) master.Spec {
	s.Request.Placement = records.Placement{Hosts: []string{node.Host}, Required: true}
	return s
}

// spareNodes returns those that hold nothing, and so not the master.
func (w *world) spareNodes() (nodes []records.NodeID) {
	for _, node := range w.cluster.Nodes() {
		if node.Containers == 0 {
			nodes = append(nodes, node.ID)
		}
	}
	return nodes
}

func (w *world) start(s master.Spec) *master.Task {
	w.t.Helper()
	task, err := w.m.Start(w.t.Context(), s)
	w.must(err)
	return task
}

func (w *world) request(method, query string) *httptest.ResponseRecorder {
	synctest.Wait()
	reply := httptest.NewRecorder()
	w.page.ServeHTTP(reply, httptest.NewRequest(method, "/any/path"+query, nil))
	return reply
}

func (w *world) get(query string) string {
	w.t.Helper()
	reply := w.request(http.MethodGet, query)
	if reply.Code != http.StatusOK {
		w.t.Fatalf("%s: status %d: %s", query, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func (w *world) html(query string) htmltest.Selection {
	w.t.Helper()
	return htmltest.Parse(w.t, w.get(query))
}

func (w *world) decode(query string, into any) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.get("?format=json&"+query)), into))
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
