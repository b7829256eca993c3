package rm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/kept"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const (
	maxCleanings = 8 // at a time
	// cleanTimeout bounds what cleaning adds to a submission.
	cleanTimeout = 2 * time.Second
)

// Cleaned is what [Client.Clean] has done to one application's directory.
type Cleaned struct {
	ID records.ApplicationID
	// KeptUntil is zero if the directory is gone. Otherwise it holds only what [Spec.Keep] keeps, until then.
	KeptUntil time.Time
}

// Clean removes what has expired from a staging directory, and what killed clients and applications have left
// there. An empty stagingDir is the default of [Spec.StagingDir]. After an error it goes on with the rest.
//
// It touches only the directories of applications that have ended, and of those that the ResourceManager does not
// know if they were submitted to it with a [Spec.Keep] and their client is gone. On another machine that is
// assumed after a day. Secrets and staged files go at once, and the rest after the application's Keep.
func (c *Client) Clean(ctx context.Context, stagingDir string) ([]Cleaned, error) {
	roots, err := c.stagingRoots(stagingDir)
	var all []Cleaned
	for _, r := range roots {
		cleaned, rootErr := c.cleanRoot(ctx, r)
		all, err = append(all, cleaned...), errors.Join(err, rootErr)
	}
	if err != nil {
		err = fmt.Errorf("rm: clean: %w", err)
	}
	slices.SortFunc(all, func(a, b Cleaned) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	return all, err
}

// cleanBeside is Clean for a submission, to which a failure is only a warning.
func (c *Client) cleanBeside(ctx context.Context, dir string) {
	ctx, cancel := context.WithTimeout(ctx, cleanTimeout)
	defer cancel()
	if _, err := c.cleanRoot(ctx, root{url: dir}); err != nil && ctx.Err() == nil {
		c.dialer.Logger().Warn("could not remove the files of ended applications", zap.Error(err))
	}
}

func (c *Client) cleanRoot(ctx context.Context, r root) (all []Cleaned, failure error) {
	entries, err := c.listRoot(ctx, r)
	// In a random order, cleanings that are cut short come to every directory in the end.
	rand.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(maxCleanings)
	for _, entry := range entries {
		id, notID := records.ParseApplicationID(entry.Name)
		if notID != nil || !entry.Dir || ctx.Err() != nil {
			continue
		}
		group.Go(func() error {
			app := c.Attach(id)
			app.place.dir = entry.URL
			cleaned, err := app.clean(ctx)
			if err != nil && c.isGone(ctx, entry.URL) { // its own client, or another cleaning, has removed it meanwhile
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			switch {
			case errors.Is(err, fs.ErrPermission): // it is another user's
			case err != nil:
				return fmt.Errorf("%s: %w", id, err)
			case cleaned != nil:
				all = append(all, *cleaned)
			}
			return nil
		})
	}
	err = errors.Join(err, group.Wait(), context.Cause(ctx))
	return all, err
}

func (c *Client) isGone(ctx context.Context, dir string) bool {
	_, err := c.fs.Stat(ctx, dir)
	return errors.Is(err, fs.ErrNotExist)
}

// listRoot returns nothing for a root that the user does not have.
func (c *Client) listRoot(ctx context.Context, r root) (entries []dfs.Info, _ error) {
	s, at, err := c.mounts().Open(r.url)
	if err == nil && r.standIn {
		_, err = c.mounts().CheckPrivate(ctx, s, at)
	}
	if err == nil {
		entries, err = c.fs.List(ctx, r.url)
	}
	if err != nil && isUnusable(err) {
		return nil, nil
	}
	return entries, err
}

// clean returns nil if there was nothing to do.
func (a *Application) clean(ctx context.Context) (*Cleaned, error) {
	dir, removed := a.place.dir, &Cleaned{ID: a.id}
	r, found, err := kept.Read(ctx, a.client.fs, dir)
	switch {
	case err != nil, r.Until.After(time.Now()):
		return nil, err
	case !r.Until.IsZero():
		return removed, a.removeFiles(ctx)
	case !found:
		r.For = DefaultKeep
	}

	abandoned := a.client.isAbandoned(r) // first, as a client may submit and exit while the ResourceManager is asked
	report, err := a.Report(ctx)
	switch unknown := errors.Is(err, rpc.ErrApplicationNotFound); {
	case unknown && abandoned:
		if a.didNothing(ctx) {
			return removed, a.removeFiles(ctx)
		}
	case unknown:
		return nil, nil //nolint:nilnil // as documented
	case err != nil || !report.State.Ended():
		return nil, err
	}
	until := report.end().Add(r.For)
	if !until.After(time.Now()) {
		return removed, a.removeFiles(ctx)
	}
	return &Cleaned{a.id, until}, a.trim(ctx, dir, r, report.end(), report.Err() == nil)
}

// didNothing reports whether it is certain that the application has had no task.
func (a *Application) didNothing(ctx context.Context) bool {
	h, err := a.History(ctx)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(h.Tasks) == 0
}
