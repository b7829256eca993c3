package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/internal/storage/viewfs"
)

// maxLinks bounds a chain of mount tables that lead to one another.
const maxLinks = 8

// An alias is the name that a directory has in a mount table. It is kept where the directory's own URL is of
// no use, because the table has taken that URL's scheme over and would lead it somewhere else.
type alias struct {
	authority, path string // in the table
	dir             string // on the file system; empty if there is no alias
}

// named returns l by its alias, if it has one.
func (l Location) named() Location {
	if rest, ok := cutDir(l.Path, l.alias.dir); ok && l.alias.dir != "" {
		return Location{Scheme: l.Scheme, Authority: l.alias.authority, Path: path.Join(l.alias.path, rest)}
	}
	return l
}

// cutDir returns what follows dir in a path, if the path is dir or lies below it.
func cutDir(name, dir string) (rest string, ok bool) {
	return strings.CutPrefix(name+"/", strings.TrimSuffix(dir, "/")+"/")
}

// follow leads a location through the site's mount tables, to the file system that holds it.
func (m *Mounts) follow(view Location) (Location, error) {
	for range maxLinks {
		target, linked, err := m.step(view)
		switch {
		case err != nil:
			return Location{}, err
		case !linked:
			return view, nil
		case target.Scheme != view.Scheme || view.Scheme == viewfs.Scheme:
			view = target
			continue
		}
		// Hadoop does not look such a target up again. But a node does, when it is given the URL, and so do we.
		if again, _, err := m.step(target); err != nil || again != target {
			target.alias = alias{authority: view.Authority, path: view.Path, dir: target.Path}
		}
		return target, nil
	}
	return Location{}, fmt.Errorf("%s: the mount tables lead in a circle", view)
}

// step follows one link, if there is a table for the location.
func (m *Mounts) step(view Location) (target Location, linked bool, err error) {
	table, err := m.tableOf(view)
	if table == nil {
		return view, false, err
	}
	link, err := table.Resolve(view.Path)
	if err == nil {
		target, err = m.locateTarget(link)
	}
	if err != nil {
		return Location{}, false, fmt.Errorf("%s: %w", view, err)
	}
	return target, true, nil
}

func (m *Mounts) tableOf(view Location) (*viewfs.Table, error) {
	if view.Scheme == SchemeFile {
		return nil, nil
	}
	table, err := m.tables.For(view.Scheme, view.Authority)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", view, err)
	}
	return table, nil
}

func (m *Mounts) locateTarget(link viewfs.Target) (Location, error) {
	if !isURL(link.URL) {
		return Location{}, fmt.Errorf("%s must be a URL, such as hdfs://NAMESERVICE/PATH", link.Key)
	}
	target, err := m.locateURL(link.URL)
	if err != nil {
		return Location{}, fmt.Errorf("%s: %w", link.Key, err)
	}
	return target.Join(link.Rest), nil
}

// CheckRemovable refuses a name that is, or holds, a link of a mount table. Hadoop does not remove one either.
func (m *Mounts) CheckRemovable(name string) error {
	view, table := m.tableFor(name)
	if table == nil {
		return nil
	}
	if link, err := table.Resolve(view.Path); err == nil && link.Rest == "" || len(table.Below(view.Path)) > 0 {
		return fmt.Errorf("%w: will not remove %s, which is or holds a link of the mount table", fs.ErrPermission, view)
	}
	return nil
}

// LinksIn returns the entries that a directory has from a mount table, sorted: links, and directories
// that hold links. dir is its name in the table. Paths below these must be resolved by way of it.
func (m *Mounts) LinksIn(name string) (dir Location, entries []string) {
	dir, table := m.tableFor(name)
	if table == nil {
		return dir, nil
	}
	for _, link := range table.Below(dir.Path) {
		rest, _ := cutDir(link, dir.Path)
		entry, _, _ := strings.Cut(rest, "/")
		entries = append(entries, entry)
	}
	slices.Sort(entries)
	return dir, slices.Compact(entries)
}

// tableFor returns a name's table, or nil. It is for Locate to report what is wrong with the name.
func (m *Mounts) tableFor(name string) (view Location, table *viewfs.Table) {
	view, err := m.qualify(name)
	if err == nil {
		table, _ = m.tableOf(view)
	}
	return view, table
}

// A Mount is a link of a mount table, and where it leads.
type Mount struct {
	Name     string // the link's URL or setting
	Location Location
	Err      error // why it cannot be followed
}

// MountsBelow returns the links of the mount table that lie below a name. Those of regular expressions count
// as lying below the root.
func (m *Mounts) MountsBelow(name string) []Mount {
	view, table := m.tableFor(name)
	if table == nil {
		return nil
	}
	var mounts []Mount
	for _, dir := range table.Below(view.Path) {
		mount := Mount{Name: view.at(dir).String()}
		mount.Location, mount.Err = m.follow(view.at(dir))
		mounts = append(mounts, mount)
	}
	if view.Path != "/" {
		return mounts
	}
	for _, root := range table.PatternRoots() {
		mount := Mount{Name: root.Key, Err: errors.New("each path chooses its own file system")}
		if root.URL != "" {
			mount.Location, mount.Err = m.locateTarget(root)
		}
		mounts = append(mounts, mount)
	}
	return mounts
}
