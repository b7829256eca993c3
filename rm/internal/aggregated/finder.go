package aggregated

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
)

// ErrUnlisted is matched by the error for a directory that cannot be listed.
var ErrUnlisted = errors.New("cannot list the aggregated logs")

const (
	maxSearches    = 8 // nodes whose files are read at a time
	checksumSuffix = "-checksum"
)

// uploadTime ends the name of a file if its node may write several. A port has fewer digits.
var uploadTime = regexp.MustCompile(`_(\d{6,18})$`)

// A Finder looks for one container's logs. It reads each of the node's files once, for as long as that stays the same.
type Finder struct {
	fs          *dfs.FS
	directories []string
	container   records.Container
	name        string // of its node's files, once they are found
	found       string // a directory that exists
	underWay    bool

	mu      sync.Mutex
	scanned map[string]scanned // by URL
}

type scanned struct {
	size  int64
	parts []Part
}

// NewFinder returns a finder that looks in some directories.
func NewFinder(fs *dfs.FS, directories []string) *Finder {
	return &Finder{fs: fs, directories: directories, scanned: map[string]scanned{}}
}

// Directory returns the URL of a directory that [Finder.Parts] has found, or "".
func (f *Finder) Directory() string { return f.found }

// UnderWay reports whether the last call of [Finder.Parts] saw a TFile that the container's node may be writing.
func (f *Finder) UnderWay() bool { return f.underWay }

// Parts returns what has been uploaded of all the container's log files, oldest first. The container is the
// same in each call. Without its Node or HTTPAddress, all nodes' files are searched.
func (f *Finder) Parts(ctx context.Context, c records.Container) ([]Part, error) {
	f.container = c
	nodes, err := f.list(ctx)
	parts, searchErr := f.search(ctx, nodes)
	if len(parts) > 0 || searchErr != nil {
		return parts, searchErr
	}
	return nil, err
}

// An upload is one of a node's files.
type upload struct {
	dfs.Info
	time int64
}

// list returns the files of each node that may be the container's. With an error it returns those that it could list.
func (f *Finder) list(ctx context.Context) (nodes map[string][]upload, err error) {
	nodes, f.underWay = map[string][]upload{}, false
	for _, dir := range f.directories {
		entries, listErr := f.fs.List(ctx, dir)
		if listErr == nil && f.found == "" {
			f.found, listErr = f.fs.Resolve(dir)
		}
		if listErr != nil && !errors.Is(listErr, fs.ErrNotExist) {
			err = cmp.Or(err, fmt.Errorf("%w: %w", ErrUnlisted, listErr))
		}
		for _, entry := range entries {
			node, temporary := strings.CutSuffix(entry.Name, ".tmp")
			time := entry.ModTime.UnixMilli()
			if match := uploadTime.FindStringSubmatch(node); match != nil {
				node = strings.TrimSuffix(node, match[0])
				time, _ = strconv.ParseInt(match[1], 10, 64) // the pattern has checked it
			}
			switch {
			case strings.HasSuffix(node, ".har"):
				err = cmp.Or(err, fmt.Errorf("%s: %w: \"mapred archive-logs\" has packed the logs into a Hadoop archive", entry.URL, errors.ErrUnsupported))
			case entry.Dir, strings.HasPrefix(node, "."), strings.HasSuffix(node, checksumSuffix), !f.mayBeOn(node):
			case temporary:
				f.underWay = true
			default:
				nodes[node] = append(nodes[node], upload{entry, time})
			}
		}
	}
	return nodes, err
}

// mayBeOn takes the name of a node's files.
func (f *Finder) mayBeOn(node string) bool {
	host, _, _ := net.SplitHostPort(f.container.HTTPAddress) // an empty one is unknown
	switch {
	case f.name != "":
		return node == f.name
	case f.container.Node.Host != "":
		return node == strings.ReplaceAll(f.container.Node.String(), ":", "_")
	}
	return host == "" || strings.Contains(node, strings.ReplaceAll(host, ":", "_"))
}

// search reads nodes' files until one has the container. The failure of another's then does not matter.
func (f *Finder) search(ctx context.Context, nodes map[string][]upload) ([]Part, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		group  errgroup.Group
		first  sync.Once
		parts  []Part
		broken error
	)
	group.SetLimit(maxSearches)
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		group.Go(func() error {
			found, err := f.partsOn(ctx, nodes[node])
			if len(found) > 0 {
				first.Do(func() { f.name, parts, broken = node, found, err })
				cancel()
			}
			return err
		})
	}
	if err := group.Wait(); len(parts) == 0 {
		return nil, err
	}
	return parts, broken
}

// partsOn returns with an error the parts in the files that it could read.
func (f *Finder) partsOn(ctx context.Context, uploads []upload) (parts []Part, err error) {
	slices.SortStableFunc(uploads, func(a, b upload) int { return cmp.Compare(a.time, b.time) })
	for _, u := range uploads {
		found, scanErr := f.partsIn(ctx, u.Info)
		if !errors.Is(scanErr, fs.ErrNotExist) { // a node deletes its oldest
			parts, err = append(parts, found...), cmp.Or(err, scanErr)
		}
	}
	return parts, err
}

func (f *Finder) partsIn(ctx context.Context, info dfs.Info) (parts []Part, err error) {
	f.mu.Lock()
	known, ok := f.scanned[info.URL]
	f.mu.Unlock()
	if ok && known.size == info.Size {
		return known.parts, nil
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	file := &file{ctx: ctx, fs: f.fs}
	defer file.close()
	err = file.with(info.URL, func(r io.ReaderAt) (err error) {
		parts, err = scan(r, info.Size, f.container.ID, func() int64 { return f.formerLength(ctx, info) })
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range parts {
		parts[i].url = info.URL
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scanned[info.URL] = scanned{info.Size, parts}
	return parts, nil
}

// formerLength returns the length of an IFile before the upload that is under way, or -1.
func (f *Finder) formerLength(ctx context.Context, info dfs.Info) int64 {
	content, _ := f.fs.ReadFile(ctx, uploadTime.ReplaceAllString(info.URL, "")+checksumSuffix) // without it, the IFile has the error
	if name, length, ok := parseChecksumFile(content); ok && name == info.Name {
		return length
	}
	return -1
}
