package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const sample = `
-- go.mod --
module example.test/lib
go 1.26
-- a/a.go --
package a
import "example.test/lib/internal/hidden"
const Limit, Slack = 10, 0.2
type Options struct { Name string; count int }
type Event interface{ event(private) }
type Sink interface{ Put() }
type private int
type base struct{}
func (base) Promoted() {}
type Done struct{ base }
func (Done) event(private) {}
func (Done) Wait(seconds int) {}
type Box[T comparable] struct{ Value T }
func (b *Box[T]) Get() T { return b.Value }
func Open() *hidden.File { return nil }
func Zero[T any]() (zero T) { return }
// more
-- b/b.go --
package b
func F() {}
-- internal/hidden/hidden.go --
package hidden
type File struct{ Size int }
func Helper() {}
-- a/nested/go.mod --
module example.test/lib/a/nested
go 1.26
-- a/nested/nested.go --
package nested
func Collect() {}
`

func TestChanges(t *testing.T) {
	record := filepath.Join(t.TempDir(), "api.txt")
	check(t, run(options{root: unpack(t, sample), record: record, write: true, allowBreak: true}, t.Output()))
	for _, c := range []struct {
		name, from, to string
		want           error
		says           string
	}{
		{"nothing", "", "", nil, "3 packages"},
		{"a private field", "count int", "total uint", nil, ""},
		{"an internal function", "Helper", "Other", nil, ""},
		{"a function added", "// more", "func New() {}", errStale, "New: added"},
		{"a field added", "Name string;", "Name, Queue string;", errStale, "Queue: added"},
		{"a package added", "// more", "-- c/c.go --\npackage c\nvar V int", errStale, "lib/c: added"},
		{"a package removed", "b/b.go", "b/b.txt", errBroken, "lib/b: removed"},
		{"a nested module's function removed", "Collect", "collect", errBroken, "Collect: removed"},
		{"a field removed", "Name string;", "", errBroken, "Name: removed"},
		{"a parameter changed", "seconds int", "seconds int64", errBroken, "Wait: changed"},
		{"a type from another package", "func Open() *hidden.File { return nil }", "type File hidden.File\nfunc Open() *File { return nil }", errBroken, "Open: changed"},
		{"a constant changed", "0.2", "0.3", errBroken, "Slack: value changed"},
		{"no longer comparable", "count int", "count []int", errBroken, "comparable"},
		{"an interface widened", "Put()", "Put(); Flush()", errBroken, "Flush: added"},
		{"no longer an event", "func (Done) event(private) {}", "", errBroken, "no longer implements"},
		{"a promoted method removed", "Promoted", "promoted", errBroken, "Promoted"},
		{"a generic method removed", "Get()", "get()", errBroken, "Get: removed"},
		{"a generic function narrowed", "Zero[T any]", "Zero[T comparable]", errBroken, "Zero: changed"},
		{"an internal type that users reach", "Size int", "Size uint", errBroken, "Size: changed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(sample, c.from) {
				t.Fatalf("the sample has no %q", c.from)
			}
			var out strings.Builder
			err := run(options{root: unpack(t, strings.Replace(sample, c.from, c.to, 1)), record: record}, &out)
			if !errors.Is(err, c.want) || !strings.Contains(out.String(), c.says) {
				t.Errorf("got %v, want %v and %q in:\n%s", err, c.want, c.says, &out)
			}
		})
	}
}

func TestWriteRecordsGrowthAndRefusesABreak(t *testing.T) {
	record := filepath.Join(t.TempDir(), "api.txt")
	small, grown := unpack(t, sample), unpack(t, sample+"func New() {}\n")
	if err := run(options{root: small, record: record}, t.Output()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with no record: %v", err)
	}
	check(t, run(options{root: small, record: record, write: true, allowBreak: true}, t.Output()))
	check(t, run(options{root: grown, record: record, write: true}, t.Output()))
	if err := run(options{root: small, record: record, write: true}, t.Output()); !errors.Is(err, errBroken) {
		t.Errorf("writing a break: %v", err)
	}
	check(t, run(options{root: grown, record: record}, t.Output()))
}

func unpack(t *testing.T, archive string) string {
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	check(t, err)
	dir := t.TempDir()
	check(t, os.CopyFS(dir, files))
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
