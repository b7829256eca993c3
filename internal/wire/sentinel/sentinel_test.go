package sentinel_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/wire/sentinel"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/pool"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

var shared = map[string][]error{
	"ErrTimedOut":         {amrm.ErrTimedOut, master.ErrTimedOut},
	"ErrTooLarge":         {changelog.ErrTooLarge, rpc.ErrTooLarge},
	"ErrUnavailable":      {changelog.ErrUnavailable, rpc.ErrUnavailable},
	"ErrUnknownContainer": {amrm.ErrUnknownContainer, nm.ErrUnknownContainer},
}

// distinct are the names whose subjects differ: an application, a container, a task, an ask, an item, a service or a log.
var distinct = map[string][]error{
	"ErrCanceled": {amrm.ErrCanceled, pool.ErrCanceled},
	"ErrEnded":    {nm.ErrEnded, rm.ErrEnded},
	"ErrFailed":   {master.ErrFailed, pool.ErrFailed, rm.ErrFailed},
	"ErrNotEnded": {master.ErrNotEnded, rm.ErrNotEnded},
	"ErrNotFound": {changelog.ErrNotFound, service.ErrNotFound},
	"ErrRejected": {amrm.ErrRejected, rm.ErrRejected},
	"ErrStopped":  {master.ErrStopped, pool.ErrStopped, service.ErrStopped},
}

func TestSentinelsOfDifferentMeaningsDoNotMatch(t *testing.T) {
	for name, errs := range distinct {
		for i, err := range errs {
			for j, target := range errs {
				if i != j && errors.Is(err, target) {
					t.Errorf("%s (%v) matches its namesake (%v)", name, err, target)
				}
			}
		}
	}
}

func TestSentinelsMatchByName(t *testing.T) {
	for name, errs := range shared {
		for targetName, targets := range shared {
			for _, err := range errs {
				for _, target := range targets {
					if got := errors.Is(fmt.Errorf("wrapped: %w", err), target); got != (name == targetName) {
						t.Errorf("%s (%v) matches %s (%v): %v", name, err, targetName, target, got)
					}
				}
			}
		}
	}
}

// A package that exports a sentinel under a name in use must join a table above.
func TestEverySharedNameIsChecked(t *testing.T) {
	declaration, ignored := regexp.MustCompile(`(?m)^(?:var |\t)(Err[A-Z]\w*) += `), regexp.MustCompile(`^(internal|examples|testdata|\..+)$`)
	module, counts := os.DirFS("../../.."), map[string]int{}
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && ignored.MatchString(entry.Name()):
			return fs.SkipDir
		case err != nil || path.Ext(name) != ".go":
			return err
		}
		source, err := fs.ReadFile(module, name)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			counts[string(match[1])]++
		}
		return err
	})
	if err != nil || len(counts) < len(shared) {
		t.Fatalf("found %d sentinels: %v", len(counts), err)
	}
	for name, count := range counts {
		if count != max(len(shared[name]), len(distinct[name]), 1) {
			t.Errorf("%d packages export %s, and the table has %d", count, name, len(shared[name]))
		}
	}
}

func TestExceptHidesOneSentinel(t *testing.T) {
	cause := fmt.Errorf("%w: %w", rpc.ErrTooLarge, &fs.PathError{Err: fs.ErrPermission})
	err := sentinel.Except(cause, changelog.ErrTooLarge)
	_, keepsType := errors.AsType[*fs.PathError](err)
	if errors.Is(err, changelog.ErrTooLarge) || !errors.Is(err, fs.ErrPermission) || !keepsType || err.Error() != cause.Error() {
		t.Errorf("got %#v", err)
	}
}
