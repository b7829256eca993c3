package store

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/rpc"
)

const (
	// defaultDatanodeTimeout is shorter than Java's minute, since finding the hung one among the
	// datanodes of a pipeline takes a time-out for each.
	defaultDatanodeTimeout = 20 * time.Second

	// completeTimeout bounds the wait for the datanodes to report a closed file's last block.
	completeTimeout = time.Minute

	protectionKey = "dfs.data.transfer.protection"

	blockSizeStep = 1 << 20 // a multiple of any checksum chunk
	flagEncrypted = 0x02    // in HdfsFileStatusProto.flags
)

// HDFS is the Store of one HDFS namespace. All its operations share one connection to the NameNode.
type HDFS struct {
	dialer          *rpc.Dialer
	authority       string
	service         rpc.Service
	namenode        *rpc.Client
	options         hdfs.ClientOptions // all but the dial functions
	datanodeTimeout time.Duration
	suspects        suspects
	answered        atomic.Bool // a call to the NameNode has succeeded

	life context.Context
	end  context.CancelCauseFunc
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
	site := d.Config()
	timeout, err := site.Duration("dfs.client.socket-timeout", defaultDatanodeTimeout, time.Millisecond)
	if err != nil {
		return nil, err
	}
	if timeout <= 0 {
		timeout = defaultDatanodeTimeout
	}
	protection, err := leastProtection(site)
	if err != nil {
		return nil, err
	}
	h := &HDFS{
		dialer:          d,
		authority:       authority,
		service:         service,
		namenode:        d.Client(service),
		datanodeTimeout: timeout,
		options: hdfs.ClientOptions{
			Addresses:                          []string{authority},
			User:                               d.Credentials().User(),
			UseDatanodeHostname:                site.Bool("dfs.client.use.datanode.hostname", false),
			DataTransferProtection:             protection,
			SkipSaslForPrivilegedDatanodePorts: !site.Bool("dfs.encrypt.data.transfer", false),
		},
	}
	h.life, h.end = context.WithCancelCause(callback.Background(context.Background()))
	return h, nil
}

// leastProtection returns the weakest protection of file data that the site accepts. The HDFS library
// takes the strongest that a datanode offers, and refuses it if it is below this one.
func leastProtection(site *conf.Config) (string, error) {
	if site.Bool("dfs.encrypt.data.transfer", false) {
		return hdfs.DataTransferProtectionPrivacy, nil
	}
	rising := []string{
		hdfs.DataTransferProtectionAuthentication,
		hdfs.DataTransferProtectionIntegrity,
		hdfs.DataTransferProtectionPrivacy,
	}
	var accepted []int
	for _, name := range site.Strings(protectionKey) {
		level := slices.Index(rising, strings.ToLower(name))
		if level < 0 {
			return "", fmt.Errorf("%s has %q: want %s", protectionKey, name, strings.Join(rising, ", "))
		}
		accepted = append(accepted, level)
	}
	if len(accepted) == 0 {
		return "", nil
	}
	return rising[slices.Min(accepted)], nil
}

func (h *HDFS) close() {
	h.end(rpc.ErrClosed)
	_ = h.namenode.Close()
}

// Client returns a client of the HDFS library for the caller to use and close.
func (h *HDFS) Client() (*hdfs.Client, error) {
	// Nothing tells us when the caller is done, so the session's life is simply that of h.
	s := &session{hdfs: h, life: h.life}
	return s.newClient()
}

// Stat implements [Store].
func (h *HDFS) Stat(ctx context.Context, path string) (info Info, err error) {
	err = h.do(ctx, "stat", path, func(c *hdfs.Client) (err error) {
		info, err = h.stat(ctx, c, path)
		return err
	})
	return info, err
}

func (h *HDFS) stat(ctx context.Context, c *hdfs.Client, path string) (Info, error) {
	info, err := c.Stat(path)
	if err != nil {
		return Info{}, err
	}
	status, _ := info.Sys().(*hdfs.FileStatus)
	encrypted := status.GetFileEncryptionInfo() != nil || status.GetFlags()&flagEncrypted != 0
	if info.IsDir() && status.Flags == nil { // Hadoop 2 has no flags, and marks only files
		if encrypted, err = h.inZone(ctx, path); err != nil {
			return Info{}, err
		}
	}
	described := hdfsInfo(info)
	described.Encrypted = encrypted
	return described, nil
}

func hdfsInfo(info fs.FileInfo) Info {
	status, _ := info.Sys().(*hdfs.FileStatus)
	mode := info.Mode().Perm()
	if status.GetPermission().GetPerm()&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	return Info{
		Name: info.Name(), Size: info.Size(), ModTime: info.ModTime(), Dir: info.IsDir(),
		Owner: status.GetOwner(), Mode: mode, ErasureCoded: status.GetEcPolicy() != nil,
	}
}

// ReadDir implements [Store].
func (h *HDFS) ReadDir(ctx context.Context, dir string) (infos []Info, err error) {
	err = h.do(ctx, "list", dir, func(c *hdfs.Client) error {
		entries, err := c.ReadDir(dir)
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
		entries, err := c.ReadDir(dir)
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
func (h *HDFS) KeyProviderURI(ctx context.Context) (uri string, err error) {
	err = h.do(ctx, "get server defaults of", "/", func(c *hdfs.Client) error {
		defaults, err := c.ServerDefaults()
		uri = defaults.KeyProviderURI
		return err
	})
	return uri, err
}
