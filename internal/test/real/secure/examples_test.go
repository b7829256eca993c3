//go:build hadoop

package secure

import (
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/rpc"
)

// run runs an example as the user, with nothing else in its environment.
func (u user) run(t *testing.T, example string, overrides settings, args ...string) (string, error) {
	cmd := exec.CommandContext(within(t), hadoop.Build(t, "examples/"+example), args...)
	env := u.env()
	maps.Copy(env, overrides)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// shell runs examples/shell, and checks who ran its tasks.
func (u user) shell(t *testing.T, owner string, env settings, flags ...string) {
	t.Helper()
	out, err := u.run(t, "shell", env, append(flags, "-n", "2", "--", "sh", "-c", "echo $USER ran $SHARD")...)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	appID := scenario.ApplicationIn(t, out).String()
	if app := u.cluster.App(t, appID); app.FinalStatus != "SUCCEEDED" || app.User != owner {
		t.Errorf("the RM says %+v", app)
	}
	var printed strings.Builder
	for _, text := range u.cluster.AppLogs(t, appID, "stdout") {
		printed.WriteString(text)
	}
	wantText(t, printed.String(), owner+" ran 0", owner+" ran 1")
}

// testShell runs at the cluster's own level of protection, as the master reads
// the site files of its node. Each of the three clusters has another.
func testShell(t *testing.T, u user) {
	parallel(t, "cache", func(t *testing.T) { u.shell(t, u.name, nil) })
	parallel(t, "keytab", func(t *testing.T) {
		u.shell(t, u.name, settings{"KRB5CCNAME": u.cache + ".absent"}, "-keytab", u.keytab)
		if names := u.cachedNames(t); !slices.Contains(names, "shell") || slices.Contains(names, filepath.Base(u.keytab)) {
			t.Errorf("the cache holds %q, want the program and no keytab", names)
		}
	})
}

// cachedNames returns the names of the files in the user's cache.
func (u user) cachedNames(t *testing.T) (names []string) {
	ctx, fs := within(t), openFS(t, u.dialer(t, nil, rpc.Options{}))
	copies, err := fs.List(ctx, ".yarnam/cache-v1-"+u.name+"/files")
	check(t, err)
	for _, dir := range copies {
		files, err := fs.List(ctx, dir.URL)
		check(t, err)
		for _, file := range files {
			names = append(names, file.Name)
		}
	}
	return names
}

// testTraining has tasks call their master, with no token for the ResourceManager.
func testTraining(t *testing.T, u user) {
	out, err := u.run(t, "training", nil, "-workers", "1")
	if err != nil {
		t.Error(err)
	}
	wantText(t, out, "by 2 members in generation 1")
}

func testDoctor(t *testing.T, u user) {
	out, err := u.run(t, "doctor", nil)
	if err != nil {
		t.Error(err)
	}
	wantText(t, out, "scheduler: "+u.cluster.Setting("yarn.resourcemanager.scheduler.address")+"\n",
		"identity: "+u.name+"@"+hadoop.Realm+" from ticket cache", "expires: 2", "ok: ResourceManager: nodes: 1", "ok: HDFS: ")

	for _, tc := range []struct {
		env  settings
		args []string
		want string
	}{
		{env: settings{"KRB5CCNAME": "KCM:"}, want: "KRB5CCNAME=FILE:"},
		{args: []string{"-keytab", u.cache}, want: "is not a keytab"},
	} {
		out, err := u.run(t, "doctor", tc.env, tc.args...)
		for _, service := range []string{"ResourceManager", "HDFS"} {
			if !regexp.MustCompile("FAILED: "+service+": .*"+tc.want).MatchString(out) || err == nil {
				t.Errorf("%v; no failure of the %s with %q in:\n%s", err, service, tc.want, out)
			}
		}
	}
}
