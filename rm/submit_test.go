package rm_test

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newClient(t *testing.T, d *rpc.Dialer) *rm.Client {
	t.Helper()
	client, err := rm.New(d)
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left in the staging directory: %v, %v", left, err)
	}
}

var errUnplugged = errors.New("unplugged")

// unplugged returns a client of a remote cluster that it cannot dial.
func unplugged(t *testing.T, site map[string]string, logger *zap.Logger) *rm.Client {
	t.Helper()
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(map[string]string{"yarn.resourcemanager.hostname": "rm.invalid"}).With(site),
		Logger: logger, Credentials: rpc.NewCredentials("ann"),
		Getenv: func(string) string { return "" },
		Dial:   func(context.Context, string, string) (net.Conn, error) { return nil, errUnplugged },
	})
	must(t, err)
	return newClient(t, d)
}

func TestSubmitRefusesBeforeDialling(t *testing.T) {
	script := writeFile(t, "#!/bin/sh\n")
	client := unplugged(t, map[string]string{
		"yarn.resourcemanager.connect.max-wait.ms": "0", "yarn.scheduler.minimum-allocation-mb": "128",
		"yarn.nodemanager.resource.memory.enforced": "false",
	}, nil)
	tooMuch := map[string]string{}
	for i := range 18 {
		tooMuch["V"+strings.Repeat("x", i)] = strings.Repeat("x", 120<<10)
	}
	for want, spec := range map[string]rm.Spec{
		"Linux leaves them":                      {Env: tooMuch},
		"leave Program, Args and Resource unset": {Unmanaged: true, Args: []string{"x"}},
		"negative amount":                        {Resource: records.Resource{Custom: map[string]int64{records.GPU: -1}}},
		"MaxAttempts is -1":                      {MaxAttempts: -1},
		"Priority is -1":                         {Priority: -1},
		"Lifetime is -1s":                        {Lifetime: -time.Second},
		"needs a Keytab":                         {Principal: "alice"},
		"NUL byte":                               {Args: []string{"a\x00b"}},
		"overwrites the variable HOME":           {Env: map[string]string{"HOME": "/"}},
		"Submit's own":                           {Env: map[string]string{amenv.ChangeLog: "/"}},
		"stage it as a file":                     {Env: map[string]string{"BIG": strings.Repeat("x", 200<<10)}},
		"exactly one of Path and URL":            {Files: []rm.File{{Name: "a"}}},
		`"file" is taken`:                        {Files: []rm.File{{Path: script}, {URL: "/other/file"}}},
		`"appmaster" is taken`:                   {Files: []rm.File{{Name: "appmaster", Path: script}}},
		"below the working directory":            {Files: []rm.File{{Name: "../up", Path: script}}},
		"inside the file":                        {Files: []rm.File{{Name: "a/b/c", Path: script}, {Name: "a", Path: script}}},
		"in Files: stat absent":                  {Files: []rm.File{{Path: "absent"}}},
		"neither a file nor a directory":         {Files: []rm.File{{Path: os.DevNull}}},
		"program: stat absent":                   {Program: "absent"},
		"not a regular file":                     {Program: t.TempDir()},
		"give the AM at least":                   {Resource: records.Resource{MemoryMB: 512}},
		"s3a":                                    {Program: script, StagingDir: "s3a://bucket/dir"},
	} {
		if _, err := client.Submit(t.Context(), spec); err == nil || errors.Is(err, errUnplugged) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestSubmitRefusesABinaryForAnotherSystem(t *testing.T) {
	binary := writeFile(t, "\xcf\xfa\xed\xfe\x0c\x00\x00\x01") // how one for macOS on Arm begins
	_, err := unplugged(t, nil, nil).Submit(t.Context(), rm.Spec{Program: binary})
	if !errors.Is(err, rm.ErrNotRunnable) || !strings.Contains(err.Error(), "built for darwin; build it with GOOS=linux GOARCH=amd64") {
		t.Errorf("got %v, want ErrNotRunnable with the remedy", err)
	}
}

func TestAnRMThatNeverAnsweredIsGivenUpEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		began := time.Now()
		_, err := unplugged(t, nil, zap.New(core)).Submit(t.Context(), rm.Spec{Program: writeFile(t, "#!/bin/sh\n")})
		if !errors.Is(err, rpc.ErrUnavailable) || !strings.Contains(err.Error(), "rm.invalid:8032") || time.Since(began) > time.Minute {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		if logs.FilterMessageSnippet("staging to a local directory").Len() != 1 {
			t.Errorf("no warning of local staging for a remote cluster: %v", logs.All())
		}
	})
}

// onVirtualTime runs a test against an embedded cluster. spec is of an unmanaged
// application with a staging directory of its own.
func onVirtualTime(t *testing.T, test func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cluster := yarntest.New(t, yarntest.Options{InMemory: true, HA: true, Run: yarntest.Idle})
		dir := t.TempDir()
		test(t, cluster, newClient(t, cluster.Dialer()), rm.Spec{Unmanaged: true, StagingDir: "file://" + dir}, dir)
	})
}

// counter counts the calls of a method, and has fault answer them.
func counter(cluster *yarntest.Cluster, method string, after bool, fault func(n int32) error) *atomic.Int32 {
	var calls atomic.Int32
	cluster.Intercept(func(_ context.Context, call yarntest.Call) error {
		if call.Method != method || call.After != after {
			return nil
		}
		return fault(calls.Add(1))
	})
	return &calls
}

func noFault(int32) error { return nil }

func firstCall(fault func() error) func(int32) error {
	return func(n int32) error {
		if n > 1 {
			return nil
		}
		return fault()
	}
}

func TestSubmitOutlastsAFailoverThatLosesItsReply(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, _ string) {
		sends := counter(cluster, "submitApplication", true, firstCall(func() error {
			return errors.Join(cluster.FailOver(), yarntest.ErrDrop)
		}))
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		if all := cluster.Applications(); sends.Load() != 2 || len(all) != 1 || all[0].ID != app.ID() {
			t.Errorf("%d sends made %+v, want 2 and one application", sends.Load(), all)
		}
	})
}

func TestSubmitSendsAgainWhatTheRMForgot(t *testing.T) {
	forgotten := &rpc.RemoteError{Class: "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException"}
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, _ string) {
		sends := counter(cluster, "submitApplication", false, noFault)
		counter(cluster, "getApplicationReport", false, firstCall(func() error { return forgotten }))
		if _, err := client.Submit(t.Context(), spec); err != nil || sends.Load() != 2 {
			t.Errorf("got %v after %d sends, want success after 2", err, sends.Load())
		}
		counter(cluster, "getApplicationReport", false, func(int32) error { return forgotten })
		if _, err := client.Submit(t.Context(), spec); !errors.Is(err, rpc.ErrApplicationNotFound) {
			t.Errorf("an RM that always forgets gives %v", err)
		}
	})
}

func TestACancelledSubmitLeavesNothing(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		ctx, cancel := context.WithCancel(t.Context())
		counter(cluster, "submitApplication", true, func(int32) error {
			cancel()
			return yarntest.ErrDrop
		})
		if _, err := client.Submit(ctx, spec); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
		if all := cluster.Applications(); len(all) != 1 || all[0].Status != records.FinalKilled {
			t.Errorf("the cluster has %+v, want one killed application", all)
		}
		wantEmpty(t, dir)
	})
}

func TestASubmitOfUnknownOutcomeKeepsItsFiles(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		counter(cluster, "submitApplication", true, firstCall(func() error {
			cluster.StopRM()
			return yarntest.ErrDrop
		}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := client.Submit(ctx, spec)
		left, _ := os.ReadDir(dir)
		if err == nil || len(left) != 1 || !strings.Contains(err.Error(), left[0].Name()+" may be running") {
			t.Errorf("got %v with %v staged, want the files kept and the application named", err, left)
		}
	})
}

func TestFilesAreNamedAsOnDisk(t *testing.T) {
	source := filepath.Join(t.TempDir(), "project")
	must(t, os.Mkdir(source, 0o700))
	must(t, os.WriteFile(filepath.Join(source, "a b"), nil, 0o600))
	t.Chdir(source)
	onVirtualTime(t, func(t *testing.T, _ *yarntest.Cluster, client *rm.Client, spec rm.Spec, _ string) {
		spec.Files = []rm.File{{Path: "."}, {URL: "file://" + source + "/a%20b"}}
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		d, err := app.Dialer(t.Context())
		must(t, err)
		files, err := amenv.DecodeFiles(d.Getenv)
		must(t, err)
		if names := slices.Sorted(maps.Keys(files)); !slices.Equal(names, []string{"a b", "project"}) {
			t.Errorf("the files are named %q", names)
		}
	})
}

func TestAFailedUploadLeavesNothing(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		spec.Files = []rm.File{{Path: writeFile(t, "fine")}, {URL: "file://" + dir + "/absent"}}
		if _, err := client.Submit(t.Context(), spec); !errors.Is(err, os.ErrNotExist) || len(cluster.Applications()) != 0 {
			t.Errorf("got %v and %+v, want ErrNotExist and no application", err, cluster.Applications())
		}
		wantEmpty(t, dir)
	})
}

func TestOnlyArchivesAreUnpacked(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, _ *yarntest.Cluster, client *rm.Client, spec rm.Spec, dir string) {
		plain := writeFile(t, "no archive")
		for _, file := range []rm.File{{Path: plain, Unpack: true}, {URL: "file://" + plain, Unpack: true}} {
			spec.Files = []rm.File{file}
			if _, err := client.Submit(t.Context(), spec); err == nil || !strings.Contains(err.Error(), ".tar.gz") {
				t.Errorf("%+v gave %v, want the endings that YARN unpacks", file, err)
			}
			wantEmpty(t, dir)
		}
	})
}

func TestWaitBacksOffAndOutlastsAnOutage(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, _ string) {
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		polls := counter(cluster, "getApplicationReport", false, noFault)
		ended := make(chan error)
		go func() {
			report, err := app.Wait(t.Context())
			ended <- errors.Join(err, report.Err())
		}()

		time.Sleep(time.Second)
		early := polls.Load()
		time.Sleep(time.Minute)
		polls.Store(0)
		time.Sleep(time.Minute)
		if late := polls.Load(); early < 20 || late > 61 {
			t.Errorf("%d polls in the first second and %d in a later minute", early, late)
		}

		cluster.StopRM()
		time.Sleep(10 * time.Minute)
		cluster.StartRM()
		must(t, app.Kill(t.Context()))
		if err := <-ended; !errors.Is(err, rm.ErrFailed) || !strings.Contains(err.Error(), "KILLED") {
			t.Errorf("Wait gave %v, want the kill", err)
		}

		must(t, client.Close())
		if _, err := app.Wait(t.Context()); !errors.Is(err, rpc.ErrClosed) {
			t.Errorf("after Close, Wait gives %v", err)
		}
	})
}

// The client pauses between spells of retries. A deadline may fall into either.
func TestADeadlineDuringAnOutageIsNamed(t *testing.T) {
	onVirtualTime(t, func(t *testing.T, cluster *yarntest.Cluster, client *rm.Client, spec rm.Spec, _ string) {
		app, err := client.Submit(t.Context(), spec)
		must(t, err)
		cluster.StopRM()
		for timeout := 25 * time.Second; timeout < 35*time.Second; timeout += 300 * time.Millisecond {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			if _, err := app.Report(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("after %v got %v, want DeadlineExceeded", timeout, err)
			}
			cancel()
		}
	})
}

func TestReportErrGivesRemedies(t *testing.T) {
	for diagnostics, want := range map[string]string{
		"/bin/bash: line 1: ./appmaster: cannot execute binary file: Exec format error": "GOARCH",
		"./appmaster: /lib64/libc.so.6: version `GLIBC_2.34' not found":                 "CGO_ENABLED=0",
		"with  exitCode: -103\nDiagnostics: 1024B beyond the 'VIRTUAL' memory limit":    "more memory",
		"File file:/home/a/.yarnam/am does not exist":                                   "fs.defaultFS",
	} {
		err := rm.Report{State: rm.Failed, FinalStatus: records.FinalFailed, Diagnostics: diagnostics}.Err()
		if !errors.Is(err, rm.ErrFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a remedy with %s", err, want)
		}
	}
}
