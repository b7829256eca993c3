package rm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/records"
)

// CheckStaging tries the file system as [Client.Submit] would, and submits nothing. It makes a private
// directory, fetches the delegation tokens, creates a change log, writes a file and reads it back, and removes
// what it has written. It returns the URL of the directory in which an application would get its own.
//
// Of spec it looks at StagingDir, ChangeLogDir, NoChangeLog, NoCache and FileSystems. What Submit would warn
// of goes to the dialer's log.
func (c *Client) CheckStaging(ctx context.Context, spec Spec) (string, error) {
	root, err := c.checkStaging(ctx, spec)
	if err != nil {
		return "", fmt.Errorf("rm: check staging: %w", err)
	}
	return root, nil
}

func (c *Client) checkStaging(ctx context.Context, spec Spec) (string, error) {
	p, err := c.newPlan(Spec{
		StagingDir: spec.StagingDir, ChangeLogDir: spec.ChangeLogDir, NoChangeLog: spec.NoChangeLog, NoCache: spec.NoCache, FileSystems: spec.FileSystems,
	})
	if err != nil {
		return "", err
	}
	c.warnOfLocalStaging(p)
	if p.parcels, err = c.settingsParcels(p); err != nil {
		return "", err
	}
	s, err := c.stage(ctx, p, func() (none records.ApplicationID, name string, _ error) { return none, "check-" + rand.Text(), nil })
	if err != nil {
		return "", err
	}
	_, err = rendezvous.ReadSecret(ctx, c.fs, s.place.dir)
	return s.place.root, errors.Join(err, c.discard(ctx, s.place))
}
