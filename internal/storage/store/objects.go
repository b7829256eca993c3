package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/rpc"
)

const (
	// An operation on a bucket is repeated for objectPatience. Until the store has answered once, the settings
	// are the likelier fault, and firstPatience applies.
	objectPatience = 2 * time.Minute
	firstPatience  = 3 * time.Second

	pageSize = 1000
	// ObjectRequests is how many requests one operation on many objects has under way.
	ObjectRequests = 16
)

// Objects is the Store of one bucket. A file is the object whose key is its path, less the first slash. A directory
// exists for as long as there is an object below it, or one that Hadoop has made to stand for it.
type Objects struct {
	bucket   bucket.Bucket
	root     Location
	answered atomic.Bool

	life context.Context
	end  context.CancelCauseFunc
}

// newObjects returns the Store of b, which is at root.
func newObjects(b bucket.Bucket, root Location) *Objects {
	o := &Objects{bucket: b, root: root}
	o.life, o.end = context.WithCancelCause(callback.Background(context.Background()))
	return o
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }

// prefixOf returns how the keys below a directory begin.
func prefixOf(dir string) string { return keyOf(strings.TrimSuffix(dir, "/") + "/") }

// bind returns a context that also ends when o is closed.
func (o *Objects) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if o.life.Err() != nil {
		cancel(rpc.ErrClosed)
	}
	stop := context.AfterFunc(o.life, func() { cancel(rpc.ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// do runs a request, and repeats it while the store is busy or out of reach.
func (o *Objects) do(ctx context.Context, op, path string, request func(context.Context) error) error {
	ctx, release := o.bind(ctx)
	defer release()
	return o.named(op, path, o.retry(ctx, func() error { return request(ctx) }))
}

func (o *Objects) retry(ctx context.Context, request func() error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	began := time.Now()
	transient := func(err error) bool {
		return mayPass(err) && (o.answered.Load() || time.Since(began) < firstPatience)
	}
	return Retry(ctx, objectPatience, transient, func() error { return o.note(request()) })
}

// mayPass reports whether a request that has failed may succeed if it is sent again.
func mayPass(err error) bool {
	lasting := []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid, errors.ErrUnsupported, rpc.ErrClosed}
	_, final := errors.AsType[finalError](err)
	return !final && !slices.ContainsFunc(lasting, func(target error) bool { return errors.Is(err, target) })
}

// A finalError ends the retries, whatever it wraps.
type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

// note takes the result of a request. It hides the query of the request's URL, which may hold a signature.
func (o *Objects) note(err error) error {
	if _, refused := errors.AsType[*bucket.StatusError](err); refused || err == nil {
		o.answered.Store(true)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		if _, query, ok := strings.Cut(request.URL, "?"); ok {
			request.URL = strings.TrimSuffix(request.URL, "?"+query)
			return rewordedError{err, strings.ReplaceAll(err.Error(), "?"+query, "")}
		}
	}
	return err
}

// A rewordedError is an error with another text.
type rewordedError struct {
	cause error
	text  string
}

func (r rewordedError) Error() string { return r.text }
func (r rewordedError) Unwrap() error { return r.cause }

func (o *Objects) named(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: o.root.at(path).String(), Err: err}
}

func objectInfo(object bucket.Object) Info {
	if object.Folder || strings.HasSuffix(object.Key, "/") {
		return Info{Name: path.Base(object.Key), Dir: true}
	}
	return Info{Name: path.Base(object.Key), Size: object.Size, ModTime: object.ModTime, Version: object.Version}
}

// Stat implements [Store].
func (o *Objects) Stat(ctx context.Context, name string) (Info, error) {
	var absent error
	if name != "/" {
		object, err := o.object(ctx, name)
		if !errors.Is(err, fs.ErrNotExist) {
			return objectInfo(object), err
		}
		absent = err
	}
	err := o.pages(ctx, name, bucket.Query{Limit: 1}, func(objects []bucket.Object) (bool, error) {
		if len(objects) > 0 {
			absent = nil
		}
		return absent != nil, nil
	})
	if err = cmp.Or(err, absent); err != nil {
		return Info{}, err
	}
	return Info{Name: path.Base(name), Dir: true}, nil
}

func (o *Objects) object(ctx context.Context, name string) (object bucket.Object, err error) {
	err = o.do(ctx, "stat", name, func(ctx context.Context) (err error) {
		object, err = o.bucket.Stat(ctx, keyOf(name))
		return err
	})
	return object, err
}

// pages lists the objects below dir, until use wants no more or fails.
func (o *Objects) pages(ctx context.Context, dir string, q bucket.Query, use func([]bucket.Object) (more bool, err error)) error {
	q.Prefix, q.Limit = prefixOf(dir), cmp.Or(q.Limit, pageSize)
	for {
		var page bucket.Page
		err := o.do(ctx, "list", dir, func(ctx context.Context) (err error) {
			page, err = o.bucket.List(ctx, q)
			return err
		})
		if err != nil {
			return err
		}
		if more, err := use(page.Objects); err != nil || !more || page.Next == "" {
			return err
		}
		if page.Next == q.Cursor {
			return o.named("list", dir, errors.New("the store sends the same page again and again"))
		}
		q.Cursor = page.Next
	}
}

// ReadDir implements [Store].
func (o *Objects) ReadDir(ctx context.Context, dir string) ([]Info, error) {
	var infos []Info
	err := o.pages(ctx, dir, bucket.Query{Shallow: true}, func(objects []bucket.Object) (bool, error) {
		for _, object := range objects {
			// No path leads to a key such as a//b or a/../b.
			if name := strings.TrimSuffix(strings.TrimPrefix(object.Key, prefixOf(dir)), "/"); name != "" && name != "." && name != ".." {
				infos = append(infos, objectInfo(object))
			}
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	if len(infos) == 0 {
		info, err := o.Stat(ctx, dir)
		if err == nil && !info.Dir {
			err = o.named("list", dir, syscall.ENOTDIR)
		}
		return nil, err
	}
	// A directory may be listed both as an object and as a prefix.
	slices.SortStableFunc(infos, func(a, b Info) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(infos, func(a, b Info) bool { return a.Name == b.Name }), nil
}

// List implements [Store].
func (o *Objects) List(ctx context.Context, dir string) ([]string, error) {
	infos, err := o.ReadDir(ctx, dir)
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name
	}
	return names, err
}

// MkdirAll implements [Store]. There is nothing to do, as an object needs no directory.
func (o *Objects) MkdirAll(ctx context.Context, dir string) error {
	return o.named("mkdir", dir, cmp.Or(context.Cause(ctx), context.Cause(o.life)))
}

// RemoveAll implements [Store]. A tree goes object by object.
func (o *Objects) RemoveAll(ctx context.Context, root string) error {
	// Some stores have real directories, as Azure's hierarchical namespace and SeaweedFS do. Only an empty one can go.
	folders := map[string]bool{}
	if root != "/" {
		folders[keyOf(root)] = true
	}
	err := o.pages(ctx, root, bucket.Query{}, func(objects []bucket.Object) (bool, error) {
		var files []string
		for _, object := range objects {
			if objectInfo(object).Dir {
				folders[object.Key] = true
			} else {
				files = append(files, object.Key)
			}
			for i := len(prefixOf(root)); i < len(object.Key); i++ {
				if object.Key[i] == '/' && i > 0 {
					folders[object.Key[:i]] = true
				}
			}
		}
		return true, o.deleteKeys(ctx, files)
	})
	if err != nil {
		return unlessAbsent(err)
	}
	byDepth := map[int][]string{}
	for key := range folders {
		depth := strings.Count(key, "/")
		byDepth[depth] = append(byDepth[depth], key)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(byDepth))) {
		if err := o.deleteKeys(ctx, byDepth[depth]); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes files, several at a time. One that is absent is no error.
func (o *Objects) Delete(ctx context.Context, paths ...string) error {
	keys := make([]string, len(paths))
	for i, path := range paths {
		keys[i] = keyOf(path)
	}
	return o.deleteKeys(ctx, keys)
}

func (o *Objects) deleteKeys(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(ObjectRequests)
	for _, key := range keys {
		group.Go(func() error {
			return unlessAbsent(o.do(ctx, "remove", "/"+key, func(ctx context.Context) error { return o.bucket.Delete(ctx, key) }))
		})
	}
	return group.Wait()
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Exists reports whether there is a file, in one request if all goes well.
func (o *Objects) Exists(ctx context.Context, path string) (bool, error) {
	_, err := o.object(ctx, path)
	return err == nil, unlessAbsent(err)
}

// Claim creates a file, or fails with fs.ErrExist. It sends one request and never repeats that, so no copy of
// a request that has been answered can arrive later.
func (o *Objects) Claim(ctx context.Context, path string, data []byte) error {
	ctx, release := o.bind(ctx)
	defer release()
	err := context.Cause(ctx)
	if err == nil {
		err = o.note(o.bucket.Put(ctx, keyOf(path), data, bucket.IfAbsent))
	}
	if err != nil && ctx.Err() != nil {
		err = interrupted(ctx, err)
	}
	return o.named("create", path, err)
}

// Put implements [Store].
func (o *Objects) Put(ctx context.Context, path string, content io.Reader) error {
	return o.put(ctx, path, content, bucket.Always)
}

// PutIfAbsent implements [Store].
func (o *Objects) PutIfAbsent(ctx context.Context, path string, content io.Reader) error {
	return o.put(ctx, path, content, bucket.IfAbsent)
}

func (o *Objects) put(ctx context.Context, path string, content io.Reader, when bucket.Condition) error {
	if path == "/" {
		return o.named("write", path, syscall.EISDIR)
	}
	head, err := io.ReadAll(io.LimitReader(content, bucket.PartSize+1))
	if err != nil {
		return err
	}
	if len(head) <= bucket.PartSize {
		return o.do(ctx, "write", path, func(ctx context.Context) error { return o.bucket.Put(ctx, keyOf(path), head, when) })
	}
	seeker, seekable := content.(io.Seeker)
	rest := io.MultiReader(bytes.NewReader(head), content)
	err = o.do(ctx, "write", path, func(ctx context.Context) error {
		source := &uploadSource{Reader: rest}
		err := o.note(o.bucket.Upload(ctx, keyOf(path), source, when))
		switch failure := source.end(); {
		case failure != nil:
			return finalError{failure}
		case err == nil:
			return nil
		case !seekable:
			return finalError{err}
		}
		rest = content
		if _, seekErr := seeker.Seek(0, io.SeekStart); seekErr != nil {
			return finalError{err}
		}
		return err
	})
	if err != nil && when == bucket.IfAbsent && ctx.Err() == nil {
		// On Azure the first upload to end discards the parts of the others, which then fail in other ways.
		if there, _ := o.Exists(ctx, path); there {
			return o.named("write", path, fs.ErrExist)
		}
	}
	return err
}
