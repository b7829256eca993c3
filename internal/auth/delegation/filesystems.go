package delegation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/yarnam/yarnam/internal/storage/remotelogs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/rpc"
)

// A fileSystem is an HDFS that an application may use, by whichever of its names.
type fileSystem struct {
	root    store.Location
	server  rpc.Service
	service string   // what its tokens carry
	paths   []string // that the application is sure to use
}

func (s *fileSystem) needed() bool { return len(s.paths) > 0 }

// A place is a name that an application may use.
type place struct {
	name string
	// own is true if the application has chosen it. One that the site has chosen may be on a kind of
	// file system that only the nodes know.
	own bool
}

// fileSystems returns each HDFS that holds a place or is mounted below one.
func (f *fetcher) fileSystems(ctx context.Context, names []string) ([]*fileSystem, error) {
	places := []place{{name: "/"}}
	for _, name := range names {
		places = append(places, place{name: name, own: true})
	}
	// NodeManagers upload the logs with the application's tokens.
	if site := f.dialer.Config(); remotelogs.Enabled(site) {
		places = append(places, place{name: remotelogs.Root(site)})
	}
	list := newFileSystemList(f.dialer)
	for _, p := range places {
		mounts := f.mounts.MountsBelow(p.name)
		switch at, err := f.mounts.Locate(p.name); {
		case err == nil && p.name == "/" && len(mounts) > 0: // the fallback is a link like the others
			mounts = append(mounts, store.Mount{Name: at.String(), Location: at})
		case err == nil:
			if err := list.add(ctx, at, true); err != nil {
				return nil, err
			}
		case errors.Is(err, fs.ErrNotExist) && len(mounts) > 0: // a directory that holds only links
		case p.own:
			return nil, fmt.Errorf("getting a delegation token: %w", err)
		default:
			f.doWithout(p.name, err)
		}
		for _, mount := range mounts {
			if mount.Err == nil {
				mount.Err = list.add(ctx, mount.Location, false)
			}
			if mount.Err != nil {
				f.doWithout(mount.Name, mount.Err)
			}
		}
	}
	return list.systems, nil
}

// A fileSystemList holds each HDFS once.
type fileSystemList struct {
	dialer      *rpc.Dialer
	systems     []*fileSystem
	byAuthority map[string]*fileSystem // spares a table of many links a look-up for each
}

func newFileSystemList(d *rpc.Dialer) *fileSystemList {
	return &fileSystemList{dialer: d, byAuthority: map[string]*fileSystem{}}
}

// add notes a location, unless it is on a file system without tokens.
func (l *fileSystemList) add(ctx context.Context, at store.Location, sure bool) error {
	if at.Scheme != store.SchemeHDFS {
		return nil
	}
	system, err := l.named(ctx, at.Authority)
	if err == nil && sure {
		system.paths = append(system.paths, at.Path)
	}
	return err
}

func (l *fileSystemList) named(ctx context.Context, authority string) (*fileSystem, error) {
	if system := l.byAuthority[authority]; system != nil {
		return system, nil
	}
	server, err := l.dialer.NameNode(authority)
	if err != nil {
		return nil, err
	}
	service, err := l.dialer.TokenService(ctx, server)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(l.systems, func(s *fileSystem) bool { return s.service == service })
	if i < 0 {
		root := store.Location{Scheme: store.SchemeHDFS, Authority: authority, Path: "/"}
		i, l.systems = len(l.systems), append(l.systems, &fileSystem{root: root, server: server, service: service})
	}
	l.byAuthority[authority] = l.systems[i]
	return l.systems[i], nil
}
