// Package localize fetches a container's local resources from file:// URLs, with the checks and
// the messages of a NodeManager.
package localize

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/internal/wire/pb"
)

const maxName = 255

// Check returns the reason why a NodeManager would refuse the resource. It reads no content, and
// passes a resource on another file system, of which it can know nothing.
func Check(r *pb.LocalResource) error {
	source, ok := localPath(r)
	switch name := filepath.Base(source); {
	case strings.Contains(name, ":"): // a real node only logs this, and the container never starts
		return fmt.Errorf("java.net.URISyntaxException: Relative path in absolute URI: %s", name)
	case len(".tmp_"+name+".crc") > maxName: // the checksum of the copy, while Hadoop 2 makes it
		return fmt.Errorf("Download and unpack failed: %s (File name too long)", name) //nolint:staticcheck // Hadoop's text
	case !ok:
		return nil
	}
	info, err := os.Stat(source)
	if os.IsNotExist(err) {
		return fmt.Errorf("File file:%s does not exist", source) //nolint:staticcheck // Hadoop's text
	}
	if err != nil {
		return err
	}
	if was := info.ModTime().UnixMilli(); was != r.GetTimestamp() {
		return fmt.Errorf("Resource file:%s changed on src filesystem - expected: %q, was: %q", //nolint:staticcheck // Hadoop's text
			source, formatMillis(r.GetTimestamp()), formatMillis(was))
	}
	if r.GetVisibility() == pb.LocalResourceVisibility_PUBLIC && !isPublic(source, info) {
		return fmt.Errorf("Resource file:%s is not publicly accessible and as such cannot be part of the public cache.", source) //nolint:staticcheck // Hadoop's text
	}
	return nil
}

func localPath(r *pb.LocalResource) (path string, ok bool) {
	path = r.GetResource().GetFile()
	if len(path) > 1 && filepath.VolumeName(path[1:]) != "" {
		path = path[1:] // /C:/dir on Windows
	}
	scheme := r.GetResource().GetScheme()
	return filepath.FromSlash(path), scheme == "file" || scheme == ""
}

func formatMillis(ms int64) string { return time.UnixMilli(ms).Format("2006-01-02T15:04:05.000-0700") }

// isPublic reports whether every user can reach and read the file.
func isPublic(path string, info fs.FileInfo) bool {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if parent, err := os.Stat(dir); err != nil || parent.Mode()&0o001 == 0 {
			return false
		}
	}
	return isReadableByAll(path, info)
}

func isReadableByAll(path string, info fs.FileInfo) bool {
	if !info.IsDir() {
		return info.Mode()&0o004 != 0
	}
	children, err := os.ReadDir(path)
	if err != nil || info.Mode()&0o005 != 0o005 {
		return false
	}
	return !slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		path := filepath.Join(path, child.Name())
		info, err := os.Stat(path)
		return err != nil || !isReadableByAll(path, info)
	})
}

// A Cache holds a node's copies of resources: one for each application, for each user or for all, as
// the resource's visibility says. It is safe for concurrent use.
type Cache struct {
	dir string

	mu      sync.Mutex
	entries map[key]string
}

type key struct {
	source, pattern string
	timestamp       int64
	kind            pb.LocalResourceType
	sharedBy        Owner
}

// An Owner is whose container asks for a resource.
type Owner struct{ User, Application string }

// sharing returns as much of o as those have in common who share a copy.
func (o Owner) sharing(visibility pb.LocalResourceVisibility) Owner {
	switch visibility {
	case pb.LocalResourceVisibility_PUBLIC:
		return Owner{}
	case pb.LocalResourceVisibility_PRIVATE:
		return Owner{User: o.User}
	default:
		return o
	}
}

// NewCache returns a cache that creates dir when it first needs it.
func NewCache(dir string) *Cache { return &Cache{dir: dir, entries: map[key]string{}} }

// Fetch returns the path of the local copy: an executable file, or an unpacked archive.
func (c *Cache) Fetch(r *pb.LocalResource, owner Owner) (string, error) {
	source, ok := localPath(r)
	if !ok {
		return "", fmt.Errorf("a simulated node reads only file:// resources, not %s: %s", r.GetResource().GetScheme(), source)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	k := key{source, r.GetPattern(), r.GetTimestamp(), r.GetType(), owner.sharing(r.GetVisibility())}
	if path, ok := c.entries[k]; ok {
		return path, nil
	}
	if err := Check(r); err != nil {
		return "", err
	}
	dir := filepath.Join(c.dir, strconv.Itoa(len(c.entries)))
	if err := download(k, dir); err != nil {
		_ = os.RemoveAll(dir)
		return "", fmt.Errorf("Download and unpack failed: file:%s: %w", source, err) //nolint:staticcheck // Hadoop's text
	}
	c.entries[k] = filepath.Join(dir, filepath.Base(source))
	return c.entries[k], nil
}

func download(k key, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Base(k.source)
	if unpack := unpackerFor(k); unpack != nil {
		return unpackInto(root, name, unpack)
	}
	return copyTree(root, os.DirFS(filepath.Dir(k.source)), name)
}

// copyTree copies the file or directory name from one tree to the same place in another.
func copyTree(to *os.Root, from fs.FS, name string) error {
	return fs.WalkDir(from, name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return to.MkdirAll(name, 0o700)
		}
		return copyFile(to, name, func() (io.ReadCloser, error) { return from.Open(name) })
	})
}

func copyFile(to *os.Root, name string, open func() (io.ReadCloser, error)) error {
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	return writeFile(to, name, content)
}

// writeFile creates a file that is executable and read-only, as all localized files are.
func writeFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	_ = root.Remove(name) // an archive may hold a name twice

	// A child forked while the file is open for writing would keep it so until its own exec, and
	// running the file meanwhile fails with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	if _, err := io.Copy(f, content); err != nil {
		_ = f.Close()
		return err
	}
	return f.Close()
}
