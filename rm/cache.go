package rm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/storage/stage"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

const (
	retentionKey     = "yarnam.cache.retention"
	defaultRetention = 7 * 24 * time.Hour
	unusedKey        = "yarnam.cache.max-unused-mb"
	defaultUnusedMB  = 10 << 10 // what a node's cache holds by default

	// tidyTimeout bounds what the removal of old files adds to a submission.
	tidyTimeout = 10 * time.Second
)

func cacheLimits(site *conf.Config) (stage.Limits, error) {
	age, ageErr := site.Duration(retentionKey, defaultRetention, time.Second)
	mb, mbErr := site.Int(unusedKey, defaultUnusedMB)
	if err := errors.Join(ageErr, mbErr); err != nil {
		return stage.Limits{}, err
	}
	if age < 0 || mb < 0 {
		return stage.Limits{}, fmt.Errorf("%s and %s must not be negative", retentionKey, unusedKey)
	}
	return stage.Limits{Age: age, Bytes: min(mb, math.MaxInt64>>20) << 20}, nil
}

// usesCache reports whether the application has anything to keep in the cache.
func (s Spec) usesCache() bool {
	return !s.NoCache && (!s.Unmanaged || slices.ContainsFunc(s.Files, s.caches))
}

// caches reports whether a copy of the file would go to the cache.
func (s Spec) caches(f File) bool {
	return !s.NoCache && f.visibility() != records.VisibleToApplication
}

// openCache returns the user's cache in a root, or nil if the application does without. One that cannot be
// trusted is no error, or else anyone who may write to the root could stop the user's jobs.
func (c *Client) openCache(ctx context.Context, spec Spec, root string) (*stage.Cache, error) {
	if !spec.usesCache() {
		return nil, nil
	}
	cache, err := stage.OpenCache(ctx, c.mounts(), root)
	if errors.Is(err, store.ErrUntrusted) {
		c.dialer.Logger().Warn("staging without the cache, as another user may have put files in it; have it removed", zap.Error(err))
		return nil, nil
	}
	return cache, err
}

// tidy removes old files from a cache, which may be nil, if that is due. A failure is only a warning.
func (c *Client) tidy(ctx context.Context, cache *stage.Cache, limits stage.Limits) {
	if cache == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	if err := cache.TidyIfDue(ctx, limits, c.hasEnded); err != nil && ctx.Err() == nil {
		c.dialer.Logger().Warn("could not remove old files from the cache", zap.Error(err))
	}
}

func isFull(err error) bool { return errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.ENOSPC) }

// makeRoom removes all that no application needs from the cache in a root, and reports whether there was any.
func (c *Client) makeRoom(ctx context.Context, spec Spec, root string) bool {
	cache, _ := c.openCache(ctx, spec, root) // the lack of room is the error to report
	if cache == nil {
		return false
	}
	removed, _ := cache.Tidy(ctx, stage.Limits{}, c.hasEnded)
	if removed > 0 {
		c.dialer.Logger().Warn("the file system or the user's quota is full, so the cache's unused files were removed", zap.Int("files", removed))
	}
	return removed > 0
}

// hasEnded is a [stage.Ended]. An application that the ResourceManager does not know may be on another
// cluster, or not submitted yet.
func (c *Client) hasEnded(ctx context.Context, name string) bool {
	id, err := records.ParseApplicationID(name)
	if err != nil {
		return false
	}
	report, err := c.Attach(id).fetch(ctx)
	return err == nil && stateFromPB(report.GetYarnApplicationState()).Ended()
}
