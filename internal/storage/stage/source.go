// Package stage puts files where NodeManagers can fetch them, in two steps. Making a [Source] looks at a
// file, and refuses one that could not arrive. [Source.Stage] uploads it. So a caller with many files can
// refuse any of them before it has uploaded the first. A [Cache] keeps uploads for later applications.
package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/wire/script"
	"github.com/yarnam/yarnam/records"
)

// A Source is a file, an archive or a directory that is fit to be staged.
type Source struct {
	origin   string // for messages
	name     string // the last element of the copy's URL
	size     int64  // of the copy; for a directory, an upper bound
	kind     records.FileType
	warnings []warning
	// loop and packing are faults that only Hadoop 3 minds.
	loop, packing error

	// One of these two is set.
	open    func(context.Context) (io.ReadSeekCloser, error)
	inPlace *records.LocalResource

	info    fs.FileInfo // of a local file
	entries []entry     // of a local directory
	// fingerprint is the key of its note in a [Memo], and known is what that said. Either may be zero.
	fingerprint string
	known       identity

	upload atomic.Pointer[meter]
}

// A warning names the entries of an archive that will not arrive as they are, for one reason.
type warning struct {
	Message string
	Count   int
	Entries []string // the first few
}

func (s *Source) warn(message string, entries []string) {
	if len(entries) > 0 {
		s.warnings = append(s.warnings, warning{message, len(entries), entries[:min(len(entries), listedEntries)]})
	}
}

// CheckOnHadoop3 returns why the source would fail on a site's nodes if those run Hadoop 3.
func (s *Source) CheckOnHadoop3(site *conf.Config) error {
	failure := s.packing
	if s.loop != nil && site.Bool("yarn.nodemanager.log-container-debug-info.enabled", true) {
		failure = s.loop
	}
	if failure != nil {
		return fmt.Errorf("stage %s: %w", s.origin, failure)
	}
	return nil
}

// File returns the source for a local file.
func File(localPath string) (*Source, error) {
	info, err := os.Stat(localPath)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("stage %s: not a regular file (StageArchive takes a directory)", localPath)
	}
	if err := checkReadable(localPath); err != nil {
		return nil, err
	}
	open := func(context.Context) (io.ReadSeekCloser, error) { return os.Open(localPath) }
	return &Source{origin: localPath, name: safeName(filepath.Base(localPath)), size: info.Size(), open: open, info: info}, nil
}

func checkReadable(localPath string) error {
	file, err := os.Open(localPath)
	if err != nil {
		return err
	}
	return file.Close()
}

// Bytes returns the source for a file with the given name and content.
func Bytes(name string, data []byte) (*Source, error) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, `/\`) {
		return nil, fmt.Errorf("stage %q: want a file name without a directory", name)
	}
	open := func(context.Context) (io.ReadSeekCloser, error) {
		return closing{bytes.NewReader(data), func() error { return nil }}, nil
	}
	return &Source{origin: name, name: safeName(name), size: int64(len(data)), open: open}, nil
}

// closing gives content its own way to be closed.
type closing struct {
	io.ReadSeeker
	close func() error
}

func (c closing) Close() error { return c.close() }

// spool returns what write produces, in a temporary file that closing removes.
func spool(write func(io.Writer) error) (io.ReadSeekCloser, error) {
	file, err := os.CreateTemp("", "yarnam-stage-")
	if err != nil {
		return nil, err
	}
	content := closing{file, func() error { return errors.Join(file.Close(), os.Remove(file.Name())) }}
	if err := write(file); err != nil {
		_ = content.Close()
		return nil, err
	}
	return content, nil
}

// Archive returns the source for a local directory, or a local file that the node is to unpack.
func Archive(ctx context.Context, localPath string) (*Source, error) {
	return Memo{}.Archive(ctx, localPath)
}

// File is the function [File] for a source that is to be cached.
func (m Memo) File(localPath string) (*Source, error) {
	s, err := File(localPath)
	if err == nil {
		m.recognize(s)
	}
	return s, err
}

// Archive is the function [Archive] for a source that is to be cached. It does not inspect an archive again.
func (m Memo) Archive(ctx context.Context, localPath string) (*Source, error) {
	info, err := os.Stat(localPath)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		s, err := directory(ctx, localPath)
		if err == nil {
			m.recognize(s)
		}
		return s, err
	}
	if err := checkArchiveName(localPath); err != nil {
		return nil, err
	}
	s, err := File(localPath)
	if err != nil {
		return nil, err
	}
	if s.kind = records.Archive; m.recognize(s) {
		return s, nil
	}
	if err := s.inspectArchive(ctx, localPath); err != nil {
		return nil, fmt.Errorf("stage %s: %w", localPath, err)
	}
	return s, nil
}

// URL returns the source for a file that the nodes can reach already. It stays where it is, unless a node
// would misread its name.
func URL(ctx context.Context, m *store.Mounts, name string, kind records.FileType) (*Source, error) {
	s, l, err := m.Open(name)
	if err != nil {
		return nil, err
	}
	if kind == records.Archive {
		if err := checkArchiveName(l.String()); err != nil {
			return nil, err
		}
	}
	info, err := statResource(ctx, s, l)
	if err != nil {
		return nil, err
	}
	source := &Source{origin: l.String(), name: safeName(path.Base(l.Path)), size: info.Size, kind: kind}
	switch {
	case info.Dir && l.IsObject():
		return nil, fmt.Errorf("stage %s: a directory in an object store has no time by which a NodeManager could know it; put it in an archive", l)
	case script.CheckSource(path.Base(l.Path), kind == records.Archive) == nil:
		source.inPlace = &records.LocalResource{URL: l.String(), Size: info.Size, ModTime: info.ModTime, Type: kind}
	case info.Dir:
		return nil, fmt.Errorf("stage %s: a NodeManager would misread the name of this directory; rename it", l)
	default:
		source.open = func(ctx context.Context) (io.ReadSeekCloser, error) {
			return spool(func(w io.Writer) error {
				return s.Scan(ctx, l.Path, func(r io.Reader) error {
					_, err := io.Copy(w, r)
					return err
				})
			})
		}
	}
	return source, nil
}

// safeName returns a name that every node and file system takes, whatever its locale. The end is kept, as
// that tells the node how to unpack an archive.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune("\\\"'$`:/", r) {
			return '_'
		}
		return r
	}, name)
	if name == ".snapshot" { // HDFS reserves it
		return "_snapshot"
	}
	return name[max(0, len(name)-script.MaxSource):]
}
