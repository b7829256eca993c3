package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/internal/storage/stage"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/records"
)

const maxUploads = 8 // at a time

// A plan is a spec that has been checked, with what to stage and where.
type plan struct {
	Spec
	roots   []root
	logRoot string       // empty unless the log lies apart
	resumed *predecessor // nil unless it resumes one
	limits  stage.Limits
	memo    stage.Memo
	parcels []parcel // those of Files, in order, and then Submit's own
}

// A place is where an application's files are.
type place struct {
	root string
	dir  string // its private directory, in root
	log  string // that of a change log that lies apart, if it has one
}

// staged is what Submit has prepared for an AM.
type staged struct {
	id        records.ApplicationID
	place     place
	changeLog string       // empty without one
	cache     *stage.Cache // nil if it does without
	secret    records.Token
	program   records.LocalResource
	keytab    records.LocalResource
	files     map[string]records.LocalResource
	settings  stagedSettings
	tokens    []records.Token
}

func (c *Client) mounts() *store.Mounts { return (*store.Mounts)(c.fs) }

// stage makes an application's directories, and fills them. After an error it has removed them. Where there
// is no room, it takes that of the cache's unused files and starts over. It does so under a new name, since
// the cache takes an application whose directory has gone for ended.
func (c *Client) stage(ctx context.Context, p *plan, newName func() (records.ApplicationID, string, error)) (*staged, error) {
	for first := true; ; first = false {
		id, name, err := newName()
		if err != nil {
			return nil, err
		}
		s := &staged{id: id}
		if err = c.makePlace(ctx, p, name, &s.place); err == nil {
			s.secret = rendezvous.NewToken(id, s.place.dir)
			err = c.fill(ctx, p, name, s)
		}
		if err == nil {
			return s, nil
		}
		if left := c.discard(ctx, s.place); left != nil || !first || !isFull(err) || !c.makeRoom(ctx, p.Spec, s.place.root) {
			return nil, errors.Join(err, left)
		}
	}
}

// makePlace notes in at each directory that it has made, after an error too.
func (c *Client) makePlace(ctx context.Context, p *plan, name string, at *place) (err error) {
	if at.root, err = c.makeInFirst(ctx, p.roots, name); err != nil {
		return err
	}
	if at.dir = below(at.root, name); p.logRoot == "" {
		return nil
	}
	log := below(p.logRoot, name+logSuffix)
	if err = c.makeLogDirectory(ctx, log); err == nil {
		at.log = log
	}
	return err
}

// remove removes an application's directories. Its own goes last, as it tells where the other is.
func (c *Client) remove(ctx context.Context, at place) error {
	for _, dir := range []string{at.log, at.dir} {
		if dir == "" {
			continue
		}
		if err := c.fs.RemoveAll(ctx, dir); err != nil {
			return fmt.Errorf("files may be left in %s: %w", dir, err)
		}
	}
	return nil
}

// discard is remove, even if ctx has ended.
func (c *Client) discard(ctx context.Context, at place) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	return c.remove(ctx, at)
}

// fill uploads the files and the secret, and creates the log, side by side. The
// tokens come first, as a refusal of them would waste the upload.
func (c *Client) fill(ctx context.Context, p *plan, name string, s *staged) error {
	own := []string{s.place.dir, cmp.Or(s.place.log, s.place.dir)}
	names := slices.Concat(p.urls(), p.FileSystems, own)
	tokens, err := delegation.Fetch(ctx, c.dialer, c.fs, names...)
	if err != nil {
		return err
	}
	s.tokens = slices.Concat(tokens, c.mounts().KeyTokens(append(names, "/")...), []records.Token{s.secret})
	group, ctx := errgroup.WithContext(ctx)
	if !p.NoChangeLog {
		group.Go(func() (err error) {
			s.changeLog, err = c.createLog(ctx, s.place)
			return err
		})
	}
	if p.Keep > 0 {
		group.Go(func() error { return c.newRecord(p.Keep).Write(ctx, c.fs, s.place.dir) })
	}
	group.Go(func() error { return rendezvous.WriteSecret(ctx, c.fs, s.secret) })
	group.Go(func() error { return c.upload(ctx, p, name, s) })
	return group.Wait()
}

// upload stages the plan's parcels, each in the cache or in the application's directory.
func (c *Client) upload(ctx context.Context, p *plan, name string, s *staged) (err error) {
	var shipment *stage.Shipment
	if s.cache, err = c.openCache(ctx, p.Spec, s.place.root); s.cache != nil {
		shipment, err = s.cache.For(ctx, name, p.memo)
	}
	if err != nil {
		return err
	}
	defer c.watchUploads(p.parcels, p.Progress)()
	resources := make([]records.LocalResource, len(p.parcels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxUploads)
	for i, parcel := range p.parcels {
		group.Go(func() (err error) {
			if parcel.cached && shipment != nil {
				resources[i], err = shipment.Stage(ctx, parcel.source)
			} else {
				resources[i], err = parcel.source.Stage(ctx, c.mounts(), s.place.dir)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.files = make(map[string]records.LocalResource, len(p.Files))
	for i, f := range p.Files {
		s.files[f.name()] = f.listed(resources[i], p.parcels[i].source)
	}
	own := func(link string) (none records.LocalResource) {
		if i := slices.IndexFunc(p.parcels, func(p parcel) bool { return p.name == link }); i >= 0 {
			return resources[i]
		}
		return none
	}
	s.program, s.keytab, s.settings = own(programLink), own(keytabLink), stagedSettings{own(amenv.SiteLink), own(amenv.Krb5ConfLink)}
	return nil
}

func (s Spec) urls() (urls []string) {
	for _, f := range s.Files {
		if f.URL != "" {
			urls = append(urls, f.URL)
		}
	}
	return urls
}
