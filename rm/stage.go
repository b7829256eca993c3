package rm

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/internal/storage/stage"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
)

const maxUploads = 8 // at a time

// staged is what Submit has prepared for an AM.
type staged struct {
	dir      string
	log      string // empty without a change log
	program  records.LocalResource
	keytab   records.LocalResource
	files    map[string]records.LocalResource
	settings stagedSettings
	tokens   []records.Token
}

func (c *Client) mounts() *store.Mounts { return (*store.Mounts)(c.fs) }

// stage uploads the files, the settings and the secret, and creates the log, side by side. The
// tokens come first, as a refusal of them would waste the upload.
func (c *Client) stage(ctx context.Context, spec Spec, sources []*stage.Source, dir string, secret records.Token) (*staged, error) {
	tokens, err := delegation.Fetch(ctx, c.dialer, c.fs, slices.Concat(spec.urls(), spec.FileSystems, []string{dir})...)
	if err != nil {
		return nil, err
	}
	s := &staged{dir: dir, files: map[string]records.LocalResource{}, tokens: append(tokens, secret)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxUploads)
	put := func(into *records.LocalResource, localPath string) {
		group.Go(func() (err error) {
			*into, err = c.fs.StageFile(ctx, dir, localPath)
			return err
		})
	}
	if !spec.Unmanaged {
		put(&s.program, spec.Program)
		if spec.Keytab != "" {
			put(&s.keytab, spec.Keytab)
		}
	}
	if !spec.NoChangeLog {
		s.log = below(dir, "changelog")
		group.Go(func() error { return changelog.Create(ctx, c.fs, s.log) })
	}
	group.Go(func() error { return rendezvous.WriteSecret(ctx, c.fs, secret) })
	group.Go(func() (err error) {
		s.settings, err = c.stageSettings(ctx, spec, dir)
		return err
	})
	files := make([]records.LocalResource, len(sources))
	for i, source := range sources {
		group.Go(func() (err error) {
			files[i], err = source.Stage(ctx, c.mounts(), dir)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, f := range spec.Files {
		files[i].Visibility = f.visibility()
		s.files[f.name()] = listed(files[i])
	}
	return s, nil
}

func (s Spec) urls() (urls []string) {
	for _, f := range s.Files {
		if f.URL != "" {
			urls = append(urls, f.URL)
		}
	}
	return urls
}
