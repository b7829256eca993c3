package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

// A Cache holds a user's staged files from one application to the next. It lies beside the applications'
// own directories, and keeps a file for as long as the directory of one that took it is there.
//
// Any number of processes may use it at once. It needs no lock and no rename, and trusts no clock. A
// submitter records its use of a copy, and then looks whether the copy is retired. [Cache.Tidy] retires a
// copy, and then looks whether it is used. At least one of the two sees the other, and gives way.
type Cache struct {
	mounts *store.Mounts
	store  store.Store
	root   store.Location // holds dir and the applications' directories
	dir    store.Location
	owned  bool // the file system keeps other users out
}

// OpenCache returns the user's cache in root, which must exist, and makes it if need be. It fails with
// [store.ErrUntrusted] if another user could have put something in it.
func OpenCache(ctx context.Context, m *store.Mounts, root string) (*Cache, error) {
	s, at, err := m.Open(root)
	if err != nil {
		return nil, err
	}
	c := &Cache{mounts: m, store: s, root: at, dir: at.Join(CacheName(m.Dialer().Credentials().User()))}
	c.owned, err = m.EnsurePrivate(ctx, s, c.dir, func(string, fs.FileMode) fs.FileMode { return store.ModePrivate })
	if err != nil {
		return nil, err
	}
	return c, nil
}

// list returns the names in one of the cache's directories.
func (c *Cache) list(ctx context.Context, dir string) ([]string, error) {
	names, err := c.store.List(ctx, c.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

func (c *Cache) path(names ...string) string { return c.dir.Join(names...).Path }

// A Shipment stages one application's files in a [Cache]. It is safe for concurrent use.
type Shipment struct {
	cache  *Cache
	app    string
	memo   Memo
	copies []string

	// Equal files share one search and one upload.
	found, uploaded results
}

// results has one result for each identity, however many ask for it at once.
type results struct {
	mu   sync.Mutex
	once map[identity]func() (records.LocalResource, error)
}

func (r *results) of(id identity, get func() (records.LocalResource, error)) (records.LocalResource, error) {
	r.mu.Lock()
	if r.once == nil {
		r.once = map[identity]func() (records.LocalResource, error){}
	}
	once := r.once[id]
	if once == nil {
		once = sync.OnceValues(get)
		r.once[id] = once
	}
	r.mu.Unlock()
	return once()
}

// For begins the shipment of an application, whose directory in the cache's root exists and has that name.
func (c *Cache) For(ctx context.Context, app string, memo Memo) (*Shipment, error) {
	copies, err := c.list(ctx, filesDir)
	if err != nil {
		return nil, err
	}
	return &Shipment{cache: c, app: app, memo: memo, copies: copies}, nil
}

// Stage is [Source.Stage] for a copy in the cache, which the nodes keep for all the user's applications.
func (sh *Shipment) Stage(ctx context.Context, s *Source) (resource records.LocalResource, err error) {
	if s.inPlace != nil {
		resource = *s.inPlace
	} else if resource, err = sh.place(ctx, s); err != nil {
		return resource, err
	}
	resource.Type, resource.Visibility = s.kind, records.VisibleToUser
	return resource, nil
}

func (sh *Shipment) place(ctx context.Context, s *Source) (records.LocalResource, error) {
	s.logWarnings(sh.cache.mounts)
	if known := s.known; known != (identity{}) {
		if resource, err := sh.find(ctx, known, s.name); !errors.Is(err, errNoCopy) {
			return resource, err
		}
	}
	content, err := s.open(ctx)
	if err != nil {
		return records.LocalResource{}, err
	}
	defer func() { _ = content.Close() }()
	id, err := identify(ctx, s.name, content)
	if err != nil {
		return records.LocalResource{}, err
	}
	sh.memo.keep(s, id)
	if resource, err := sh.find(ctx, id, s.name); !errors.Is(err, errNoCopy) {
		return resource, err
	}
	return sh.uploaded.of(id, func() (records.LocalResource, error) { return sh.upload(ctx, s, id, content) })
}

var errNoCopy = errors.New("no copy to take")

// find takes the first copy that is whole, and not retired.
func (sh *Shipment) find(ctx context.Context, id identity, name string) (records.LocalResource, error) {
	return sh.found.of(id, func() (records.LocalResource, error) {
		c := sh.cache
		for _, candidate := range sh.copies {
			if !strings.HasPrefix(candidate, id.prefix()) {
				continue
			}
			used := c.path(usesDir, newUse(copyName(candidate), sh.app).String())
			if err := store.Mark(ctx, c.store, used); err != nil {
				return records.LocalResource{}, err
			}
			if resource, err := sh.examine(ctx, copyName(candidate), id, name); !errors.Is(err, errNoCopy) {
				return resource, err
			}
			store.Discard(ctx, c.store, used)
		}
		return records.LocalResource{}, errNoCopy
	})
}

// examine returns a copy whose use is recorded, if that may be taken. The order of its steps matters: Tidy
// removes a file before the mark of its retirement, so if the mark has come and gone, the file has too.
func (sh *Shipment) examine(ctx context.Context, of copyName, id identity, name string) (records.LocalResource, error) {
	c := sh.cache
	switch _, err := c.store.Stat(ctx, c.path(retiredDir, string(of))); {
	case err == nil:
		return records.LocalResource{}, errNoCopy
	case !errors.Is(err, fs.ErrNotExist):
		return records.LocalResource{}, err
	}
	file := c.dir.Join(filesDir, string(of), name)
	resource, err := Describe(ctx, c.store, file)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && resource.Size != id.Size: // it may still be on its way
		return resource, errNoCopy
	case err != nil, c.owned, sh.memo.vouches(resource):
		return resource, err
	}
	// Anyone who may write here could have chosen the name.
	var found identity
	err = c.store.Scan(ctx, file.Path, func(r io.Reader) (err error) {
		found, err = identifyStream(ctx, name, r)
		return err
	})
	switch {
	case err != nil:
		return resource, err
	case found != id:
		c.mounts.Dialer().Logger().Warn("a file in the cache does not hold what its name says, and is not used: " + file.String())
		return resource, errNoCopy
	}
	sh.memo.vouchFor(resource)
	return resource, nil
}

// upload makes a new copy. Its use is recorded first, so that Tidy never finds it without one.
func (sh *Shipment) upload(ctx context.Context, s *Source, id identity, content io.ReadSeeker) (records.LocalResource, error) {
	c, of := sh.cache, id.newCopy()
	if err := store.Mark(ctx, c.store, c.path(usesDir, newUse(of, sh.app).String())); err != nil {
		return records.LocalResource{}, err
	}
	// Either way the file appears whole, and once. Put keeps a file system's draft inside the copy's directory.
	put, file := c.store.PutIfAbsent, c.dir.Join(filesDir, string(of), s.name)
	if _, renames := c.store.(store.FileSystem); renames {
		put = c.store.Put
	}
	checked := &checkedReader{content: content, source: s, want: id}
	err := s.send(checked, id.Size, func(r io.Reader) error { return put(ctx, file.Path, r) })
	if err != nil && !errors.Is(err, fs.ErrExist) { // which only a lost reply can cause
		return records.LocalResource{}, err
	}
	resource, err := Describe(ctx, c.store, file)
	if err == nil && !c.owned {
		sh.memo.vouchFor(resource)
	}
	return resource, err
}

// A checkedReader fails at the end of content that has changed since it was identified. Under that name,
// it would be handed to every later application. It must be sought to its start before it is read.
type checkedReader struct {
	content io.ReadSeeker
	source  *Source
	want    identity
	got     *identifier
}

func (c *checkedReader) Seek(offset int64, whence int) (int64, error) {
	c.got = newIdentifier(c.source.name)
	return c.content.Seek(offset, whence)
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.content.Read(p)
	_, _ = c.got.Write(p[:n]) // it cannot fail
	if errors.Is(err, io.EOF) && c.got.identity() != c.want {
		err = fmt.Errorf("%s has changed while it was being staged", c.source.origin)
	}
	return n, err
}

// ForecastCached is [Source.Forecast] for the cache of a user in root.
func (s *Source) ForecastCached(root store.Location, user string) records.LocalResource {
	resource := s.Forecast(root)
	if resource.Visibility = records.VisibleToUser; s.inPlace == nil {
		id := identity{strings.Repeat("00", digestSize), s.size}
		resource.URL = root.Join(CacheName(user), filesDir, string(id.newCopy()), s.name).String()
	}
	return resource
}
