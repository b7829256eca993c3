package scenario_test

import (
	"errors"
	"net/url"
	"testing"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// Hadoop shortens a name even without Kerberos, so eve@corp.example has eve's home, applications and logs.
func (SharedOnce) NameWithARealm(t *testing.T, env *scenario.Env) {
	const eve = "eve@corp.example"
	ctx, d := scenario.Context(t), env.Dialer(t).WithCredentials(rpc.NewCredentials(eve))
	if env.Hadoop != nil {
		env.Hadoop.AddHome(t, "eve")
		files, err := dfs.New(d)
		scenario.Must(t, err)
		defer files.Close()
		home, err := files.Home(ctx)
		scenario.Must(t, err)
		if u, err := url.Parse(home); err != nil || u.Path != "/user/eve" {
			t.Errorf("the home is %s", home)
		}
	}
	cmd := shellClient(t, env, "--", "sh", "-c", "echo I am $USER")
	cmd.Env = append(cmd.Env, "HADOOP_USER_NAME="+eve)
	id := scenario.ApplicationIn(t, shellExpect(t, cmd, 0, "[shard-0] I am eve\n"))

	client, err := rm.New(d)
	scenario.Must(t, err)
	defer client.Close()
	if report, err := client.Attach(id).Report(ctx); err != nil || report.User != "eve" {
		t.Errorf("the application is %q's: %v", report.User, err)
	}

	// The ResourceManager keeps an unmanaged master's token from a caller who gives the full name.
	app, err := client.Submit(ctx, rm.Spec{Unmanaged: true, NoChangeLog: true})
	scenario.Must(t, err)
	_, err = app.Dialer(ctx)
	scenario.Must(t, errors.Join(err, app.Kill(ctx), app.Cleanup(ctx)))
}
