package master

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/amenv"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A submission is what the submitter has prepared for the master.
type submission struct {
	logDir     string // empty without a log
	stagingDir string
	program    records.LocalResource
	files      map[string]records.LocalResource // for every task
}

func readSubmission(d *rpc.Dialer, opts Options) (s submission, err error) {
	s.stagingDir = d.Getenv(amenv.StagingDir)
	if !opts.NoChangeLog {
		s.logDir = cmp.Or(opts.ChangeLog, d.Getenv(amenv.ChangeLog))
	}
	// rm.Submit always names a staging directory, so then the log is off by choice.
	if s.logDir == "" && !opts.NoChangeLog && s.stagingDir == "" {
		return s, errors.New("this process was not launched by rm.Submit, and so has no change log: " +
			"submit it, or set Options.ChangeLog or Options.NoChangeLog")
	}
	if s.program, err = amenv.DecodeProgram(d.Getenv); err != nil {
		return s, err
	}
	s.files, err = amenv.DecodeFiles(d.Getenv)
	return s, err
}

// Program returns the master's own binary as it was staged, for tasks that run
// it too; see launch.Command.WithFile. An unmanaged master has none.
func (m *Master) Program() (records.LocalResource, error) {
	if m.program.URL == "" {
		return records.LocalResource{}, errors.New("master: no program was staged for this application")
	}
	return m.program, nil
}

// FS returns the master's file system client, which it closes itself.
func (m *Master) FS() *dfs.FS { return m.fs }

// StagingDir returns the URL of the application's private directory, in which
// to stage files for tasks with [Master.FS]. It is deleted when the application
// finishes. It is empty if rm.Submit did not submit the application.
func (m *Master) StagingDir() string { return m.stagingDir }

// logURL returns the address of the node's page for a container's logs.
func (m *Master) logURL(c records.Container) string {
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
