package rm

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/internal/storage/kept"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
)

// DefaultKeep is the [Spec.Keep] of app.Main. [Client.Clean] also applies it to an application that had
// none, and that nobody has cleaned up after.
const DefaultKeep = 7 * 24 * time.Hour

// longestSubmission is the time after which a client that has not submitted its application counts as gone.
const longestSubmission = 24 * time.Hour

// newRecord returns the record of an application that this process is about to submit.
func (c *Client) newRecord(keep time.Duration) kept.Record {
	return kept.Record{For: keep, Cluster: c.clusterName(), Submitted: time.Now(), Host: processSpace(), PID: os.Getpid()}
}

// processSpace names the set of processes whose ids mean the same as here. It is empty where that cannot be told.
func processSpace() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
}

// clusterName tells this cluster from others that share its file system.
func (c *Client) clusterName() string {
	names := slices.Sorted(slices.Values(c.addresses))
	if slices.ContainsFunc(names, func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return rendezvous.IsLoopback(host) || net.ParseIP(host).IsUnspecified()
	}) {
		host, _ := os.Hostname()
		names = append(names, host)
	}
	return strings.Join(names, " ")
}

// isAbandoned reports whether an application that the ResourceManager does not know will never run: it was for
// this cluster, and its client is gone.
func (c *Client) isAbandoned(r kept.Record) bool {
	if r.Cluster != c.clusterName() {
		return false
	}
	if r.Host != "" && r.Host == processSpace() && r.PID > 0 {
		if client, err := os.FindProcess(r.PID); err == nil {
			defer func() { _ = client.Release() }()
			if errors.Is(client.Signal(syscall.Signal(0)), os.ErrProcessDone) {
				return true
			}
		}
	}
	return time.Since(r.Submitted) > longestSubmission
}

// logIn returns the URL of the change log of the application in dir.
func (a *Application) logIn(ctx context.Context, dir string) (string, error) {
	apart, err := a.client.findLog(ctx, dir, a.id.String())
	return cmp.Or(apart, below(dir, kept.Log)), err
}

// trim leaves only what is kept in the directory of an application that ended at the given time.
func (a *Application) trim(ctx context.Context, dir string, r kept.Record, end time.Time, succeeded bool) error {
	files := a.client.fs
	if err := kept.Trim(ctx, files, dir); err != nil {
		return err
	}
	if succeeded {
		if err := a.removeSavedLog(ctx, dir); err != nil {
			return err
		}
	}
	r.Until = end.Add(r.For)
	return r.Write(ctx, files, dir)
}

// removeSavedLog removes the change log, if the AM has saved its history apart.
func (a *Application) removeSavedLog(ctx context.Context, dir string) error {
	if _, err := a.client.fs.Stat(ctx, below(dir, kept.History)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	log, err := a.logIn(ctx, dir)
	if err != nil {
		return err
	}
	return errors.Join(a.client.fs.RemoveAll(ctx, log), a.client.fs.RemoveAll(ctx, below(dir, kept.State)))
}

// settle removes the files of an application that has ended, but for those that it keeps.
func (a *Application) settle(ctx context.Context, report Report) error {
	dir, err := a.directory(ctx)
	if err != nil {
		return err
	}
	switch r, keeps, err := kept.Read(ctx, a.client.fs, dir); {
	case err != nil:
		return err
	case keeps:
		return a.trim(ctx, dir, r, report.end(), report.Err() == nil)
	}
	return a.removeFiles(ctx)
}

// end returns when an application that has ended did so, or else the present.
func (r Report) end() time.Time { return cmp.Or(r.FinishTime, time.Now()) }
