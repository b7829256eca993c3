package rm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/storage/stage"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// A File is a file, directory or archive that containers need. Set one of Path
// and URL.
type File struct {
	// Name is its path in the working directory. The default is the last element
	// of Path or URL.
	Name string
	// Path is a local file or directory to stage.
	Path string
	// URL is a file that the nodes can already reach, named as package dfs takes
	// it. It must not change while the application runs. One whose last element
	// a node would misread is copied to the staging directory.
	URL string
	// Unpack makes Name a directory with the content of a .zip, .jar, .tar,
	// .tar.gz or .tgz file.
	Unpack bool
	// Cache ships the file once, and not with each application. A Path goes to
	// the user's cache in the staging directory, where later submissions of the same
	// content find it. The nodes keep their copies for all the user's applications,
	// those of a URL too. So the content outlasts the application: cache no secret.
	Cache bool
	// TasksOnly keeps the file out of the AM's working directory, so that the AM
	// starts without waiting for its node to fetch and unpack it.
	TasksOnly bool
	// Visibility says who shares a node's copy. The default is this application
	// alone, and [records.VisibleToUser] is the same as Cache. [records.VisibleToAll]
	// is for a URL that everyone may read, as staged files are private.
	Visibility records.Visibility
}

// visibility is Visibility, or what Cache makes of it.
func (f File) visibility() records.Visibility {
	if f.Cache {
		return max(f.Visibility, records.VisibleToUser)
	}
	return f.Visibility
}

func (f File) name() string {
	if f.Name != "" {
		return f.Name
	}
	if f.Path != "" {
		absolute, _ := filepath.Abs(f.Path) // to name "." and ".." too
		return filepath.Base(cmp.Or(absolute, f.Path))
	}
	if u, err := url.Parse(f.URL); err == nil && u.Scheme != "" && u.Path != "" {
		return path.Base(u.Path) // a URL has escapes, and a plain path none
	}
	return path.Base(f.URL)
}

func validateFiles(files []File) error {
	taken := map[string]bool{programLink: true, keytabLink: true, amenv.SiteLink: true, amenv.Krb5ConfLink: true}
	for i, f := range files {
		if (f.Path == "") == (f.URL == "") {
			return fmt.Errorf("in Files[%d], set exactly one of Path and URL", i)
		}
		switch {
		case f.Visibility < records.VisibleToApplication || f.Visibility > records.VisibleToAll:
			return fmt.Errorf("in Files[%d], there is no such thing as %v", i, f.Visibility)
		case f.Visibility == records.VisibleToAll && f.Path != "":
			return fmt.Errorf("in Files[%d], a staged file is private, so a node would refuse it as visible to all; "+
				"set Cache, or put it where everyone may read it and give its URL", i)
		}
		if err := script.CheckFileName(f.name()); err != nil {
			return fmt.Errorf("in Files[%d], %w; give the file another Name", i, err)
		}
		if taken[f.name()] {
			return fmt.Errorf("in Files[%d], the name %q is taken; give the file another Name", i, f.name())
		}
		taken[f.name()] = true
	}
	if err := script.CheckNesting(taken); err != nil {
		return fmt.Errorf("in Files, %w", err)
	}
	return nil
}

// inspectFiles looks at the spec's Files, and refuses those that could not
// arrive. It uploads nothing.
func (c *Client) inspectFiles(ctx context.Context, p *plan) ([]parcel, error) {
	parcels := make([]parcel, len(p.Files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxUploads)
	for i, f := range p.Files {
		group.Go(func() error {
			var memo stage.Memo
			if p.caches(f) {
				memo = p.memo
			}
			source, err := c.inspectFile(ctx, f, memo)
			if err == nil && p.caches(f) {
				err = source.CheckNoCredentials(p.Keytab)
			}
			if err != nil {
				return err
			}
			parcels[i] = parcel{f.name(), source, p.caches(f)}
			return c.checkRelease(ctx, source)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("in Files: %w", err)
	}
	return parcels, c.checkListing(p, parcels)
}

func (c *Client) inspectFile(ctx context.Context, f File, memo stage.Memo) (*stage.Source, error) {
	if f.URL != "" {
		kind := records.File
		if f.Unpack {
			kind = records.Archive
		}
		source, err := stage.URL(ctx, c.mounts(), f.URL, kind)
		if err == nil && f.Visibility == records.VisibleToAll {
			err = source.CheckPublic(ctx, c.mounts())
		}
		return source, err
	}
	switch info, err := os.Stat(f.Path); {
	case err != nil:
		return nil, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a directory; save its content in a file", f.Path)
	case f.Unpack || info.IsDir():
		return memo.Archive(ctx, f.Path)
	}
	return memo.File(f.Path)
}

// checkRelease refuses a file that only Hadoop 2 can deliver, unless the cluster may be one.
func (c *Client) checkRelease(ctx context.Context, source *stage.Source) error {
	failure := source.CheckOnHadoop3(c.dialer.Config())
	if failure == nil {
		return nil
	}
	if old, err := c.isOldCluster(ctx); err != nil || old {
		return err
	}
	return failure
}

// checkListing refuses more files than one variable of the AM's environment can
// list. It goes by the longest that their entries can become.
func (c *Client) checkListing(p *plan, parcels []parcel) error {
	if p.Unmanaged { // it gets the list without a process being started
		return nil
	}
	const longID = "application_1234567890123_1234567"
	longest := slices.MaxFunc(p.roots, func(a, b root) int { return cmp.Compare(len(a.url), len(b.url)) })
	at, err := c.mounts().Locate(longest.url)
	if err != nil {
		return err
	}
	files := make(map[string]records.LocalResource, len(parcels))
	for i, parcel := range parcels {
		file := parcel.source.Forecast(at.Join(longID))
		if parcel.cached {
			if cached := parcel.source.ForecastCached(at, c.dialer.Credentials().User()); len(cached.URL) > len(file.URL) {
				file = cached
			}
		}
		file.ModTime = time.UnixMilli(1)
		files[parcel.name] = p.Files[i].listed(file, parcel.source)
	}
	text, err := amenv.EncodeFiles(files)
	if err == nil && script.CheckText(script.Value(text)) != nil {
		return fmt.Errorf("%d Files are more than the AM's environment can list; put them in a directory, and name that", len(files))
	}
	return err
}

// listed returns the file's resource as the AM is told of it. Its time is as the nodes
// compare it, which is also the shortest to write. A copy in the application's own
// directory is never visible beyond it, as no other could use what the nodes would keep.
func (f File) listed(file records.LocalResource, source *stage.Source) records.LocalResource {
	if source.InPlace() {
		file.Visibility = f.visibility()
	}
	file.ModTime = file.ModTime.UTC().Truncate(time.Millisecond)
	return file
}
