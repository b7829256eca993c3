package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/wire/memlimit"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

// openSubmission finds what the submitter has prepared, the log included.
func (m *Master) openSubmission(ctx context.Context, opts Options) (err error) {
	if m.submission, err = amrm.OpenSubmission(ctx, m.dialer); err != nil || opts.NoChangeLog {
		return err
	}
	m.logDir = cmp.Or(opts.ChangeLog, m.submission.ChangeLog)
	// rm.Submit always names a staging directory, so then the log is off by choice.
	if m.logDir == "" && m.submission.StagingDir == "" {
		return errors.New("this process was not launched by rm.Submit, and so has no change log: " +
			"submit it, or set Options.ChangeLog or Options.NoChangeLog")
	}
	return nil
}

// Self returns a command that runs the master's own binary with args, for a
// program that is its own worker; [RoleOf] is [RoleTask] there. An unmanaged
// master has no staged binary, and gets an error. For a binary that is built
// with cgo, the command sets MALLOC_ARENA_MAX, which bounds its virtual memory.
func (m *Master) Self(args ...string) (launch.Command, error) {
	if m.submission.Program.URL == "" {
		return launch.Command{}, errors.New("master: no program was staged for this application")
	}
	const name = script.SelfName
	self := launch.Exec("./"+name, args...).WithFile(name, m.submission.Program)
	if memlimit.UsesCgo() {
		self = self.WithEnv(memlimit.ArenaVariable, memlimit.Arenas)
	}
	return self, nil
}

// FS returns the master's file system client, which it closes itself.
func (m *Master) FS() *dfs.FS { return m.fs }

// StagingDir returns the URL of the application's private directory, in which
// to stage files for tasks with [Master.FS]. It is deleted when the application
// finishes. It is empty if rm.Submit did not submit the application.
//
// Files in its folder "state" go with the change log instead: they are kept as long, and
// are copied for rm.Spec.Resume. So a value should name one without the directory.
func (m *Master) StagingDir() string { return m.submission.StagingDir }

// LogURL returns the address of the node's page for a container's logs, or "" if its HTTPAddress is not known.
func (m *Master) LogURL(c records.Container) string {
	if c.HTTPAddress == "" {
		return ""
	}
	u := url.URL{Scheme: "http", Host: c.HTTPAddress}
	if strings.EqualFold(m.dialer.Config().Get("yarn.http.policy"), "HTTPS_ONLY") {
		u.Scheme = "https"
	}
	user := cmp.Or(m.dialer.Getenv("USER"), m.dialer.Credentials().User())
	u.Path = fmt.Sprintf("/node/containerlogs/%v/%s", c.ID, user)
	return u.String()
}
