//go:build bench

package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// patience bounds one run of an AM.
const patience = 20 * time.Minute

// A side is one of the contestants.
type side struct {
	java      bool
	heartbeat time.Duration // Java's, where it has one
	commit    string        // of the library, if that is not the checkout
	built     string        // our AM on that commit
}

var (
	ours      = side{}
	javaBare  = side{java: true}
	javaUsual = side{java: true, heartbeat: time.Second}
	javaTuned = side{java: true, heartbeat: 100 * time.Millisecond}
	allSides  = []side{ours, javaUsual, javaTuned}
)

func (s side) pace() string {
	if s.heartbeat == 0 {
		return ""
	}
	return s.heartbeat.String()
}

func (s side) String() string {
	if !s.java {
		return cmp.Or(s.commit, "yarnam")
	}
	return strings.TrimSpace("Java " + s.pace())
}

// program returns the side's AM. That of Java is a script, which stands in for the
// application's jar: Hadoop's jars are on the nodes already. The JVM has its defaults.
func (s side) program(t *testing.T) string {
	if s.built != "" {
		return s.built
	}
	if !s.java {
		return hadoop.Build(t, "internal/test/bench/am")
	}
	path := filepath.Join(t.TempDir(), "baseline")
	must(t, os.WriteFile(path, fmt.Appendf(nil,
		"#!/bin/sh\nexec '%s/bin/java' -Xmx2g '-Dlog4j.configuration=file:%s' -cp \"$HADOOP_CONF_DIR\":'%s:%s' Baseline \"$@\"\n",
		hadoop.JavaHome(t), testdata(t, "quiet.properties"), hadoop.Compile(t, "testdata/Baseline.java"), hadoop.ClassPath(t)), 0o700))
	return path
}

func testdata(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	must(t, err)
	return path
}

// A run is one AM's work, from its arguments to its figures.
type run struct {
	side    side
	program string
	args    []string
	out     string
	id      records.ApplicationID // once it is submitted
}

// newRun takes the arguments of the AM as pairs of a name and a value.
func newRun(t *testing.T, s side, mode string, pairs ...any) *run {
	r := &run{side: s, program: s.program(t), out: filepath.Join(t.TempDir(), "figures")}
	pairs = append(pairs, "mode", mode, "out", r.out)
	if s.java {
		pairs = append(pairs, "heartbeat", s.heartbeat)
	} else if *profiles != "" {
		must(t, os.MkdirAll(*profiles, 0o700))
		pairs = append(pairs, "profile", filepath.Join(*profiles, fmt.Sprint(s, "-", mode)))
	}
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		if d, ok := value.(time.Duration); ok {
			value = fmt.Sprint(d.Milliseconds(), "ms")
		}
		r.args = append(r.args, fmt.Sprintf("-%s=%v", pairs[i], value))
	}
	return r
}

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// submit has YARN start the AM, and returns a function that waits for its figures.
// To them it adds "finish_s": the time from the call to the ResourceManager's record of the end,
// and the marks of the timeline that the AM cannot know.
func (r *run) submit(t *testing.T, c *cluster, attempts int) (wait func() figures) {
	spec := rm.Spec{
		Program: r.program, Args: r.args, NoChangeLog: r.side.java, MaxAttempts: attempts,
		Resource: records.Resource{MemoryMB: masterMB, VCores: 1},
		Env:      map[string]string{"BASH_ENV": testdata(t, "stamp.sh")},
	}
	began := time.Now()
	app, err := c.client.Submit(within(t), spec)
	must(t, err)
	r.id = app.ID()
	return func() figures {
		outcome, err := app.Wait(within(t))
		must(t, err)
		must(t, outcome.Err())
		got := r.figures(t)
		eventually(t, "the time of the finish", func() bool {
			outcome, err = app.Report(t.Context())
			must(t, err)
			return !outcome.FinishTime.IsZero()
		})
		got["finish_s"] = Sample{outcome.FinishTime.Sub(began).Seconds()}
		got.merge(figures{
			"at_began": mark(began), "at_submitted": mark(outcome.SubmitTime),
			"at_launched": mark(outcome.LaunchTime), "at_finished": mark(outcome.FinishTime),
		})
		return got
	}
}

// unmanaged runs the AM as a child process, for a cluster that has no node to start it on.
func (r *run) unmanaged(t *testing.T, c *cluster) figures {
	app, err := c.client.Submit(within(t), rm.Spec{Unmanaged: true, NoChangeLog: r.side.java})
	must(t, err)
	d, err := app.Dialer(within(t))
	must(t, err)
	tokens := filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(tokens, tokenfile.Marshal(d.Credentials().Tokens()...), 0o600))
	got := r.alone(t, c, "HADOOP_TOKEN_FILE_LOCATION="+tokens,
		amenv.ChangeLog+"="+d.Getenv(amenv.ChangeLog), amenv.StagingDir+"="+d.Getenv(amenv.StagingDir))
	outcome, err := app.Wait(within(t))
	must(t, err)
	must(t, outcome.Err())
	return got
}

// alone runs the program as a child process.
func (r *run) alone(t *testing.T, c *cluster, env ...string) figures {
	cmd := exec.CommandContext(within(t), r.program, r.args...)
	cmd.Env = append([]string{"HADOOP_CONF_DIR=" + c.siteDir, "HADOOP_USER_NAME=" + hadoop.Submitter}, env...)
	hadoop.Output(t, cmd)
	return r.figures(t)
}

// figures waits for the last line, which an AM writes after it has unregistered.
func (r *run) figures(t *testing.T) figures {
	var text []byte
	eventually(t, "the figures of "+r.side.String(), func() bool {
		text, _ = os.ReadFile(r.out)
		return strings.Contains(string(text), "\nend 1")
	})
	got := figures{}
	for line := range strings.Lines(string(text)) {
		var name string
		var value float64
		_, err := fmt.Sscan(line, &name, &value)
		must(t, err)
		got[name] = Sample{value}
	}
	delete(got, "end")
	return got
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for ", what)
		}
	}
}
