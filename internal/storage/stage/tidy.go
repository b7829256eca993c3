package stage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/storage/store"
)

const (
	tidyInterval = time.Hour
	tidyCalls    = 8 // at a time
)

// Limits say how much a cache keeps of what no application needs. The zero value is nothing.
type Limits struct {
	Age   time.Duration // since an application last took a copy
	Bytes int64         // in all; the copies that were taken last stay
}

// An Ended function reports whether the application with a directory of that name is known to have ended.
type Ended func(ctx context.Context, app string) bool

// TidyIfDue is [Cache.Tidy], unless any process has begun that within the last hour.
func (c *Cache) TidyIfDue(ctx context.Context, limits Limits, ended Ended) error {
	stamps, err := c.list(ctx, tidiedDir)
	if err != nil || slices.ContainsFunc(stamps, isRecent) {
		return err
	}
	stamp := c.path(tidiedDir, strconv.FormatInt(time.Now().Unix(), 10))
	if err := store.Mark(ctx, c.store, stamp); err != nil {
		return err
	}
	err = each(stamps, func(old string) error { return c.store.RemoveAll(ctx, c.path(tidiedDir, old)) })
	if err == nil {
		_, err = c.Tidy(ctx, limits, ended)
	}
	if ctx.Err() != nil { // the next submission goes on with it
		store.Discard(ctx, c.store, stamp)
	}
	return err
}

func isRecent(stamp string) bool {
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() < tidyInterval
}

// Tidy removes the copies that no application needs and that are beyond limits, and returns how many. An
// application needs those that it has taken until its directory is gone, or ended says so. Tidy may be
// interrupted at any point.
func (c *Cache) Tidy(ctx context.Context, limits Limits, ended Ended) (removed int, err error) {
	// In this order, a retired copy that is not listed is gone, and a copy is listed only with its first use.
	var lists [3][]string
	for i, dir := range []string{retiredDir, filesDir, usesDir} {
		if lists[i], err = c.list(ctx, dir); err != nil {
			return 0, err
		}
	}
	retired, copies, uses := lists[0], lists[1], lists[2]
	records, err := c.survey(ctx, uses, ended)
	if err != nil {
		return 0, err
	}
	old := limits.choose(copies, retired, records)
	kept := setOf(copies)
	for _, name := range old {
		delete(kept, string(name))
	}
	// This comes first, as it makes room where names are rationed.
	if err := c.condense(ctx, records, kept); err != nil {
		return 0, err
	}
	if removed, err = c.remove(ctx, old); err != nil {
		return removed, err
	}
	present := setOf(copies)
	retired = slices.DeleteFunc(retired, func(name string) bool { return present[name] })
	return removed, each(retired, func(name string) error { return c.store.RemoveAll(ctx, c.path(retiredDir, name)) })
}

// A record is what the uses of one copy come to.
type record struct {
	needed bool
	last   int64
	past   []use // of applications that need it no more
}

// survey finds out which uses are past.
func (c *Cache) survey(ctx context.Context, names []string, ended Ended) (map[copyName]record, error) {
	over := map[string]bool{endedApp: true}
	var apps []string
	for _, name := range names {
		u, ok := parseUse(name)
		if _, seen := over[u.app]; ok && !seen {
			over[u.app], apps = false, append(apps, u.app)
		}
	}
	var mu sync.Mutex
	err := each(apps, func(app string) error {
		_, err := c.store.Stat(ctx, c.root.Join(app).Path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && ended(ctx, app) { // in doubt, it lives
			mu.Lock()
			defer mu.Unlock()
			over[app] = true
		}
		return ctx.Err()
	})
	records := map[copyName]record{}
	for _, name := range names {
		u, ok := parseUse(name)
		r := records[u.of]
		if r.last = max(r.last, u.time); ok && over[u.app] {
			r.past = append(r.past, u)
		} else {
			r.needed = true
		}
		records[u.of] = r
	}
	return records, err
}

// choose returns the copies to remove.
func (l Limits) choose(copies, retired []string, records map[copyName]record) (old []copyName) {
	isRetired, kept := setOf(retired), map[identity]bool{}
	latestFirst := func(a, b string) int { return cmp.Compare(records[copyName(b)].last, records[copyName(a)].last) }
	room := l.Bytes
	for _, name := range slices.SortedStableFunc(slices.Values(copies), latestFirst) {
		id, ours := copyName(name).identity()
		switch r := records[copyName(name)]; {
		case !ours, r.needed:
		case isRetired[name], kept[id], id.Size > room, time.Since(time.Unix(r.last, 0)) >= l.Age:
			old = append(old, copyName(name))
		default:
			kept[id], room = true, room-id.Size
		}
	}
	return old
}

// condense removes the past uses. For a copy that stays, one takes their place and tells their latest time.
func (c *Cache) condense(ctx context.Context, records map[copyName]record, kept map[string]bool) error {
	var summaries, obsolete []use
	for name, r := range records {
		if len(r.past) == 0 {
			continue
		}
		var summary use
		if kept[string(name)] {
			summary = slices.MaxFunc(r.past, func(a, b use) int { return cmp.Compare(a.time, b.time) })
			if summary.app = endedApp; !slices.Contains(r.past, summary) {
				summaries = append(summaries, summary)
			}
		}
		obsolete = append(obsolete, slices.DeleteFunc(r.past, func(u use) bool { return u == summary })...)
	}
	if err := each(summaries, func(u use) error { return store.Mark(ctx, c.store, c.path(usesDir, u.String())) }); err != nil {
		return err
	}
	return each(obsolete, func(u use) error { return c.store.RemoveAll(ctx, c.path(usesDir, u.String())) })
}

// remove retires copies, and removes those that nobody has taken meanwhile. The others stay retired.
func (c *Cache) remove(ctx context.Context, old []copyName) (removed int, err error) {
	if len(old) == 0 {
		return 0, nil
	}
	if err := each(old, func(name copyName) error { return store.Mark(ctx, c.store, c.path(retiredDir, string(name))) }); err != nil {
		return 0, err
	}
	uses, err := c.list(ctx, usesDir)
	if err != nil {
		return 0, err
	}
	taken := map[copyName]bool{}
	for _, name := range uses {
		if u, ok := parseUse(name); !ok || u.app != endedApp {
			taken[u.of] = true
		}
	}
	old = slices.DeleteFunc(old, func(name copyName) bool { return taken[name] })
	return len(old), each(old, func(name copyName) error {
		if err := c.store.RemoveAll(ctx, c.path(filesDir, string(name))); err != nil {
			return err
		}
		return c.store.RemoveAll(ctx, c.path(retiredDir, string(name)))
	})
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// each calls do for all items, a few at a time, and returns the first error.
func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(tidyCalls)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
