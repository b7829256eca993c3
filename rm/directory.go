package rm

import (
	"context"
	"errors"
	"io/fs"
	"os/user"
	"path"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// below appends to a URL a name that needs no escaping.
func below(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// makeDirectory creates an application's private directory, and what is missing
// of the staging root above it. After an error there is no file to remove.
func (c *Client) makeDirectory(ctx context.Context, dir string) error {
	s, at, err := c.mounts().Open(dir)
	if err != nil {
		return err
	}
	if !at.IsObject() {
		return c.makePrivate(ctx, dir)
	}
	// Here a directory exists only while it has a file, and the cache goes by that.
	switch _, err := s.Stat(ctx, at.Path); {
	case err == nil:
		return &fs.PathError{Op: "mkdir", Path: dir, Err: fs.ErrExist}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err = store.Mark(ctx, s, at.Join(".keep").Path); err != nil && ctx.Err() != nil {
		store.Discard(ctx, s, at.Path)
	}
	return err
}

// makePrivate is makeDirectory for one that is about to be filled.
func (c *Client) makePrivate(ctx context.Context, dir string) error {
	s, at, err := c.mounts().Open(dir)
	if err != nil {
		return err
	}
	err = store.MkdirPrivate(ctx, s, at.Path, func(parent string, above fs.FileMode) fs.FileMode {
		return c.layoutAbove(at).modeOf(parent, above)
	})
	if err != nil && ctx.Err() != nil && !errors.Is(err, fs.ErrExist) { // only the reply may have been cut off
		store.Discard(ctx, s, at.Path)
	}
	return err
}

// A layout tells whom the directories above an application's own are for. Each
// ends in a slash, so that a prefix is a parent.
type layout struct {
	root     string   // the staging root
	siteWide bool     // the site has chosen it, for all its users
	home     string   // the user's, if on this file system
	users    []string // the user's names, to Hadoop and on this machine
}

func slashed(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }

func (c *Client) layoutAbove(dir store.Location) layout {
	l := layout{root: slashed(path.Dir(dir.Path)), users: []string{c.dialer.Credentials().User()}}
	beside := func(other store.Location) bool { return other.Scheme == dir.Scheme && other.Authority == dir.Authority }
	for _, key := range []string{stagingKey, changeLogKey} {
		if site, err := c.mounts().Locate(c.dialer.Config().Get(key)); err == nil && beside(site) && slashed(site.Path) == l.root {
			l.siteWide = true
		}
	}
	if home, err := c.mounts().Home(); err == nil && beside(home) && home.Path != "/" {
		l.home = slashed(home.Path)
	}
	if account, err := user.Current(); err == nil { // what ${user.name} stands for
		l.users = append(l.users, account.Username)
	}
	return l
}

// modeOf returns the mode for a missing directory on the way to the root, so
// that whoever comes first locks nobody out. above is the mode of its parent.
func (l layout) modeOf(dir string, above fs.FileMode) fs.FileMode {
	const writableByAll = 0o002
	dir = slashed(dir)
	next, _, _ := strings.Cut(strings.TrimPrefix(l.root, dir), "/")
	switch {
	case l.home != "" && strings.HasPrefix(dir, l.home):
		return store.ModePrivate
	case !l.siteWide && l.namesUser(dir): // the site's root may bear a user's name by chance, as /tmp/hadoop-yarn does
		return store.ModePrivate
	case above&writableByAll != 0:
		return store.ModeShared
	case strings.HasPrefix(l.home, dir): // such as /user
		return store.ModeOpen
	case !l.siteWide:
		return store.ModePrivate
	case dir == l.root || l.namesUser("/"+next+"/"): // each user adds an entry here
		return store.ModeShared
	}
	return store.ModeOpen
}

// namesUser reports whether dir, or a parent, is named after the user, as
// /tmp/yarnam/alice and /tmp/hadoop-alice are.
func (l layout) namesUser(dir string) bool {
	return slices.ContainsFunc(l.users, func(name string) bool {
		return strings.Contains(dir, "/"+name+"/") || strings.Contains(dir, "-"+name+"/")
	})
}
