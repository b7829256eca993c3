package rm

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/internal/storage/stage"
)

// newPlan resolves the places that a spec and the site name. It does no I/O.
func (c *Client) newPlan(spec Spec) (p *plan, err error) {
	p = &plan{Spec: spec}
	if p.roots, err = c.stagingRoots(spec.StagingDir); err != nil {
		return nil, err
	}
	if p.logRoot, err = c.changeLogRoot(spec); err != nil {
		return nil, err
	}
	p.StagingDir = p.roots[0].url
	p.limits, err = cacheLimits(c.dialer.Config())
	return p, err
}

// preflight finds what would make the application fail at once, before anything
// is uploaded. In the plan, the spec has its paths and principal filled in.
func (c *Client) preflight(ctx context.Context, spec Spec) (*plan, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	p, err := c.newPlan(spec)
	if err != nil {
		return nil, err
	}
	if p.resumed, err = c.findPredecessor(ctx, spec); err != nil {
		return nil, err
	}
	if !p.Unmanaged {
		if p.Program, err = c.checkProgram(p.Spec); err != nil {
			return nil, err
		}
		if p.Spec, err = c.fitMemory(ctx, p.Spec); err != nil {
			return nil, err
		}
		c.warnOfLocalStaging(p)
	}
	if p.Keytab != "" {
		if p.Keytab, err = filepath.Abs(p.Keytab); err != nil {
			return nil, err
		}
		if p.Principal, err = delegation.CheckKeytab(ctx, c.dialer, p.Keytab, p.Principal); err != nil {
			return nil, err
		}
	}
	if p.usesCache() {
		p.memo = stage.OpenMemo(ctx, c.mounts())
	}
	if p.parcels, err = c.inspectFiles(ctx, p); err != nil {
		return nil, err
	}
	own, err := c.ownParcels(p)
	p.parcels = append(p.parcels, own...)
	return p, err
}

// ownParcels returns the files that Submit adds. The keytab is never cached.
func (c *Client) ownParcels(p *plan) ([]parcel, error) {
	parcels, err := c.settingsParcels(p)
	if err != nil || p.Unmanaged {
		return parcels, err
	}
	program, err := p.memo.File(p.Program)
	if err != nil {
		return nil, err
	}
	if parcels = append(parcels, parcel{programLink, program, true}); p.Keytab == "" {
		return parcels, nil
	}
	keytab, err := stage.File(p.Keytab)
	return append(parcels, parcel{keytabLink, keytab, false}), err
}

func (c *Client) warnOfLocalStaging(p *plan) {
	for _, dir := range []string{p.StagingDir, p.logRoot} {
		if isLocalFile(dir) && !c.onLoopback() {
			c.dialer.Logger().Warn("staging to a local directory, which works only if every node mounts it; "+
				"set fs.defaultFS, or a staging directory on HDFS", zap.String("dir", dir))
		}
	}
}

// checkProgram returns the path of the AM's program.
func (c *Client) checkProgram(spec Spec) (path string, err error) {
	if path = spec.Program; path == "" {
		if path, err = os.Executable(); err != nil {
			return "", fmt.Errorf("cannot find the running program; set Program: %w", err)
		}
	}
	p, err := inspectProgram(path)
	switch {
	case err != nil:
		return "", err
	case p.goos == runtime.GOOS && c.onLoopback() && isLocalFile(spec.StagingDir):
		// The cluster is on this machine, whatever system that runs.
	case p.goos != "" && p.goos != "linux":
		return "", fmt.Errorf("%s %w: it is built for %s; %s", path, ErrNotRunnable, p.goos, buildRemedy)
	case p.dynamic && !c.onLoopback():
		c.dialer.Logger().Warn("the AM is dynamically linked, and will not start on a node with an older C library; "+
			"build it with CGO_ENABLED=0", zap.String("program", path))
	}
	return path, nil
}

// onLoopback reports whether the ResourceManagers' addresses name this machine.
func (c *Client) onLoopback() bool {
	return !slices.ContainsFunc(c.addresses, func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return !rendezvous.IsLoopback(host)
	})
}

func isLocalFile(url string) bool { return strings.HasPrefix(url, "file:") }
