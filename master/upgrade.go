package master

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/internal/wire/upgrade"
	"github.com/yarnam/yarnam/master/internal/reexec"
	"github.com/yarnam/yarnam/records"
)

// launchWait is how long an upgrade waits for the launches that are under way.
const launchWait = 30 * time.Second

var errUpgradeNeedsLog = errors.New("a master without a change log would stop all tasks in an upgrade")

// upgrades is a master's part in replacing its program. Package upgrade has the protocol.
type upgrades struct {
	dir      reexec.Dir       // empty unless the process is the master's own
	handover *reexec.Handover // from the master that had this process before, if one did
	turn     chan struct{}    // full while a request is carried out
}

// ownsProcess reports whether this process is the one that a node has started for the master. That of an
// unmanaged master is not, nor is that of a test which plays the master's container.
func (m *Master) ownsProcess() bool {
	return RoleOf(nil) == RoleMaster && os.Getenv(EnvContainer) == m.dialer.Getenv(EnvContainer)
}

// standTrial ends the process if it only runs to show that it could take over. It changes nothing.
func (m *Master) standTrial(ctx context.Context, opts Options) {
	if os.Getenv(reexec.TrialVariable) == "" || !m.ownsProcess() {
		return
	}
	files, err := dfs.New(m.dialer)
	switch dir := cmp.Or(opts.ChangeLog, m.dialer.Getenv(amenv.ChangeLog)); {
	case dir == "" || opts.NoChangeLog:
		err = errUpgradeNeedsLog
	case err == nil:
		_, err = changelog.ReadHistory(ctx, files, dir)
	}
	reexec.Pass(err)
}

// followUpgrades takes up the handover of an upgrade. In a later attempt, which YARN starts with the submitted
// program, it replaces the process by the program of the last upgrade.
func (m *Master) followUpgrades(ctx context.Context) (err error) {
	u := &m.upgrades
	if u.turn = make(chan struct{}, 1); !m.ownsProcess() {
		return nil
	}
	u.dir = reexec.In(os.Getenv("PWD"))
	if u.handover, err = u.dir.TakeHandover(m.submission.Program); err != nil || u.handover != nil {
		return err
	}
	if self, _ := records.ParseContainerID(os.Getenv(EnvContainer)); self.Attempt.Number == 1 {
		return nil
	}
	program, err := rendezvous.ReadProgram(ctx, m.fs, m.submission.StagingDir)
	if err != nil || program.URL == "" || program.URL == m.submission.Program.URL {
		return err
	}
	if err = u.dir.Fetch(ctx, m.fs, program); err == nil {
		err = u.dir.Become(program)
	}
	return fmt.Errorf("run the program of the last upgrade: %w", err)
}

// schedulerHandover returns the value for amrm.Options.Handover.
func (u *upgrades) schedulerHandover() records.Secret {
	if u.handover == nil {
		return nil
	}
	return u.handover.Scheduler
}

// requests returns the ids of those that this process has taken up.
func (u *upgrades) requests() []string {
	if u.handover == nil {
		return nil
	}
	return append(slices.Clip(u.handover.Earlier), u.handover.Request.ID)
}

// completeUpgrade makes later attempts run this program too, and lets the client that waits ask how it went.
func (m *Master) completeUpgrade(ctx context.Context) error {
	h := m.upgrades.handover
	switch {
	case h == nil:
		return nil
	case h.Refusal != "":
		m.log.Warn("the program of an upgrade was turned away", zap.String("reason", h.Refusal))
	default:
		if err := rendezvous.WriteProgram(ctx, m.fs, m.submission.StagingDir, m.submission.Program); err != nil {
			return fmt.Errorf("note the upgrade: %w", err)
		}
		m.log.Info("upgraded", zap.String("program", m.submission.Program.URL))
	}
	_, err := m.Server(ctx)
	return err
}

func (m *Master) serveUpgrade(w http.ResponseWriter, r *http.Request) {
	const longestRequest = 64 << 10
	var request upgrade.Request
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, longestRequest)).Decode(&request)
	if err == nil {
		err = m.upgrade(r.Context(), request)
	}
	switch {
	case err == nil:
	case m.Err() != nil:
		http.Error(w, m.Err().Error(), http.StatusServiceUnavailable)
	default:
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

// upgrade returns nil if the program runs already, or why it will not. Otherwise it does not return.
func (m *Master) upgrade(ctx context.Context, request upgrade.Request) error {
	u := &m.upgrades
	switch url := request.Program.URL; {
	case u.handover != nil && u.handover.Request.ID == request.ID && u.handover.Refusal != "":
		return errors.New("the new program was turned away, and the old one goes on: " + u.handover.Refusal)
	case url == m.submission.Program.URL:
		return nil
	case slices.Contains(u.requests(), request.ID):
		return errors.New("another upgrade has followed this one")
	case m.changes == nil:
		return errUpgradeNeedsLog
	case u.dir == "":
		return errors.New("this master does not have a process of its own in a container")
	case request.Attempt != m.attempt.Number:
		return fmt.Errorf("attempt %d ended before it had been upgraded, and attempt %d runs the old program", request.Attempt, m.attempt.Number)
	case !strings.HasPrefix(url, m.submission.StagingDir+"/") || strings.Contains(url, "/../"):
		return fmt.Errorf("%s is not in the application's directory", url)
	}
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := u.dir.Fetch(ctx, m.fs, request.Program); err != nil {
		return fmt.Errorf("fetch the new program: %w", err)
	}
	err := m.handOver(request)
	m.giveUp(fmt.Errorf("upgrade: %w", err)) // it no longer heartbeats
	return err
}

// handOver replaces the process, and returns only if that fails. For the caller's code it is like a crash.
func (m *Master) handOver(request upgrade.Request) error {
	scheduler, err := m.am.HandOver()
	for deadline := time.Now().Add(launchWait); err == nil; retry.Sleep(m.ctx, 20*time.Millisecond) {
		// On the driver no launch can begin, and no Finish be under way.
		err = m.do(func(d *driver) error {
			if d.core.Launching() && time.Now().Before(deadline) {
				return nil
			}
			h := reexec.Handover{Request: request, Earlier: m.upgrades.requests(), Scheduler: scheduler}
			return m.upgrades.dir.Try(h, m.dialer.Credentials().Tokens())
		})
	}
	return err
}
