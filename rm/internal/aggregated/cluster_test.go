//go:build hadoop && long

package aggregated_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// TestAgainstYarnLogs has a node for each format and codec.
func TestAgainstYarnLogs(t *testing.T) {
	opts := hadoop.Options{NodeManagers: nodes, DataNodes: 1, Site: bothFormats(), DaemonSite: map[hadoop.Daemon]map[string]string{}}
	opts.Site[rollKey], opts.Site["yarn.nodemanager.log-aggregation.debug-enabled"] = "4", "true" // allows so short an interval
	opts.Site["dfs.replication"], opts.Site["tfile.io.chunk.size"] = "1", "4096"
	for i := range nodes {
		opts.DaemonSite[hadoop.NM(i+1)] = map[string]string{
			"yarn.log-aggregation.file-formats":                 []string{"TFile,IFile", "IFile,TFile"}[i/2],
			"yarn.nodemanager.log-aggregation.compression-type": []string{"none", "gz"}[i%2],
		}
	}
	env := scenario.OnHadoop(t, opts)
	recording := t.TempDir()
	t.Run("jobs", func(t *testing.T) {
		for name, run := range map[string]func(*testing.T, *scenario.Env) *rm.Application{"whole": runWhole, "rolled": runRolled, "large": runLarge} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				app := run(t, env)
				output := yarnLogs(t, env, app, "TFile") + yarnLogs(t, env, app, "IFile")
				if name != "large" {
					save(t, recording, env, app, output)
				}
				all := parsePrinted(t, output)
				if len(all) != nodes*tasksPerNode {
					t.Errorf("Hadoop prints the logs of %d containers", len(all))
				}
				wantPrinted(t, env.Dialer(t), all)
			})
		}
	})
	record(t, "nodes", recording)
}

// runWhole writes files that are not text, that fill a block, that are empty, and whose name Java encodes in its own way.
func runWhole(t *testing.T, env *scenario.Env) *rm.Application {
	j := startJob(t, env, rm.LogAggregation{Include: `^std|log$`}, `
		printf '%s\n\0\377\nEnd of LogType:stdout\nno newline' $CONTAINER_ID
		yes $CONTAINER_ID | head -c 270000 >$LOG_DIRS/block.log
		echo odd >"$LOG_DIRS/$(printf 'a b \303\251\360\237\230\200.log')"`)
	j.finish(t)
	return j.app
}

// runLarge has its followers read until the logs have left the nodes.
func runLarge(t *testing.T, env *scenario.Env) *rm.Application {
	noise, file := make([]byte, 3<<20), filepath.Join(t.TempDir(), "noise")
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	must(t, os.WriteFile(file, noise, 0o600))
	j := startJob(t, env, rm.LogAggregation{}, `echo first; until [ -e $0/1 ]; do sleep 0.1; done; cat `+file)
	var arrived, followers sync.WaitGroup
	gone := make(chan struct{})
	for _, c := range j.containers {
		arrived.Add(1)
		followers.Go(func() {
			w := &slowWriter{wait: sync.OnceFunc(func() { arrived.Done(); <-gone })}
			if err := j.app.CopyLog(scenario.Context(t), w, c, rm.LogOptions{Follow: true}); err != nil || w.text.String() != "first\n"+string(noise) {
				t.Errorf("followed %d bytes of %v: %v", w.text.Len(), c.ID, err)
			}
		})
	}
	defer followers.Wait()
	defer close(gone)
	arrived.Wait()
	j.open(t, 1)
	j.finish(t)
	return j.app
}

type slowWriter struct {
	text bytes.Buffer
	wait func()
}

func (w *slowWriter) Write(p []byte) (int, error) {
	w.wait()
	return w.text.Write(p)
}

// runRolled writes in three steps, and lets the nodes upload after each. The pause is for their deleting, with
// which Hadoop loses what was added since the upload.
func runRolled(t *testing.T, env *scenario.Env) *rm.Application {
	j := startJob(t, env, rm.LogAggregation{Include: `^roll`, RolledInclude: `^roll`}, `
		for step in 1 2 3; do
			seq -f "$CONTAINER_ID step $step line %g" 100 >step; cat step >>$LOG_DIRS/roll.log
			[ $step = 3 ] || { until [ -e $0/$step ]; do sleep 0.1; done; sleep 1; }
		done`)
	var followers sync.WaitGroup
	defer followers.Wait()
	for _, c := range j.containers {
		followers.Go(func() {
			var got strings.Builder
			if err := j.app.CopyLog(scenario.Context(t), &got, c, rm.LogOptions{File: rolledLog, Follow: true}); err != nil || got.String() != rolledSteps(c.ID, 3) {
				t.Errorf("followed %d lines of %v on %v: %v", strings.Count(got.String(), "\n"), c.ID, c.Node, err)
			}
		})
	}
	d := env.Dialer(t)
	_, fs := open(t, d)
	for step := 1; step <= 2; step++ {
		for _, c := range j.containers {
			node, finder := env.Hadoop.NodeManager(t, c.Node.String()), finderOf(d, fs, c)
			scenario.Eventually(t, "the upload of a step", func() bool {
				parts, _ := finder.Parts(t.Context(), c)          // a node may be writing its first index
				if node == hadoop.NM(1) || node == hadoop.NM(2) { // TFile has a part for each change, and IFile for each round
					return len(parts) == step
				}
				return len(parts) > 0 && parts[len(parts)-1].Size == int64(len(rolledSteps(c.ID, step)))
			})
		}
		if step == 2 {
			var readers sync.WaitGroup
			for _, c := range j.containers {
				readers.Go(func() { wantLog(t, j.app, c, rolledLog, rolledSteps(c.ID, step)) })
			}
			readers.Wait()
		}
		j.open(t, step)
	}
	j.finish(t)
	return j.app
}

// A job runs one script on every node. Its $0 is a directory for gates.
type job struct {
	env        *scenario.Env
	app        *rm.Application
	m          *master.Master
	gates      string
	containers []records.Container
}

func startJob(t *testing.T, env *scenario.Env, logs rm.LogAggregation, script string) *job {
	ctx := scenario.Context(t)
	j := &job{env: env, gates: t.TempDir(), app: env.SubmitSpec(t, rm.Spec{Unmanaged: true, NoChangeLog: true, LogAggregation: logs})}
	d, err := j.app.Dialer(ctx)
	must(t, err)
	j.m, err = master.Open(ctx, master.Options{Dialer: d})
	must(t, err)
	t.Cleanup(func() { _ = j.m.Close() })
	for _, node := range env.Nodes(t) {
		for i := range tasksPerNode {
			granted := make(chan records.Container, 1)
			_, err := j.m.Start(ctx, master.Spec{
				Name: fmt.Sprint(node.ID.Port, "-", i), AtMostOnce: true,
				Request: records.Request{Resource: records.Resource{MemoryMB: 256, VCores: 1}, Placement: records.Placement{Hosts: []string{node.ID.String()}, Required: true}},
				LaunchFunc: func(_ context.Context, try master.Try) (launch.Command, error) {
					granted <- try.Container
					return launch.Exec("sh", "-c", script, j.gates), nil
				},
			})
			must(t, err)
			select {
			case c := <-granted:
				j.containers = append(j.containers, c)
			case <-ctx.Done():
				t.Fatal("no container on ", node.ID)
			}
		}
	}
	return j
}

func (j *job) open(t *testing.T, gate int) {
	must(t, os.WriteFile(filepath.Join(j.gates, fmt.Sprint(gate)), nil, 0o600))
}

// finish waits until all is uploaded.
func (j *job) finish(t *testing.T) {
	ctx := scenario.Context(t)
	must(t, master.WaitAll(ctx, j.m.Tasks()...))
	must(t, j.app.Kill(ctx))
	scenario.AwaitAggregation(t, j.env.Hadoop, j.app.ID())
}

// yarnLogs runs Hadoop's command, which reads only one format of an application.
func yarnLogs(t *testing.T, env *scenario.Env, app *rm.Application, format string) string {
	var site bytes.Buffer
	must(t, env.Dialer(t).Config().With(map[string]string{"yarn.log-aggregation.file-formats": format}).WriteXML(&site))
	dir := t.TempDir()
	for _, name := range []string{"core-site.xml", "yarn-site.xml"} {
		must(t, os.WriteFile(filepath.Join(dir, name), site.Bytes(), 0o600))
	}
	cmd := hadoop.Java(t, dir, "org.apache.hadoop.yarn.client.cli.LogsCLI", "-applicationId", app.String())
	cmd.Env = []string{"HADOOP_USER_NAME=" + hadoop.Submitter, "LANG=C.UTF-8"}
	return hadoop.Output(t, cmd)
}

// save copies an application's files below a directory, with Hadoop's output as ID.txt.
func save(t *testing.T, to string, env *scenario.Env, app *rm.Application, output string) {
	must(t, os.WriteFile(filepath.Join(to, app.String()+".txt"), []byte(output), 0o600))
	_, fs := open(t, env.Dialer(t))
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := fs.List(t.Context(), path.Join("/tmp/logs", dir))
		must(t, err)
		for _, entry := range entries {
			if name := path.Join(dir, entry.Name); entry.Dir {
				walk(name)
			} else if path.Base(dir) == app.String() {
				content, err := fs.ReadFile(t.Context(), entry.URL)
				must(t, err)
				writeFile(t, filepath.Join(to, name), string(content))
			}
		}
	}
	walk(hadoop.Submitter)
}
