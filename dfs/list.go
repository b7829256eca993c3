package dfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/internal/storage/store"
)

// Info describes a file or a directory.
type Info struct {
	// URL is its full name, which every method of an [FS] takes.
	URL string
	// Name is the last element of its path.
	Name string
	// Size is a file's length in bytes, and zero for a directory. Of an HDFS file that is still being written,
	// more may be readable.
	Size int64
	// ModTime is when it was last changed. It is zero for a directory of an object store or a mount table.
	ModTime time.Time
	// Dir tells a directory from a file.
	Dir bool
}

func describe(l store.Location, info store.Info) Info {
	if info.Dir {
		info.Size = 0
	}
	return Info{URL: l.String(), Name: path.Base(l.Path), Size: info.Size, ModTime: info.ModTime, Dir: info.Dir}
}

// Stat describes a file or a directory.
func (f *FS) Stat(ctx context.Context, name string) (Info, error) {
	if dir, links := f.mounts().LinksIn(name); links != nil {
		return describe(dir, store.Info{Dir: true}), nil
	}
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return Info{}, err
	}
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return Info{}, err
	}
	return describe(l, info), nil
}

// List describes the entries of a directory, sorted by name. Like Hadoop's listStatus, it takes a file too, and
// then describes that alone. The links of a mount table appear as directories, and hide entries of their names.
func (f *FS) List(ctx context.Context, name string) ([]Info, error) {
	infos, err := f.list(ctx, name)
	dir, links := f.mounts().LinksIn(name)
	if links == nil || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return infos, err
	}
	infos = slices.DeleteFunc(infos, func(info Info) bool {
		_, hidden := slices.BinarySearch(links, info.Name)
		return hidden
	})
	for _, link := range links {
		infos = append(infos, describe(dir.Join(link), store.Info{Dir: true}))
	}
	slices.SortFunc(infos, func(a, b Info) int { return cmp.Compare(a.Name, b.Name) })
	return infos, nil
}

func (f *FS) list(ctx context.Context, name string) ([]Info, error) {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return nil, err
	}
	info, err := s.Stat(ctx, l.Path)
	if err != nil {
		return nil, err
	}
	if !info.Dir {
		return []Info{describe(l, info)}, nil
	}
	entries, err := s.ReadDir(ctx, l.Path)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(entries))
	for i, entry := range entries {
		infos[i] = describe(l.Join(entry.Name), entry)
	}
	return infos, nil
}

// A Block is a range of a file's bytes.
type Block struct {
	Offset, Size int64
	// Hosts are the datanodes that store it, nearest first, by the names that a request's placement takes.
	// Only HDFS has any.
	Hosts []string
}

// nominalBlockSize is Hadoop's default for local files and for S3.
const nominalBlockSize = 32 << 20

// Blocks returns the blocks of a file, in order and without gaps. An empty file has none. A block group of an
// erasure-coded file is one block, with the hosts of all its parts. A file that is not on HDFS is cut into blocks
// of 32 MiB, so that a job can split its input in one way everywhere.
func (f *FS) Blocks(ctx context.Context, name string) ([]Block, error) {
	s, l, err := f.mounts().Open(name)
	if err != nil {
		return nil, err
	}
	info, err := statFile(ctx, s, l, "locate blocks of")
	if err != nil {
		return nil, err
	}
	var blocks []Block
	if h, ok := s.(*store.HDFS); ok {
		located, err := h.Blocks(ctx, l.Path)
		for _, block := range located {
			blocks = append(blocks, Block(block))
		}
		return blocks, err
	}
	for offset := int64(0); offset < info.Size; offset += nominalBlockSize {
		blocks = append(blocks, Block{Offset: offset, Size: min(nominalBlockSize, info.Size-offset)})
	}
	return blocks, nil
}

// statFile is Stat for an operation that a directory does not have.
func statFile(ctx context.Context, s store.Store, l store.Location, op string) (store.Info, error) {
	info, err := s.Stat(ctx, l.Path)
	if err == nil && info.Dir {
		err = &fs.PathError{Op: op, Path: l.String(), Err: syscall.EISDIR}
	}
	return info, err
}
