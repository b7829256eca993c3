package store

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/yarnam/yarnam/internal/storage/viewfs"
)

// The schemes of the file systems that this package supports.
const (
	SchemeHDFS = "hdfs"
	SchemeFile = "file"
)

// A Location is a resolved name.
type Location struct {
	Scheme    string
	Authority string // a nameservice, a NameNode's address, a bucket or container@account; empty for local files
	Path      string // absolute and clean

	alias alias
}

// String returns a URL by which [Mounts.Locate], and a NodeManager, find the location.
func (l Location) String() string {
	l = l.named()
	u := url.URL{Scheme: l.Scheme, Host: l.Authority, Path: l.Path}
	if container, account, ok := strings.Cut(l.Authority, "@"); ok {
		u.User, u.Host = url.User(container), account
	}
	return u.String()
}

// Join returns the location of an entry below l.
func (l Location) Join(names ...string) Location {
	l.Path = path.Join(l.Path, path.Join(names...))
	return l
}

// at returns the location of an absolute path on the file system of l.
func (l Location) at(absolute string) Location {
	l.Path = path.Clean(absolute)
	return l
}

// Locate resolves a URL, or a path on the default file system. A relative path starts from the
// user's home on HDFS, and from the working directory locally. It follows the links of mount tables,
// and where none covers the name the error matches [fs.ErrNotExist].
func (m *Mounts) Locate(name string) (Location, error) {
	view, err := m.qualify(name)
	if err != nil {
		return Location{}, err
	}
	return m.follow(view)
}

// qualify gives a name its scheme, authority and full path.
func (m *Mounts) qualify(name string) (Location, error) {
	if name == "" {
		return Location{}, errors.New("empty file name")
	}
	if isURL(name) {
		return m.locateURL(name)
	}
	root, err := m.defaultFS()
	if err != nil {
		return Location{}, err
	}
	switch {
	case root.Scheme == SchemeFile:
		return locateLocal(name)
	case path.IsAbs(name):
		return root.at(name), nil
	default:
		return m.homeOn(root).Join(name), nil
	}
}

// Home returns the user's home directory on the default file system. A local fs.defaultFS that names a
// directory has the homes below that, as HDFS has below its root. If no link of a mount table covers the
// home, the error matches [fs.ErrNotExist].
func (m *Mounts) Home() (Location, error) {
	root, err := m.defaultFS()
	if err != nil {
		return Location{}, err
	}
	if root.Scheme != SchemeFile || root.Path != "/" {
		return m.follow(m.homeOn(root))
	}
	for _, variable := range []string{"HOME", "USERPROFILE"} {
		if home := m.dialer.Getenv(variable); home != "" {
			return locateLocal(home)
		}
	}
	return Location{}, errors.New("no home directory: fs.defaultFS is local and HOME is not set")
}

func (m *Mounts) homeOn(root Location) Location {
	prefix := strings.TrimSpace(m.dialer.Config().Get("dfs.user.home.dir.prefix"))
	if prefix == "" {
		prefix = "/user"
	}
	if table, _ := m.tableOf(root); table != nil { // follow reports a table that cannot be read
		prefix = table.Homes()
	}
	if root.Scheme != SchemeFile {
		root = root.at("/")
	}
	return root.Join(prefix, m.dialer.Credentials().User())
}

// defaultFS returns what fs.defaultFS names.
func (m *Mounts) defaultFS() (Location, error) {
	name := strings.TrimSpace(m.dialer.Config().Get("fs.defaultFS"))
	switch {
	case name == "" || name == "local":
		name = "file:///"
	case !isURL(name):
		name = "hdfs://" + name // Hadoop still takes a bare host:port
	}
	root, err := parseURL(name)
	if err != nil {
		return Location{}, fmt.Errorf("fs.defaultFS: %w", err)
	}
	return root, nil
}

func (m *Mounts) locateURL(name string) (Location, error) {
	l, err := parseURL(name)
	if err != nil || l.Scheme == SchemeFile || l.Authority != "" {
		return l, err
	}
	root, err := m.defaultFS()
	if l.Scheme == viewfs.Scheme && (err != nil || root.Scheme != l.Scheme) {
		return l, nil // of the default table
	}
	if l.IsObject() && (err != nil || root.Scheme != l.Scheme) {
		return Location{}, fmt.Errorf("%s names no bucket, and fs.defaultFS has another scheme", l)
	}
	if err != nil || root.Scheme != l.Scheme {
		return Location{}, fmt.Errorf("%s names no NameNode, and fs.defaultFS is not an hdfs:// URL", name)
	}
	return root.at(l.Path), nil
}

// isURL tells a name with a scheme from a path, even one that starts with a Windows drive.
func isURL(name string) bool {
	scheme, _, found := strings.Cut(name, ":/")
	return found && len(scheme) > 1 && !strings.Contains(scheme, "/")
}

func parseURL(name string) (Location, error) {
	u, err := url.Parse(name)
	// The URL of an object store may hold a key, so the error leaves the name out. If the key has a slash, the parser
	// takes what precedes that for a port, and quotes it.
	if err != nil && strings.Contains(name, "@") {
		return Location{}, errors.New("malformed URL, or one with a key in it: put keys in the site's files, and write % as %25")
	} else if err != nil {
		return Location{}, fmt.Errorf("malformed URL: %w", errors.Unwrap(err))
	}
	l := Location{Scheme: u.Scheme, Authority: u.Host, Path: path.Clean("/" + u.Path)}
	if l.IsObject() {
		if l.Authority, err = bucketIn(u); err != nil {
			return Location{}, err
		}
	}
	u.User, u.RawQuery = nil, "" // either may hold a key
	switch {
	case l.Scheme != SchemeHDFS && l.Scheme != SchemeFile && l.Scheme != viewfs.Scheme && !l.IsObject():
		return Location{}, fmt.Errorf("%s: %w %q: use an hdfs:// or file:// URL", l, unsupportedError{}, l.Scheme)
	case strings.ContainsAny(name, "?#"):
		return Location{}, fmt.Errorf("%s: in a URL, write ? as %%3F and # as %%23", u)
	case l.Scheme == SchemeFile && l.Authority != "" && l.Authority != "localhost":
		return Location{}, fmt.Errorf("%s names the host %q: a local URL starts with file:///", u, l.Authority)
	case l.Scheme == SchemeFile:
		l.Authority = ""
	}
	return l, nil
}

func locateLocal(name string) (Location, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return Location{}, err
	}
	return Location{Scheme: SchemeFile, Path: path.Clean("/" + filepath.ToSlash(abs))}, nil
}
