// Package viewfs reads the mount tables with which a site joins several file systems into one tree.
// It does no I/O.
package viewfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/conf"
)

// Prefix starts the keys of every table.
const Prefix = "fs.viewfs.mounttable."

const (
	defaultNameKey = Prefix + "default.name.key"
	listedLinks    = 10 // in an error
)

// A Table is one mount table. It is safe for concurrent use.
type Table struct {
	name     string
	home     string
	links    map[string]link // by their clean paths
	fallback *link           // also a linkMergeSlash, which is a fallback without links
	patterns []pattern
}

// A link is an entry of a table.
type link struct {
	key    string // with its source, for messages
	target string
	kind   string // empty unless it joins several targets
}

// A Target is where a link leads a path.
type Target struct {
	URL  string // as the table has it
	Rest string // the path below that; empty or absolute
	Key  string // the link's setting and its source, for messages
}

// Read returns the table of a name, or nil if the site has none.
func Read(c *conf.Config, name string) (*Table, error) {
	t, found, slash := &Table{name: name, home: "/user", links: map[string]link{}}, false, ""
	for key, value := range c.All() {
		entry, ours := strings.CutPrefix(key, Prefix+name+".")
		if !ours || key == defaultNameKey {
			continue
		}
		found = true
		l := link{key: fmt.Sprintf("%s (from %s)", key, c.Source(key)), target: strings.TrimSpace(value)}
		if err := t.add(entry, l); err != nil {
			return nil, fmt.Errorf("%s: %w", l.key, err)
		}
		if entry == "linkMergeSlash" {
			slash = l.key
		}
	}
	switch {
	case !found:
		return nil, nil
	case slash != "" && len(t.links)+len(t.patterns) > 0:
		return nil, fmt.Errorf("%s: %w", slash, errNotAlone)
	}
	return t, nil
}

var errNotAlone = errors.New("linkMergeSlash must be the only link of its table; linkFallback goes with others")

func (t *Table) add(entry string, l link) error {
	switch kind, rest, _ := strings.Cut(entry, "."); {
	case entry == "homedir":
		if t.home = l.target; !path.IsAbs(t.home) {
			return errors.New("the directory of the homes must start with a slash")
		}
	case entry == "linkFallback", entry == "linkMergeSlash":
		if t.fallback != nil {
			return errNotAlone
		}
		t.fallback = &l
	case kind == "link":
		return t.mount(rest, l)
	case kind == "linkMerge":
		l.kind = kind
		return t.mount(rest, l)
	case kind == "linkNfly":
		l.kind = kind
		_, dir, _ := strings.Cut(rest, ".") // its settings come first
		return t.mount(dir, l)
	case kind == "linkRegex":
		p, err := parsePattern(rest, l)
		t.patterns = append(t.patterns, p)
		return err
	default:
		return errors.New("a mount table has no such entry: want link./PATH, linkFallback, linkMergeSlash, linkRegex.PATTERN or homedir")
	}
	return nil
}

func (t *Table) mount(dir string, l link) error {
	if !path.IsAbs(dir) {
		return errors.New("the path of a link must start with a slash")
	}
	if dir = path.Clean(dir); dir == "/" {
		return errors.New("the root is linked by linkFallback or linkMergeSlash")
	}
	if other, taken := t.links[dir]; taken {
		return fmt.Errorf("%s is linked already, by %s", dir, other.key)
	}
	t.links[dir] = l
	return nil
}

// Homes returns the directory that holds the users' homes.
func (t *Table) Homes() string { return t.home }

// Resolve follows the link for a clean, absolute path: the first pattern that matches, or else the deepest
// link, or else the fallback. With none the error matches [fs.ErrNotExist], and for a link that has several
// targets [errors.ErrUnsupported].
func (t *Table) Resolve(name string) (Target, error) {
	for _, p := range t.patterns {
		if name != "/" && p.expression.MatchString(name) {
			return p.follow(name)
		}
	}
	for dir := name; len(dir) > 1; dir = path.Dir(dir) {
		if l, ok := t.links[dir]; ok {
			return l.follow(name[len(dir):])
		}
	}
	if t.fallback != nil {
		return t.fallback.follow(strings.TrimSuffix(name, "/"))
	}
	dirs := slices.Sorted(maps.Keys(t.links))
	if len(dirs) > listedLinks {
		dirs = append(dirs[:listedLinks], "...")
	}
	return Target{}, fmt.Errorf("%w: no link of the mount table %s covers %s; it has %s", fs.ErrNotExist, t.name, name,
		cmp.Or(strings.Join(dirs, ", "), "no plain link"))
}

func (l link) follow(rest string) (Target, error) {
	if l.kind != "" {
		return Target{}, fmt.Errorf("%w: %s is a %s, which joins several file systems: name one of its targets by its URL", errors.ErrUnsupported, l.key, l.kind)
	}
	return Target{URL: l.target, Rest: rest, Key: l.key}, nil
}

// Below returns the paths of the links that lie below a clean, absolute path, sorted.
func (t *Table) Below(dir string) []string {
	prefix := strings.TrimSuffix(dir, "/") + "/"
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.links)), func(link string) bool { return !strings.HasPrefix(link, prefix) })
}

// PatternRoots returns the root of the file system to which each pattern leads. Where the path that matches
// chooses the file system, URL is empty.
func (t *Table) PatternRoots() (roots []Target) {
	for _, p := range t.patterns {
		roots = append(roots, Target{URL: p.root(), Key: p.key})
	}
	return roots
}
