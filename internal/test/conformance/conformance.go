// Package conformance is the one suite that every storage back end passes: what staging needs of files, and all that
// the change log promises.
package conformance

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/storage/store/storetest"
	"github.com/yarnam/yarnam/rpc"
)

// patience bounds each test. Only one that fails gets near it.
const patience = 10 * time.Minute

// A Backend is a place to test.
type Backend struct {
	// Dir is the URL of a directory that the suite may fill.
	Dir string
	// Dialer returns a new client's dialer. Each of its operations or requests goes through hook, unless that is nil.
	// If the hook fails without calling do, an object store is to answer that it is busy. If it fails after calling
	// do, the reply is to be lost.
	Dialer func(t *testing.T, hook storetest.Hook) *rpc.Dialer
}

// Run runs the suite, each part in a directory of its own.
func Run(t *testing.T, b Backend) {
	t.Helper()
	parts := []part{
		{"Files", testFiles}, {"Names", testNames}, {"Directories", testDirectories}, {"LargeFile", testLargeFile},
		{"PutIfAbsent", testPutIfAbsent}, {"Closed", testClosed},
		{"LogLife", testLogLife}, {"RivalOpeners", testRivalOpeners}, {"Takeovers", testTakeovers},
		{"PausedWriter", testPausedWriter}, {"DeletedLog", testDeletedLog}, {"LogFaults", testLogFaults},
	}
	if newPlace(t, b, "").at.IsObject() {
		parts = append(parts, part{"FileFaults", testFileFaults}, part{"LongListing", testLongListing})
	}
	for _, part := range parts {
		t.Run(part.name, func(t *testing.T) { part.run(newPlace(t, b, part.name)) })
	}
}

type part struct {
	name string
	run  func(*place)
}

// A place is one test's directory, and a client without faults.
type place struct {
	*testing.T
	ctx     context.Context
	backend Backend
	dir     string
	files   *dfs.FS
	store   store.Store
	at      store.Location
}

func newPlace(t *testing.T, b Backend, name string) *place {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	p := &place{T: t, ctx: ctx, backend: b, dir: b.Dir + "/" + name}
	p.files = p.connect(nil)
	var err error
	p.store, p.at, err = (*store.Mounts)(p.files).Open(p.dir)
	p.check(err)
	return p
}

func (p *place) connect(hook storetest.Hook) *dfs.FS {
	files, err := dfs.New(p.backend.Dialer(p.T, hook))
	p.check(err)
	p.Cleanup(func() { _ = files.Close() })
	return files
}

// url returns the URL of an entry of the directory.
func (p *place) url(name string) string { return p.at.Join(name).String() }

func (p *place) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// want fails the test unless err matches target.
func (p *place) want(target, err error, what string) {
	p.Helper()
	if !errors.Is(err, target) {
		p.Fatalf("%s: got %v, want %v", what, err, target)
	}
}

// failure drops a result.
func failure[T any](_ T, err error) error { return err }
