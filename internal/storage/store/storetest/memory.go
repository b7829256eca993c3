package storetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store"
)

var errLeaseLost = errors.New("lease lost")

// Memory is a [store.FileSystem] in memory, with the rules of HDFS: a writer follows its file through
// renames, and loses it only when the file is seized or removed. It starts no goroutine.
type Memory struct {
	// Keep, if set, is asked how many of a file's n unsynced bytes survive when the file is seized
	// from its writer. By default all do. Set it before the first use.
	Keep func(n int) int

	mu    sync.Mutex
	nodes map[string]*node // by path
	size  int              // the most bytes that all files may hold
}

type node struct {
	dir      bool
	data     []byte
	synced   int
	leased   bool
	modified time.Time
}

// NewMemory returns an empty file system.
func NewMemory() *Memory {
	return &Memory{nodes: map[string]*node{"/": {dir: true}}, size: math.MaxInt}
}

// Resize bounds the bytes of all files together. A write past that stores what fits, and fails
// with syscall.ENOSPC.
func (m *Memory) Resize(size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.size = size
}

// Used returns the bytes of all files together.
func (m *Memory) Used() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

func (m *Memory) used() (total int) {
	for _, n := range m.nodes {
		total += len(n.data)
	}
	return total
}

// Files returns a copy of every file, by path.
func (m *Memory) Files() map[string][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	files := map[string][]byte{}
	for name, n := range m.nodes {
		if !n.dir {
			files[name] = bytes.Clone(n.data)
		}
	}
	return files
}

// SetFile creates or replaces a file, and creates its parents.
func (m *Memory) SetFile(name string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = m.mkdirAll(path.Dir(name))
	m.nodes[name] = &node{data: bytes.Clone(data), synced: len(data), modified: time.Now()}
}

// do runs an operation under the lock.
func (m *Memory) do(ctx context.Context, op Op, f func() error) error {
	err := ctx.Err()
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		err = f()
	}
	if err != nil {
		return &fs.PathError{Op: string(op.Kind), Path: op.Path, Err: err}
	}
	return nil
}

// on runs an operation on a node that must exist.
func (m *Memory) on(ctx context.Context, op Op, f func(*node) error) error {
	return m.do(ctx, op, func() error {
		n, ok := m.nodes[op.Path]
		if !ok {
			return fs.ErrNotExist
		}
		return f(n)
	})
}

// tree returns root and the paths below it, sorted.
func (m *Memory) tree(root string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.nodes)), func(name string) bool {
		return name != root && !strings.HasPrefix(name, strings.TrimSuffix(root, "/")+"/")
	})
}

func (m *Memory) hasParent(name string) bool {
	parent, ok := m.nodes[path.Dir(name)]
	return ok && parent.dir
}

// Stat implements [store.Store].
func (m *Memory) Stat(ctx context.Context, name string) (info store.Info, err error) {
	err = m.on(ctx, Op{Stat, name}, func(n *node) error {
		info = n.info(name)
		return nil
	})
	return info, err
}

// List implements [store.Store].
func (m *Memory) List(ctx context.Context, dir string) (names []string, err error) {
	err = m.on(ctx, Op{List, dir}, func(*node) error {
		for _, name := range m.tree(dir)[1:] {
			if path.Dir(name) == dir {
				names = append(names, path.Base(name))
			}
		}
		return nil
	})
	return names, err
}

func (n *node) info(name string) store.Info {
	return store.Info{Name: path.Base(name), Size: int64(n.synced), ModTime: n.modified, Dir: n.dir}
}

// ReadDir implements [store.Store].
func (m *Memory) ReadDir(ctx context.Context, dir string) (infos []store.Info, err error) {
	err = m.on(ctx, Op{List, dir}, func(*node) error {
		for _, name := range m.tree(dir)[1:] {
			if path.Dir(name) == dir {
				infos = append(infos, m.nodes[name].info(name))
			}
		}
		return nil
	})
	return infos, err
}

// Put implements [store.Store].
func (m *Memory) Put(ctx context.Context, name string, content io.Reader) error {
	return store.PutByRename(ctx, m, name, content)
}

// PutIfAbsent implements [store.Store].
func (m *Memory) PutIfAbsent(ctx context.Context, name string, content io.Reader) error {
	return store.PutIfAbsentByRename(ctx, m, name, content)
}

// MkdirAll implements [store.Store].
func (m *Memory) MkdirAll(ctx context.Context, dir string) error {
	return m.do(ctx, Op{MkdirAll, dir}, func() error { return m.mkdirAll(dir) })
}

func (m *Memory) mkdirAll(dir string) error {
	if n, ok := m.nodes[dir]; ok {
		if !n.dir {
			return fs.ErrExist
		}
		return nil
	}
	if err := m.mkdirAll(path.Dir(dir)); err != nil {
		return err
	}
	m.nodes[dir] = &node{dir: true, modified: time.Now()}
	return nil
}

// RemoveAll implements [store.Store].
func (m *Memory) RemoveAll(ctx context.Context, root string) error {
	return m.do(ctx, Op{RemoveAll, root}, func() error {
		for _, name := range m.tree(root) {
			m.nodes[name].leased = false
			delete(m.nodes, name)
		}
		return nil
	})
}

// Rename implements [store.FileSystem].
func (m *Memory) Rename(ctx context.Context, from, to string) error {
	return m.on(ctx, Op{Rename, from}, func(*node) error {
		if !m.hasParent(to) {
			return fs.ErrNotExist
		}
		if len(m.tree(to)) > 1 {
			return fs.ErrExist
		}
		for _, name := range m.tree(from) {
			m.nodes[to+strings.TrimPrefix(name, from)] = m.nodes[name]
			delete(m.nodes, name)
		}
		return nil
	})
}

// Read implements [store.Store].
func (m *Memory) Read(ctx context.Context, name string) (data []byte, err error) {
	err = m.on(ctx, Op{Read, name}, func(n *node) error {
		if n.dir {
			return errors.New("is a directory")
		}
		data = bytes.Clone(n.data)
		return nil
	})
	return data, err
}

// Scan implements [store.Store].
func (m *Memory) Scan(ctx context.Context, name string, read func(io.Reader) error) error {
	data, err := m.Read(ctx, name)
	if err != nil {
		return err
	}
	return read(bytes.NewReader(data))
}

// OpenAt implements [store.Store].
func (m *Memory) OpenAt(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	data, err := m.Read(ctx, name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data[min(offset, int64(len(data))):])), nil
}

// Seize implements [store.FileSystem].
func (m *Memory) Seize(ctx context.Context, name string) error {
	return m.on(ctx, Op{Seize, name}, func(n *node) error {
		if unsynced := len(n.data) - n.synced; unsynced > 0 && m.Keep != nil {
			n.data = n.data[:n.synced+m.Keep(unsynced)]
		}
		n.synced, n.leased = len(n.data), false
		return nil
	})
}

// Create implements [store.FileSystem].
func (m *Memory) Create(ctx context.Context, name string, _ int64) (store.Writer, error) {
	w := memoryWriter{m, name, &node{leased: true, modified: time.Now()}}
	err := m.do(ctx, Op{Create, name}, func() error {
		if _, ok := m.nodes[name]; ok {
			return fs.ErrExist
		}
		if !m.hasParent(name) {
			return fs.ErrNotExist
		}
		m.nodes[name] = w.file
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

type memoryWriter struct {
	disk *Memory
	path string
	file *node
}

// Write succeeds without a lease, as datanodes know nothing of leases.
func (w memoryWriter) Write(ctx context.Context, data []byte) error {
	return w.disk.do(ctx, Op{Write, w.path}, func() error {
		if !w.file.leased {
			return nil
		}
		fits := min(len(data), max(0, w.disk.size-w.disk.used()))
		if w.file.data = append(w.file.data, data[:fits]...); fits < len(data) {
			return syscall.ENOSPC
		}
		return nil
	})
}

func (w memoryWriter) Sync(ctx context.Context) error { return w.sync(ctx, Sync) }

func (w memoryWriter) Close(ctx context.Context) error { return w.sync(ctx, Close) }

func (w memoryWriter) sync(ctx context.Context, kind Kind) error {
	return w.disk.do(ctx, Op{kind, w.path}, func() error {
		if !w.file.leased {
			return errLeaseLost
		}
		w.file.synced, w.file.leased = len(w.file.data), kind != Close
		return nil
	})
}

func (memoryWriter) Abort() {}
