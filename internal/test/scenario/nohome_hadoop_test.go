//go:build hadoop

package scenario_test

import (
	"errors"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// homeless returns the dialer of a user who has no home, and no right to make one.
func homeless(t *testing.T, env *scenario.Env, name string, site map[string]string) *rpc.Dialer {
	t.Helper()
	d, err := rpc.NewDialer(rpc.Options{Config: env.Dialer(t).Config().With(site), Getenv: env.Hadoop.AsUser(name)})
	scenario.Must(t, err)
	return d
}

func (u siteUser) has(t *testing.T, name string) bool {
	t.Helper()
	_, err := u.files.Resource(scenario.Context(t), name)
	if !errors.Is(err, fs.ErrNotExist) {
		scenario.Must(t, err)
	}
	return err == nil
}

func (HadoopOnly) AJobRecoversWithoutAHome(t *testing.T, env *scenario.Env) {
	t.Parallel()
	const root = "/tmp/.yarnam-gus"
	ctx, gus := scenario.Context(t), newSiteUser(t, env, "gus", "")
	job := amcrash.Start(ctx, t, env.Hadoop, homeless(t, env, "gus", nil), rm.Spec{})
	gus.wantMode(t, root, 0o700)
	gus.wantMode(t, root+"/"+job.App.String(), 0o700)
	job.CrashAndFinish(ctx, t)

	app, err := gus.client.Submit(ctx, rm.Spec{Unmanaged: true})
	scenario.Must(t, err)
	attached, dir := rmClient(t, homeless(t, env, "gus", nil)).Attach(app.ID()), root+"/"+app.String()
	scenario.Must(t, attached.Kill(ctx))
	before := gus.has(t, dir)
	scenario.Must(t, errors.Join(attached.Cleanup(ctx), attached.Cleanup(ctx)))
	if !before || gus.has(t, dir) {
		t.Errorf("an attached handle has not found and removed %s", dir)
	}
}

func (HadoopOnly) AJobRecoversFromALogThatLiesApart(t *testing.T, env *scenario.Env) {
	t.Parallel()
	ctx, logs, dana := scenario.Context(t), env.ScratchURL(t), newSiteUser(t, env, hadoop.Submitter, "")
	job := amcrash.Start(ctx, t, env.Hadoop, env.Dialer(t), rm.Spec{ChangeLogDir: logs})
	log := logs + "/" + job.App.String() + "-changelog"
	dana.wantMode(t, log, 0o700)
	if dana.has(t, ".yarnam/"+job.App.String()+"/changelog") {
		t.Error("there is a log among the staged files too")
	}
	job.CrashAndFinish(ctx, t)
	scenario.Eventually(t, "the AM to remove its log", func() bool { return !dana.has(t, log) })
}

func (HadoopOnly) AnotherUsersDirectoryIsNotTrusted(t *testing.T, env *scenario.Env) {
	t.Parallel()
	ctx, shared, erik := scenario.Context(t), env.ScratchURL(t), newSiteUser(t, env, "erik", "")
	hdfs, err := erik.files.HDFS(ctx, "/")
	scenario.Must(t, err)
	defer hdfs.Close()
	_, scratch, _ := strings.Cut(shared, "/tmp/")
	path := "/tmp/" + scratch
	for dir, mode := range map[string]fs.FileMode{"/tmp/.yarnam-hal": 0o777, path: 0o1777, path + "/cache-v1-hal": 0o700} {
		scenario.Must(t, errors.Join(hdfs.MkdirAll(dir, 0o700), hdfs.Chmod(dir, mode)))
	}
	doctor := func(user string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, hadoop.Build(t, "examples/doctor"))
		cmd.Env = []string{"HADOOP_CONF_DIR=" + env.SiteDir(), "HADOOP_USER_NAME=" + user}
		return cmd
	}
	shellExpect(t, doctor("ivy"), 0, "ok: HDFS: applications are staged in hdfs://", "/tmp/.yarnam-ivy\n")
	shellExpect(t, doctor("hal"), 1, "FAILED: HDFS: ", "/user", "it belongs to erik, and not to hal", "chooses another directory")
	spec := rm.Spec{Unmanaged: true, Files: []rm.File{{Path: rmFile(t, "file", "text"), Cache: true}}}
	_, err = rmClient(t, homeless(t, env, "hal", nil)).Submit(ctx, spec)
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "it belongs to erik") {
		t.Errorf("got %v, want both causes", err)
	}

	for key, want := range map[string]string{
		"yarn.app.mapreduce.am.staging-dir": shared + "/.yarnam-hal/cache-v1-hal/",
		"yarnam.staging-dir":                shared + "/application_",
	} {
		d, err := rmSubmit(t, homeless(t, env, "hal", map[string]string{key: path}), spec).Dialer(ctx)
		scenario.Must(t, err)
		if files, err := amenv.DecodeFiles(d.Getenv); err != nil || !strings.HasPrefix(files["file"].URL, want) {
			t.Errorf("with %s the file is %v (%v), want it in %s", key, files, err, want)
		}
	}
}
