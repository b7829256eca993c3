package storetest

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/storage/seam"
	"github.com/yarnam/yarnam/rpc"
)

// Bucket is an object store in memory. It starts no goroutine.
type Bucket struct {
	// IgnoreConditions makes it write over an object that is to be created only if absent, as some servers do.
	IgnoreConditions bool
	// PageSize, if set, is the most entries in a page of a listing.
	PageSize int

	mu      sync.Mutex
	objects map[string]object
	writes  int
}

type object struct {
	bucket.Object
	data []byte
}

// NewBucket returns an empty bucket. Set its fields before the first use.
func NewBucket() *Bucket { return &Bucket{objects: map[string]object{}} }

// BucketDialer returns a copy of d with which every URL of an object store leads to b, and every request goes
// through hook, which may be nil. A write is of the kind [Create], and a deletion of the kind [RemoveAll].
func BucketDialer(d *rpc.Dialer, b *Bucket, hook Hook) *rpc.Dialer {
	if hook == nil {
		hook = func(_ context.Context, _ Op, do func() error) error { return do() }
	}
	other := *d
	seam.Set(&other, bucket.Driver(func(*bucket.Site) (bucket.Bucket, error) { return bucketClient{b, hook}, nil }))
	return &other
}

// Objects returns a copy of every object, by key.
func (b *Bucket) Objects() map[string][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := map[string][]byte{}
	for key, o := range b.objects {
		all[key] = bytes.Clone(o.data)
	}
	return all
}

// Set creates or replaces an object.
func (b *Bucket) Set(key string, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.set(key, data)
}

// Remove deletes an object.
func (b *Bucket) Remove(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, key)
}

func (b *Bucket) set(key string, data []byte) {
	b.writes++
	described := bucket.Object{Key: key, Size: int64(len(data)), ModTime: time.Now().Truncate(time.Second), Version: strconv.Itoa(b.writes)}
	b.objects[key] = object{described, bytes.Clone(data)}
}

type bucketClient struct {
	bucket *Bucket
	hook   Hook
}

// request runs f under the lock. f returns an HTTP status. A request that has been sent takes effect even if
// its context has ended since.
func (c bucketClient) request(ctx context.Context, kind Kind, key string, f func() int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.hook(ctx, Op{kind, "/" + key}, func() error {
		c.bucket.mu.Lock()
		defer c.bucket.mu.Unlock()
		if status := f(); status != http.StatusOK {
			return &bucket.StatusError{Status: status}
		}
		return nil
	})
}

func (c bucketClient) find(ctx context.Context, kind Kind, key string) (o object, err error) {
	err = c.request(ctx, kind, key, func() int {
		var ok bool
		if o, ok = c.bucket.objects[key]; !ok {
			return http.StatusNotFound
		}
		return http.StatusOK
	})
	return o, err
}

func (c bucketClient) Stat(ctx context.Context, key string) (bucket.Object, error) {
	o, err := c.find(ctx, Stat, key)
	return o.Object, err
}

func (c bucketClient) Get(ctx context.Context, key string, offset int64) (io.ReadCloser, string, error) {
	o, err := c.find(ctx, Read, key)
	if err != nil {
		return nil, "", err
	}
	if offset > 0 && offset >= o.Size {
		return nil, "", &bucket.StatusError{Status: http.StatusRequestedRangeNotSatisfiable}
	}
	return io.NopCloser(bytes.NewReader(o.data[offset:])), o.Version, nil
}

func (c bucketClient) List(ctx context.Context, q bucket.Query) (page bucket.Page, err error) {
	limit := int(q.Limit)
	if c.bucket.PageSize > 0 {
		limit = min(limit, c.bucket.PageSize)
	}
	err = c.request(ctx, List, q.Prefix, func() int {
		last := q.Cursor
		for _, key := range slices.Sorted(maps.Keys(c.bucket.objects)) {
			entry := c.bucket.objects[key].Object
			rest, ok := strings.CutPrefix(key, q.Prefix)
			if dir, _, deeper := strings.Cut(rest, "/"); deeper && q.Shallow {
				entry = bucket.Object{Key: q.Prefix + dir + "/"}
			}
			if !ok || entry.Key <= last {
				continue
			}
			if len(page.Objects) == limit {
				page.Next = last
				break
			}
			page.Objects, last = append(page.Objects, entry), entry.Key
		}
		return http.StatusOK
	})
	return page, err
}

func (c bucketClient) Put(ctx context.Context, key string, data []byte, when bucket.Condition) error {
	return c.request(ctx, Create, key, func() int {
		if _, taken := c.bucket.objects[key]; taken && when == bucket.IfAbsent && !c.bucket.IgnoreConditions {
			return http.StatusPreconditionFailed
		}
		c.bucket.set(key, data)
		return http.StatusOK
	})
}

func (c bucketClient) Upload(ctx context.Context, key string, content io.Reader, when bucket.Condition) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return c.Put(ctx, key, data, when)
}

func (c bucketClient) Delete(ctx context.Context, key string) error {
	return c.request(ctx, RemoveAll, key, func() int {
		delete(c.bucket.objects, key)
		return http.StatusOK
	})
}
