package store

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/internal/storage/hdfsclient"
	"github.com/yarnam/yarnam/rpc"
)

// HDFS is the Store of one HDFS namespace. All its operations share one connection to the NameNode.
type HDFS struct {
	dialer    *rpc.Dialer
	authority string
	service   rpc.Service
	namenode  *rpc.Client
	clients   *hdfsclient.Namespace
	answered  atomic.Bool // a call to the NameNode has succeeded
}

func newHDFS(d *rpc.Dialer, authority string) (*HDFS, error) {
	service, err := d.NameNode(authority)
	if err != nil {
		return nil, err
	}
	// An unreadable keytab leaves no name, and the HDFS library would say no more than that.
	if d.Credentials().User() == "" {
		if _, err := d.Credentials().Identity(); err != nil {
			return nil, err
		}
	}
	h := &HDFS{dialer: d, authority: authority, service: service}
	if h.clients, err = hdfsclient.New(d, authority, h.call); err != nil {
		return nil, err
	}
	h.namenode = d.Client(service)
	return h, nil
}

func (h *HDFS) close() {
	h.clients.Close()
	_ = h.namenode.Close()
}

// Client returns a client of the HDFS library for the caller to use and close.
func (h *HDFS) Client() (*hdfs.Client, error) { return h.clients.Client() }

// do runs f in a session of its own.
func (h *HDFS) do(ctx context.Context, op, path string, f func(*hdfs.Client) error) error {
	s, err := h.clients.Session()
	if err != nil {
		return err
	}
	defer s.Close()
	return h.failure(op, path, s.Do(ctx, f))
}

// failure adds the operation and the file's URL to an error that is not nil.
func (h *HDFS) failure(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: Location{Scheme: SchemeHDFS, Authority: h.authority, Path: path}.String(), Err: err}
}

// Stat implements [Store].
func (h *HDFS) Stat(ctx context.Context, path string) (info Info, err error) {
	err = h.do(ctx, "stat", path, func(c *hdfs.Client) error {
		found, err := c.Stat(path)
		if err == nil {
			info = hdfsInfo(found)
		}
		return err
	})
	return info, err
}

func hdfsInfo(info fs.FileInfo) Info {
	status, _ := info.Sys().(*hdfs.FileStatus)
	mode := info.Mode().Perm()
	if status.GetPermission().GetPerm()&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	return Info{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Dir: info.IsDir(),
		Owner: status.GetOwner(), Mode: mode,
	}
}

// readDir sorts anew, since the NameNode compares names as signed bytes.
func readDir(c *hdfs.Client, dir string) ([]fs.FileInfo, error) {
	entries, err := c.ReadDir(dir)
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// ReadDir implements [Store].
func (h *HDFS) ReadDir(ctx context.Context, dir string) (infos []Info, err error) {
	err = h.do(ctx, "list", dir, func(c *hdfs.Client) error {
		entries, err := readDir(c, dir)
		infos = make([]Info, len(entries))
		for i, entry := range entries {
			infos[i] = hdfsInfo(entry)
		}
		return err
	})
	return infos, err
}

// List implements [Store].
func (h *HDFS) List(ctx context.Context, dir string) (names []string, err error) {
	err = h.do(ctx, "list", dir, func(c *hdfs.Client) error {
		entries, err := readDir(c, dir)
		names = namesOf(entries)
		return err
	})
	return names, err
}

// MkdirAll implements [Store].
func (h *HDFS) MkdirAll(ctx context.Context, dir string) error {
	return h.do(ctx, "mkdir", dir, func(c *hdfs.Client) error { return c.MkdirAll(dir, dirMode) })
}

// RemoveAll implements [Store].
func (h *HDFS) RemoveAll(ctx context.Context, path string) error {
	return h.do(ctx, "remove", path, func(c *hdfs.Client) error { return c.RemoveAll(path) })
}

// Rename implements [Store].
func (h *HDFS) Rename(ctx context.Context, from, to string) error {
	return h.do(ctx, "rename", from, func(c *hdfs.Client) error { return c.Rename(from, to) })
}

// Seize implements [Store]. The NameNode revokes the lease at once, which is all that is needed. It
// closes the file some time later.
func (h *HDFS) Seize(ctx context.Context, path string) error {
	return h.do(ctx, "recover lease of", path, func(c *hdfs.Client) error {
		_, err := c.RecoverLease(path)
		return err
	})
}

// KeyProviderURI returns the KMS that the NameNode names in its server defaults, or "" if it names none.
func (h *HDFS) KeyProviderURI(ctx context.Context) (string, error) {
	uri, err := h.clients.KeyProviderURI(ctx)
	return uri, h.failure("get server defaults of", "/", err)
}

// InZone reports whether a file or directory lies in an encryption zone. It takes the right to read that.
func (h *HDFS) InZone(ctx context.Context, path string) (bool, error) {
	found, err := h.clients.InZone(ctx, path)
	return found, h.failure("find the encryption zone of", path, err)
}
