package store

import (
	"fmt"
	"sync"

	"github.com/yarnam/yarnam/internal/storage/seam"
	"github.com/yarnam/yarnam/internal/storage/viewfs"
	"github.com/yarnam/yarnam/rpc"
)

// Mounts finds the Store behind a name, and keeps one connection to each HDFS that it meets. A
// dfs.FS is a Mounts by another name, which is how changelog reaches the Store under one.
type Mounts struct {
	dialer *rpc.Dialer
	tables *viewfs.Tables
	wrap   func(Store) Store // applied to each Store that Open returns

	mu      sync.Mutex
	remote  map[string]*HDFS        // by authority
	buckets map[Location]openBucket // by root
	closed  bool
}

// NewMounts returns a Mounts that connects through d, when it first needs to.
func NewMounts(d *rpc.Dialer) *Mounts {
	wrap, ok := seam.Get(d).(func(Store) Store)
	if !ok {
		wrap = func(s Store) Store { return s }
	}
	return &Mounts{dialer: d, tables: viewfs.NewTables(d.Config()), wrap: wrap, remote: map[string]*HDFS{}, buckets: map[Location]openBucket{}}
}

// Dialer returns the dialer that m was made with.
func (m *Mounts) Dialer() *rpc.Dialer { return m.dialer }

// Open resolves a name. It returns the Store that holds it, and the Location there, whose URL is one that a
// NodeManager can fetch. It does no I/O.
func (m *Mounts) Open(name string) (Store, Location, error) {
	l, err := m.Locate(name)
	if err != nil {
		return nil, Location{}, err
	}
	if l.Scheme == SchemeFile {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.closed {
			return nil, Location{}, fmt.Errorf("%s: %w", l, rpc.ErrClosed)
		}
		return m.wrap(Local{}), l, nil
	}
	if l.IsObject() {
		b, err := m.bucket(l)
		if err != nil {
			return nil, Location{}, fmt.Errorf("%s: %w", l, err)
		}
		return m.wrap(b.objects), l, nil
	}
	h, err := m.HDFS(l)
	if err != nil {
		return nil, Location{}, err
	}
	return m.wrap(h), l, nil
}

// HDFS returns the HDFS that holds l.
func (m *Mounts) HDFS(l Location) (*HDFS, error) {
	if l.Scheme != SchemeHDFS {
		return nil, fmt.Errorf("%s: %w: not on HDFS", l, unsupportedError{})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, fmt.Errorf("%s: %w", l, rpc.ErrClosed)
	}
	if h, ok := m.remote[l.Authority]; ok {
		return h, nil
	}
	h, err := newHDFS(m.dialer, l.Authority)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l, err)
	}
	m.remote[l.Authority] = h
	return h, nil
}

// Close ends every connection, and with it every operation on HDFS or a bucket. It may be repeated.
func (m *Mounts) Close() {
	m.mu.Lock()
	remote, buckets := m.remote, m.buckets
	m.remote, m.buckets, m.closed = nil, nil, true
	m.mu.Unlock()
	for _, h := range remote {
		h.close()
	}
	for _, b := range buckets {
		b.objects.end(rpc.ErrClosed)
		b.site.Close()
	}
}
