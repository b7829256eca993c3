package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/store"
)

const (
	stagingKey   = "yarnam.staging-dir"
	mapReduceKey = "yarn.app.mapreduce.am.staging-dir"
)

// A root is a directory in which applications get their own.
type root struct {
	url string
	// standIn means that it takes the place of a home, where others can write too. It must prove to be the user's.
	standIn bool
	// borrowed means that its parent is MapReduce's, and not ours to make.
	borrowed bool
}

// stagingRoots returns the roots to try, in order. There is at least one. It does no I/O.
func (c *Client) stagingRoots(chosen string) ([]root, error) {
	site := c.dialer.Config()
	if chosen = cmp.Or(chosen, site.Get(stagingKey)); chosen != "" {
		_, at, err := c.mounts().Open(chosen)
		return []root{{url: at.String()}}, err
	}
	var roots []root
	var failure error
	add := func(r root, parent, name string) {
		_, at, err := c.mounts().Open(below(parent, name))
		if failure = cmp.Or(failure, err); err == nil {
			r.url = at.String()
			roots = append(roots, r)
		}
	}
	if home, err := c.mounts().Home(); err == nil {
		add(root{}, home.String(), ".yarnam")
	} else if failure = err; isLocalFile(site.Get("fs.defaultFS")) {
		add(root{standIn: true}, (&url.URL{Scheme: "file", Path: filepath.ToSlash(site.Get("hadoop.tmp.dir"))}).String(), ".yarnam")
	}
	own := ".yarnam-" + url.PathEscape(c.dialer.Credentials().User())
	if shared := site.Get(mapReduceKey); shared != "" {
		add(root{standIn: true, borrowed: true}, shared, own)
	}
	add(root{standIn: true}, "/tmp", own)
	if len(roots) == 0 {
		return nil, failure
	}
	return roots, nil
}

// isUnusable reports whether an error says that the user cannot have a root there, now or later. After an
// outage, the next root would only scatter the user's files.
func isUnusable(err error) bool {
	for _, cause := range []error{fs.ErrPermission, fs.ErrNotExist, syscall.ENOTDIR, syscall.EROFS, errors.ErrUnsupported, store.ErrUntrusted} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return strings.Contains(err.Error(), "ParentNotDirectoryException")
}

// makeInFirst creates a private directory in the first root that is usable, and returns that root.
func (c *Client) makeInFirst(ctx context.Context, roots []root, name string) (string, error) {
	var failures []error
	for _, r := range roots {
		err := c.prepareRoot(ctx, r)
		if err == nil {
			err = c.makeDirectory(ctx, below(r.url, name))
		}
		switch {
		case err == nil && len(failures) > 0:
			c.dialer.Logger().Info("staging outside the user's home", zap.String("dir", r.url), zap.Errors("causes", failures))
			fallthrough
		case err == nil:
			return r.url, nil
		case !isUnusable(err) && !errors.Is(err, fs.ErrExist):
			return r.url, err
		}
		if failures = append(failures, err); !isUnusable(err) {
			break
		}
	}
	return "", fmt.Errorf("%w (Spec.StagingDir, or the setting %s, chooses another directory)", errors.Join(failures...), stagingKey)
}

// prepareRoot makes a root that stands in for a home, and checks that it is the user's alone.
func (c *Client) prepareRoot(ctx context.Context, r root) error {
	if !r.standIn {
		return nil
	}
	s, at, err := c.mounts().Open(r.url)
	if err != nil {
		return err
	}
	switch parent, err := s.Stat(ctx, path.Dir(at.Path)); {
	case err != nil && r.borrowed && !at.IsObject():
		return err
	case err == nil && parent.Owner != "" && parent.Mode&store.ModeShared == fs.ModePerm:
		c.dialer.Logger().Warn("any user could replace the staging directory, as its parent is writable by all and not sticky; "+
			"ask for a home directory, or for chmod 1777", zap.String("dir", r.url))
	}
	_, err = c.mounts().EnsurePrivate(ctx, s, at, func(parent string, above fs.FileMode) fs.FileMode {
		if parent == "/tmp" { // whoever may make it, it is for all
			return store.ModeShared
		}
		return c.layoutAbove(at).modeOf(parent, above)
	})
	return err
}

// findDirectory returns the directory of that name in the first root that has one. If none has, it returns
// what the first root would have, and false. With only one root it does no I/O, and reports true.
func (c *Client) findDirectory(ctx context.Context, roots []root, name string) (dir string, found bool, err error) {
	if len(roots) == 1 && !roots[0].standIn {
		return below(roots[0].url, name), true, nil
	}
	for _, r := range roots {
		s, at, err := c.mounts().Open(r.url)
		if err == nil && r.standIn {
			_, err = c.mounts().CheckPrivate(ctx, s, at)
		}
		if err == nil {
			_, err = s.Stat(ctx, at.Join(name).Path)
		}
		if err == nil || !isUnusable(err) {
			return below(r.url, name), err == nil, err
		}
	}
	return below(roots[0].url, name), false, nil
}
