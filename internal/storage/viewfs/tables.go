package viewfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/yarnam/yarnam/conf"
)

// Scheme is that of the URLs which always go through a mount table.
const Scheme = "viewfs"

// Tables finds the table behind a URL, and reads each only once. It is safe for concurrent use.
type Tables struct {
	site *conf.Config

	mu   sync.Mutex
	read map[string]*Table // by name; nil where the site has none
}

// NewTables returns the tables of a site.
func NewTables(site *conf.Config) *Tables { return &Tables{site: site, read: map[string]*Table{}} }

// For returns the table through which the URLs of a scheme and authority go, or nil if they name a
// file system directly.
func (ts *Tables) For(scheme, authority string) (*Table, error) {
	overloaded := ts.overloads(scheme)
	if scheme != Scheme && !overloaded {
		return nil, nil
	}
	if files := ts.site.Get(Prefix + "path"); overloaded && files != "" {
		return nil, fmt.Errorf("%w: the mount tables of %s:// are kept in %s: include the newest file there in a copy of "+
			"core-site.xml, and give %spath an empty value", errors.ErrUnsupported, scheme, files, Prefix)
	}
	name := cmp.Or(authority, ts.site.Get(defaultNameKey), "default")
	if host, _, err := net.SplitHostPort(name); err == nil && ts.site.Bool("fs.viewfs.ignore.port.in.mount.table.name", overloaded) {
		name = host
	}
	t, err := ts.named(name)
	if t == nil && err == nil && !overloaded {
		return nil, fmt.Errorf("the site files have no mount table %s: no key starts with %s%[1]s.link", name, Prefix)
	}
	return t, err
}

// overloads reports whether the site's Java clients look a scheme's URLs up in mount tables.
func (ts *Tables) overloads(scheme string) bool {
	class := ts.site.Get("fs." + scheme + ".impl")
	return strings.HasSuffix(class, ".ViewFileSystemOverloadScheme") || strings.HasSuffix(class, ".ViewDistributedFileSystem")
}

func (ts *Tables) named(name string) (*Table, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t, ok := ts.read[name]; ok {
		return t, nil
	}
	t, err := Read(ts.site, name)
	if err == nil {
		ts.read[name] = t
	}
	return t, err
}
