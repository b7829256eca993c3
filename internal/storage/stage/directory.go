package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/yarnam/yarnam/records"
)

// listedDepth is how far below a shipped directory the launch script of Hadoop 3 looks, with
// "find -L . -maxdepth 5". A loop of links there makes find fail, and with it the launch.
const listedDepth = 4

// An entry is a file, directory or link of the archive that a directory becomes.
type entry struct {
	name  string // in the archive
	local string
	info  fs.FileInfo
	link  string // the target, for a symbolic link
	why   error  // why that target is not shipped, if it is outside
}

// A tree lists what goes into that archive.
type tree struct {
	entries  []entry
	dangling []string
	// unfollowed are the links to what is outside the directory, and cannot be shipped.
	unfollowed []entry
	loop       error
	// roots has the names in the archive of the directory itself, and of what was brought in from outside
	// it, by local paths without links.
	roots map[string]string
}

func directory(ctx context.Context, localPath string) (*Source, error) {
	abs, err := filepath.Abs(localPath) // to name "." too
	if err != nil {
		return nil, err
	}
	t, err := listTree(ctx, abs)
	if err != nil {
		return nil, fmt.Errorf("stage %s: %w", localPath, err)
	}
	open := func(ctx context.Context) (io.ReadSeekCloser, error) {
		packed, err := spool(func(w io.Writer) error { return pack(ctx, w, t.entries) })
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", localPath, err)
		}
		return packed, nil
	}
	s := &Source{origin: localPath, name: safeName(filepath.Base(abs) + ".tar.gz"), size: packedBound(t.entries), kind: records.Archive, open: open}
	s.loop, s.entries = t.loop, t.entries
	s.warn("symbolic links point to nothing here, and are shipped as they are", t.dangling)
	for _, e := range t.unfollowed {
		s.warn(fmt.Sprintf("a symbolic link is shipped as it is, and will dangle unless the node has its target: %v", e.why), []string{e.name})
	}
	return s, nil
}

func listTree(ctx context.Context, dir string) (*tree, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	t := &tree{roots: map[string]string{root: "."}}
	if err := t.addChildren(ctx, ".", root, []string{root}); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(t.entries, func(e entry) bool { return e.link != "" }) {
		return t, nil
	}
	t.loop = t.findLoop(ctx, root, nil)
	return t, ctx.Err()
}

// addChildren adds what the directory local holds, below name. The roots that lead to it are in within,
// the nearest last.
func (t *tree) addChildren(ctx context.Context, name, local string, within []string) error {
	children, err := os.ReadDir(local)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := t.add(ctx, path.Join(name, child.Name()), filepath.Join(local, child.Name()), within); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) add(ctx context.Context, name, local string, within []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Lstat(local)
	if err != nil {
		return err
	}
	e := entry{name: name, local: local, info: info}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return t.addLink(ctx, e, within)
	case info.IsDir():
		t.entries = append(t.entries, e)
		return t.addChildren(ctx, name, local, within)
	case info.Mode().IsRegular():
		t.entries = append(t.entries, e)
		return checkReadable(local)
	}
	return fmt.Errorf("%s is a socket, pipe or device, which cannot be shipped", local)
}

// addLink adds a link that leads to the same content on the node, or else that content itself.
func (t *tree) addLink(ctx context.Context, e entry, within []string) error {
	text, err := os.Readlink(e.local)
	if err != nil {
		return err
	}
	e.link = filepath.ToSlash(text)
	switch info, err := os.Stat(e.local); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP):
		t.entries, t.dangling = append(t.entries, e), append(t.dangling, e.name)
		return nil
	case err == nil && (staysInside(within[len(within)-1], e.local, text) || info.Mode()&fs.ModeDevice != 0 && filepath.IsAbs(text)): // such as /dev/null
		t.entries = append(t.entries, e)
		return nil
	}
	if e.why = t.addTarget(ctx, e, within); e.why != nil {
		t.entries, t.unfollowed = append(t.entries, e), append(t.unfollowed, e)
	}
	return ctx.Err()
}

// addTarget adds what a link leads to, or a link to that if it is shipped already.
func (t *tree) addTarget(ctx context.Context, e entry, within []string) error {
	target, err := filepath.EvalSymlinks(e.local)
	if err != nil {
		return err
	}
	if name, ok := t.nameOf(target); ok {
		text, err := filepath.Rel(path.Dir(e.name), name)
		e.link = filepath.ToSlash(text)
		t.entries = append(t.entries, e)
		return err
	}
	if slices.ContainsFunc(within, func(root string) bool { return holds(target, root) }) {
		return fmt.Errorf("%s holds the link itself", target)
	}
	kept := len(t.entries)
	t.roots[target] = e.name
	if err = t.add(ctx, e.name, target, append(slices.Clip(within), target)); err != nil {
		t.entries = t.entries[:kept]
		maps.DeleteFunc(t.roots, func(_, name string) bool { return name == e.name || strings.HasPrefix(name, e.name+"/") })
	}
	return err
}

// staysInside reports whether the text of a link names a place in root without passing outside it. A ".."
// after another element does not count, since that element may be a link.
func staysInside(root, link, text string) bool {
	if filepath.IsAbs(text) {
		return false
	}
	place, descended := filepath.Dir(link), false
	for element := range strings.SplitSeq(filepath.ToSlash(text), "/") {
		switch {
		case element != "..":
			descended = descended || element != "." && element != ""
		case descended || place == root:
			return false
		default:
			place = filepath.Dir(place)
		}
	}
	return true
}

// holds reports whether local is dir, or lies below it.
func holds(dir, local string) bool {
	below, err := filepath.Rel(dir, local)
	return err == nil && !leaves(filepath.ToSlash(below))
}

// nameOf returns the name in the archive of a local path without links, if it is shipped.
func (t *tree) nameOf(local string) (name string, ok bool) {
	for dir := local; ; dir = filepath.Dir(dir) {
		if root, ok := t.roots[dir]; ok {
			return path.Join(root, filepath.ToSlash(strings.TrimPrefix(local, dir))), true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// findLoop follows links as the launch script will, down to [listedDepth].
func (t *tree) findLoop(ctx context.Context, local string, above []fs.FileInfo) error {
	info, err := os.Stat(local)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, syscall.ELOOP), err == nil && slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s is a loop of symbolic links, with which Hadoop 3 launches no container; remove the link", local)
	case err != nil || !info.IsDir() || len(above) == listedDepth:
		return nil // a link that dangles does no harm
	}
	children, _ := os.ReadDir(local) // all that is shipped has been read
	above = append(slices.Clip(above), info)
	for _, child := range children {
		if child.Type().IsRegular() || t.willDangle(child) {
			continue
		}
		if err := t.findLoop(ctx, filepath.Join(local, child.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

// willDangle reports whether child is a link whose target stays behind. One that only leads upwards finds a target anywhere.
func (t *tree) willDangle(child fs.DirEntry) bool {
	return slices.ContainsFunc(t.unfollowed, func(e entry) bool {
		info, err := child.Info()
		return err == nil && os.SameFile(e.info, info) && path.Base(e.link) != ".."
	})
}
