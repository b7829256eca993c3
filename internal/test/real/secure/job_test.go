//go:build hadoop

package secure

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// A job is a running application of the program in ./job.
type job struct {
	*rm.Application

	user user
	dir  string
}

// submit starts a job, which gets the user's keytab if withKeytab is set. The
// client uses the keytab in any case, so that it outlasts its tickets.
func (u user) submit(t *testing.T, withKeytab bool) job {
	t.Helper()
	j := job{user: u, dir: t.TempDir()}
	spec := rm.Spec{Name: u.name, Program: hadoop.Build(t, jobPackage), Args: []string{j.dir}, MaxAttempts: 2}
	if withKeytab {
		spec.Keytab = u.keytab
	}
	var err error
	j.Application, err = openRM(t, u.dialer(t, nil, rpc.Options{Credentials: rpc.KeytabCredentials(u.keytab, "")})).Submit(within(t), spec)
	check(t, err)
	return j
}

func openRM(t *testing.T, d *rpc.Dialer) *rm.Client {
	t.Helper()
	client, err := rm.New(d)
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func (j job) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(j.dir, name)) // absent is empty
	return string(text)
}

// logs returns the standard error of all of the job's containers.
func (j job) logs(t *testing.T) string {
	var all strings.Builder
	for container, text := range j.user.cluster.AppLogs(t, j.ID().String(), "stderr") {
		all.WriteString(container + ":\n" + text)
	}
	return all.String()
}

// awaitMidway waits until the quick tasks have ended and the slow ones run.
func (j job) awaitMidway(t *testing.T) {
	t.Helper()
	j.await(t, func(app hadoop.App) bool {
		started := j.read("quick-1.ran") != "" && j.read("quick-2.ran") != "" && j.read("slow-1.ran") != "" && j.read("slow-2.ran") != ""
		return started && app.RunningContainers == 3
	})
}

func (j job) await(t *testing.T, done func(hadoop.App) bool) {
	t.Helper()
	for ctx := within(t); ; time.Sleep(100 * time.Millisecond) {
		app := j.user.cluster.App(t, j.ID().String())
		if done(app) {
			return
		}
		if ctx.Err() != nil || app.FinalStatus != "UNDEFINED" {
			t.Fatalf("the job does not get there: %+v\n%s", app, j.logs(t))
		}
	}
}

// masterContainer returns the container of the first attempt.
func (j job) masterContainer(t *testing.T) string {
	t.Helper()
	return j.user.cluster.Attempts(t, j.ID().String())[0].ContainerID
}

func (j job) killMaster(t *testing.T) {
	t.Helper()
	j.user.cluster.SignalContainer(t, j.masterContainer(t), syscall.SIGKILL)
}

// finish lets the job go on, and returns its last report.
func (j job) finish(t *testing.T) rm.Report {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(j.dir, "go-on"), nil, 0o600))
	report, err := j.Wait(within(t))
	if err != nil {
		t.Fatalf("%v\n%s", err, j.logs(t))
	}
	return report
}

// wantRecovery checks that a second attempt brings the job to a good end.
func (j job) wantRecovery(t *testing.T) {
	t.Helper()
	j.await(t, func(hadoop.App) bool { return j.read("adopted") != "" })
	if adopted := j.read("adopted"); adopted != "2" {
		t.Errorf("%s tasks were adopted, want the 2 slow ones", adopted)
	}
	if report := j.finish(t); report.FinalStatus != records.FinalSucceeded {
		t.Fatalf("%v: %s\n%s", report.FinalStatus, report.Diagnostics, j.logs(t))
	}
	if attempts := j.user.cluster.Attempts(t, j.ID().String()); len(attempts) != 2 {
		t.Errorf("attempts: %v", attempts)
	}
	for _, task := range []string{"quick-1", "quick-2", "slow-1", "slow-2", "late"} {
		if runs := strings.Fields(j.read(task + ".ran")); len(runs) != 1 {
			t.Errorf("%s ran in %v", task, runs)
		}
	}
	secrets := j.user.secrets(t)
	for line := range strings.FieldsSeq(j.read("secrets")) {
		password, err := hex.DecodeString(line)
		check(t, err)
		secrets = append(secrets, password)
	}
	wantText(t, j.logs(t), "DEBUG")
	wantNoSecrets(t, j.logs(t), secrets)
}

// wantPrivateFiles checks the staging directory, which holds the change log, and the cache, which holds the program.
func (j job) wantPrivateFiles(t *testing.T, stranger user) {
	t.Helper()
	staging, err := url.Parse(j.read("staging"))
	check(t, err)
	own, err := openFS(t, j.user.dialer(t, nil, rpc.Options{})).HDFS(within(t), staging.String())
	check(t, err)
	defer own.Close()
	strangers := openFS(t, stranger.dialer(t, nil, rpc.Options{}))
	var seen []string
	visit := func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if seen = append(seen, path); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if _, err := strangers.ReadFile(within(t), path); !info.IsDir() && !errors.Is(err, fs.ErrPermission) {
			t.Errorf("%s reads %s: %v", stranger.name, path, err)
		}
		return nil
	}
	check(t, own.Walk(staging.Path, visit))
	check(t, own.Walk(staging.JoinPath("..", "cache-v1-"+j.user.name).Path, visit))
	wantText(t, strings.Join(seen, "\n"), "/changelog/", "/job")
}
