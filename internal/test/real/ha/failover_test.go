//go:build hadoop

package ha_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/rm"
)

func TestMain(m *testing.M) { hadoop.Main(m) }

const (
	jobTasks = 200
	outages  = 3
	stride   = jobTasks / (outages + 1) // the tasks from one outage to the next
)

func TestJobOutlivesFailovers(t *testing.T) {
	j := newJob(t, hadoop.Options{NodeManagers: 2, RMHA: true, RMHostnames: true})
	c := j.env.Hadoop
	c.Kill(t, hadoop.RM1)
	j.submit()
	c.Start(t, hadoop.RM1)
	j.runThroughOutages()
}

// plainCluster has timeouts so long that whatever waits for one fails its test.
func plainCluster() hadoop.Options {
	return hadoop.Options{NodeManagers: 2, Site: map[string]string{
		"yarn.rpc.nm-command-timeout": "3600000",
		"ipc.client.connect.timeout":  "3600000",
	}}
}

// A job is a run of testdata/job, which explains the files in dir.
type job struct {
	t       *testing.T
	ctx     context.Context
	env     *scenario.Env
	program string
	dir     string
	app     *rm.Application
	ended   chan error
}

func newJob(t *testing.T, cluster hadoop.Options) *job {
	t.Helper()
	j := &job{t: t, program: hadoop.Build(t, "internal/test/real/ha/testdata/job"), dir: t.TempDir(), ended: make(chan error, 1)}
	j.env = scenario.OnHadoop(t, cluster)
	var cancel context.CancelFunc
	j.ctx, cancel = context.WithTimeout(t.Context(), 5*scenario.Patience)
	t.Cleanup(cancel)
	return j
}

// submit also starts to wait for the application, so that the client too meets each outage.
func (j *job) submit() {
	t := j.t
	j.write("marks", "")
	j.allow(stride)
	client, err := rm.New(j.env.Dialer(t))
	scenario.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	j.app, err = client.Submit(j.ctx, rm.Spec{
		Program: j.program, Args: []string{j.dir, strconv.Itoa(jobTasks)}, StagingDir: "file://" + j.dir,
	})
	scenario.Must(t, err)
	t.Cleanup(j.cleanUp)
	go func() {
		report, err := j.app.Wait(j.ctx)
		if err == nil {
			err = report.Err()
		}
		j.ended <- err
	}()
}

func (j *job) cleanUp() {
	if !j.t.Failed() {
		return
	}
	for container, text := range j.env.Hadoop.AppLogs(j.t, j.app.String(), "stderr") {
		if text != "" {
			j.t.Logf("stderr of %s:\n%s", container, text)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = j.app.Kill(ctx) // the cluster may be broken
}

// runThroughOutages kills the active ResourceManager while tasks are pending,
// launching and running, and lets some end while it is down.
func (j *job) runThroughOutages() {
	t, c := j.t, j.env.Hadoop
	for outage := 1; outage <= outages; outage++ {
		active := c.ActiveRM(t)
		j.await("tasks to start", func() bool { return len(j.marks()) >= outage*stride-5 })
		c.Kill(t, active)
		t.Logf("%s: killed %s after %d tasks had started", time.Now().Format(time.TimeOnly), active, len(j.marks()))
		j.allow((outage + 1) * stride)
		if outage == outages {
			j.allow(2 * jobTasks) // so that a task that runs twice shows as that
		}
		c.Start(t, active)
	}
	j.await("all tasks to succeed", func() bool {
		_, err := os.Stat(filepath.Join(j.dir, "done"))
		return err == nil
	})
	// The master is still registered, so the ResourceManager has not tidied up for it.
	if view := j.env.AwaitIdle(t, j.app.ID()); view.Attempt.Number != 1 {
		t.Errorf("the first master did not last: %+v", view)
	}
	j.write("finish", "")
	scenario.Must(t, <-j.ended)
	wantMarks(t, j.marks(), jobTasks)
}

// await waits for a condition, while the application lasts.
func (j *job) await(what string, done func() bool) {
	j.t.Helper()
	scenario.Eventually(j.t, what, func() bool {
		if len(j.ended) > 0 {
			j.t.Fatalf("the application ended while the test waited for %s: %v", what, <-j.ended)
		}
		return done()
	})
}

func (j *job) write(name, text string) {
	scenario.Must(j.t, os.WriteFile(filepath.Join(j.dir, name), []byte(text), 0o600))
}

// allow lets the first n tasks end.
func (j *job) allow(n int) { j.write("limit", strconv.Itoa(n)+"\n") }

func (j *job) marks() []string { return readMarks(j.t, filepath.Join(j.dir, "marks")) }

func readMarks(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	scenario.Must(t, err)
	return strings.Fields(string(text))
}

// wantMarks checks that each of the tasks named 0 to n-1 ran exactly once.
func wantMarks(t *testing.T, marks []string, n int) {
	t.Helper()
	want := make([]string, n)
	for i := range want {
		want[i] = strconv.Itoa(i)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(marks))); diff != "" {
		t.Errorf("tasks that never ran (-) or ran again (+):\n%s", diff)
	}
}
