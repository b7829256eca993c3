// Package bucket is what a driver for an object store implements, and what it is given to do so. A driver makes
// single requests with its maker's SDK. Retries, directories and the change log are built on those, once for all.
package bucket

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	// PartSize is the size of the parts in which a large object is sent.
	PartSize = 8 << 20
	// PartTries is how often a part is sent before its upload fails.
	PartTries = 8
)

// A Bucket is a flat set of objects, each of which appears whole or not at all. Every read and listing shows all
// the writes that ended before it began.
//
// Each method but Upload sends its request once and never repeats it: a repeat that arrived late could bring
// back an object that has been deleted. A server's refusal is a [*StatusError]. A Bucket is safe for concurrent use.
type Bucket interface {
	// Stat describes an object.
	Stat(ctx context.Context, key string) (Object, error)
	// List returns one page of objects. Pages follow each other in the order of their keys.
	List(ctx context.Context, q Query) (Page, error)
	// Get returns an object's bytes from an offset on, and its [Object.Version].
	Get(ctx context.Context, key string, offset int64) (body io.ReadCloser, version string, err error)
	// Put writes an object.
	Put(ctx context.Context, key string, data []byte, when Condition) error
	// Upload writes an object of more than [PartSize] bytes, holding a few parts at a time. It repeats a part
	// that fails. If reading content fails, it writes no object. content never gives
	// [io.ErrUnexpectedEOF].
	Upload(ctx context.Context, key string, content io.Reader, when Condition) error
	// Delete removes an object. It may or may not fail if there is none.
	Delete(ctx context.Context, key string) error
}

// A Condition says when a write takes effect.
type Condition int

const (
	// Always replaces any object of that key.
	Always Condition = iota
	// IfAbsent fails with [io/fs.ErrExist] if there is an object of that key.
	IfAbsent
)

// An Object describes an object, or a prefix that stands for several.
type Object struct {
	Key     string
	Size    int64
	ModTime time.Time // exactly as Hadoop's connector reports it, since a NodeManager compares the two
	Version string    // differs after the content has changed
	Folder  bool      // its metadata says that it stands for a directory
}

// A Query selects the objects whose keys have a prefix.
type Query struct {
	Prefix string
	// Shallow lists keys that have a slash after the prefix only once, up to and including that slash.
	Shallow bool
	// Limit is the most entries that the page may have, from 1 to 1000.
	Limit int32
	// Cursor is [Page.Next] of the page before, if any.
	Cursor string
}

// A Page is a part of a listing. It may be empty even if it is not the last.
type Page struct {
	Objects []Object // in any order
	Next    string   // empty for the last page
}

// A Driver returns the bucket that a site names. It sends no request.
type Driver func(*Site) (Bucket, error)

var drivers sync.Map // of Driver, by the name of its package

// Register makes a driver known, by the name of its package below dfs.
func Register(name string, d Driver) { drivers.Store(name, d) }

// Registered returns a driver, or nil if the program does not import it.
func Registered(name string) Driver {
	value, _ := drivers.Load(name)
	d, _ := value.(Driver)
	return d
}
