package rm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/kept"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// ErrResumed means that another application has taken over the log that [Spec.Resume] names.
var ErrResumed = errors.New("it has been resumed already")

// A predecessor is an application that has ended, and whose log a new one takes over.
type predecessor struct {
	*Application
	dir, log string
}

// findPredecessor returns nil if spec resumes nothing, and an error if it cannot resume what it names.
func (c *Client) findPredecessor(ctx context.Context, spec Spec) (_ *predecessor, err error) {
	if spec.Resume == (records.ApplicationID{}) {
		return nil, nil //nolint:nilnil // as documented
	}
	p := &predecessor{Application: c.AttachIn(spec.Resume, spec.StagingDir)}
	if p.dir, err = p.directory(ctx); err == nil {
		p.log, err = p.logIn(ctx, p.dir)
	}
	if err == nil {
		err = p.check(ctx)
	}
	return p, p.explain(err)
}

func (p *predecessor) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("resume %s: %w", p.id, err)
}

func (p *predecessor) check(ctx context.Context) error {
	r, _, err := kept.Read(ctx, p.client.fs, p.dir)
	if err != nil {
		return err
	}
	if _, err := p.client.fs.Stat(ctx, p.log); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it has succeeded, or its change log has expired, was not kept or is in another staging directory: %w", err)
	} else if err != nil {
		return err
	}
	over := !r.Until.IsZero() || p.client.isAbandoned(r)
	switch report, err := p.Report(ctx); {
	case errors.Is(err, rpc.ErrApplicationNotFound):
		if !over {
			return fmt.Errorf("%w, for all that can be told: this ResourceManager does not know it, and it may run on another", ErrNotEnded)
		}
	case err != nil:
		return err
	case !report.State.Ended():
		return fmt.Errorf("%w: it is %v; wait for it, or kill it", ErrNotEnded, report.State)
	case report.Err() == nil:
		return errors.New("it has succeeded, so nothing is left to do")
	}
	if earlier, err := p.client.fs.ReadFile(ctx, below(p.dir, kept.Incomplete)); err == nil {
		return fmt.Errorf("it was never submitted, as its client ended while it took over the log of %s: resume that one", earlier)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.checkSuccessor(ctx, records.ApplicationID{})
}

// checkSuccessor fails if any application but own has claimed the log.
func (p *predecessor) checkSuccessor(ctx context.Context, own records.ApplicationID) error {
	claim := below(p.dir, kept.Successor)
	switch id, err := p.client.fs.ReadFile(ctx, claim); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || string(id) == own.String():
		return err
	default:
		return fmt.Errorf("%w, by %s: resume that one instead, or remove %s if it was never submitted", ErrResumed, id, claim)
	}
}

// handOver claims the log for a new application, and copies what stands of it into that one's empty log.
// A nil predecessor has none.
func (p *predecessor) handOver(ctx context.Context, s *staged) error {
	if p == nil {
		return nil
	}
	files, incomplete := p.client.fs, below(s.place.dir, kept.Incomplete)
	store, claim, err := p.client.mounts().Open(below(p.dir, kept.Successor))
	if err == nil {
		err = files.WriteFile(ctx, incomplete, []byte(p.id.String()))
	}
	if err == nil {
		err = store.PutIfAbsent(ctx, claim.Path, strings.NewReader(s.id.String()))
	}
	if errors.Is(err, fs.ErrExist) { // which our own claim may have caused, if its reply was lost
		err = p.checkSuccessor(ctx, s.id)
	}
	if err == nil {
		err = p.copyLog(ctx, s.changeLog)
	}
	if err == nil {
		err = copyTree(ctx, files, below(p.dir, kept.State), below(s.place.dir, kept.State))
	}
	if err == nil {
		err = files.RemoveAll(ctx, incomplete)
	}
	return p.explain(err)
}

// copyTree copies the files below a directory, which need not exist.
func copyTree(ctx context.Context, files *dfs.FS, from, to string) error {
	entries, err := files.List(ctx, from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		copyEntry := copyFile
		if entry.Dir {
			copyEntry = copyTree
		}
		if err := copyEntry(ctx, files, entry.URL, below(to, url.PathEscape(entry.Name))); err != nil {
			return err
		}
	}
	return err
}

func copyFile(ctx context.Context, files *dfs.FS, from, to string) error {
	content, err := files.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	return files.WriteFrom(ctx, to, content)
}

// takeBack gives up the claim of an application that will not run.
func (p *predecessor) takeBack(ctx context.Context, successor records.ApplicationID) error {
	if p == nil {
		return nil
	}
	claim := below(p.dir, kept.Successor)
	if id, _ := p.client.fs.ReadFile(ctx, claim); string(id) != successor.String() { // a later resume tells of a claim that is left
		return nil
	}
	return p.explain(p.client.fs.RemoveAll(ctx, claim[:strings.LastIndexByte(claim, '/')]))
}

func (p *predecessor) copyLog(ctx context.Context, dir string) error {
	// Opening it as the last of all attempts fences out an AM that has yet to notice its end.
	from, err := changelog.Open(ctx, p.client.fs, p.log, changelog.Options{Attempt: math.MaxInt32, History: true})
	if err != nil {
		return err
	}
	_ = from.Close() // it cannot fail
	to, err := changelog.Open(ctx, p.client.fs, dir, changelog.Options{MaxStateSize: math.MaxInt64})
	if err != nil {
		return err
	}
	defer to.Close()

	const batchSize = changelog.MaxCommitSize / 8
	var batch []changelog.Record
	size := 0
	for changes, weight := range inheritance(from.State()) {
		if batch, size = append(batch, changes...), size+weight; size >= batchSize {
			if err := to.Commit(ctx, batch...); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	return to.Commit(ctx, batch...)
}

// inheritance yields the records that make an empty log hold the values of s, and its tasks and groups that
// succeeded. With each lot comes about its size, in bytes.
func inheritance(s changelog.State) iter.Seq2[[]changelog.Record, int] {
	const overhead = 512
	succeeded := func(name string) bool { return s.Tasks[name].Outcome == changelog.Succeeded }
	return func(yield func([]changelog.Record, int) bool) {
		for key, value := range s.Values {
			if !yield([]changelog.Record{changelog.Put{Key: key, Value: value}}, overhead+len(key)+len(value)) {
				return
			}
		}
		for _, g := range s.Groups { // the members end together
			if slices.ContainsFunc(g.Members, succeeded) && !yield([]changelog.Record{changelog.GroupChanged{Group: g}}, overhead*len(g.Members)) {
				return
			}
		}
		for name, t := range s.Tasks {
			if succeeded(name) && !yield(recordsOf(t), overhead+3*(len(name)+len(t.Version))+len(t.Exit.Diagnostics)+len(t.Last.Result)) {
				return
			}
		}
	}
}

// recordsOf returns the records that leave a task that has ended as it is.
func recordsOf(t changelog.Task) (changes []changelog.Record) {
	if t.Last.Task != "" {
		changes = append(changes, changelog.ContainerAdded{Container: t.Last}, changelog.ContainerRemoved{ID: t.Last.ID, Exit: t.Exit, Time: t.Exited})
	}
	return append(changes,
		changelog.TaskRetried{Name: t.Name, Retries: t.Retries}, changelog.TaskEnded{Name: t.Name, Version: t.Version, Outcome: t.Outcome, Cause: t.Cause})
}
