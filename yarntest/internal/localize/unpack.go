package localize

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/yarnam/yarnam/internal/pb"
)

// An unpacker writes an archive's entries under a root, which keeps them from escaping it.
type unpacker func(to *os.Root) error

// unpackerFor chooses by the file's name, as a NodeManager does. Nil means a plain copy, which is
// also what becomes of an archive with an unknown suffix.
func unpackerFor(k key) unpacker {
	switch name := strings.ToLower(k.source); {
	case k.kind == pb.LocalResourceType_FILE:
		return nil
	case strings.HasSuffix(name, ".jar") && k.kind == pb.LocalResourceType_PATTERN:
		return func(to *os.Root) error { return unjarMatching(to, k.source, k.pattern) }
	case strings.HasSuffix(name, ".jar"), strings.HasSuffix(name, ".zip"):
		return func(to *os.Root) error { return unzip(to, k.source, func(string) bool { return true }) }
	case strings.HasSuffix(name, ".tar"), strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		return func(to *os.Root) error { return untar(to, k.source, strings.HasSuffix(name, "gz")) }
	}
	return nil
}

func unpackInto(parent *os.Root, name string, unpack unpacker) error {
	if err := parent.Mkdir(name, 0o700); err != nil {
		return err
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return unpack(root)
}

// unjarMatching unpacks the entries that match pattern, and keeps the jar beside them.
func unjarMatching(to *os.Root, source, pattern string) error {
	if pattern == "" {
		pattern = ".*"
	}
	wanted, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return err
	}
	if err := unzip(to, source, wanted.MatchString); err != nil {
		return err
	}
	return copyTree(to, os.DirFS(filepath.Dir(source)), filepath.Base(source))
}

func unzip(to *os.Root, source string, wanted func(name string) bool) error {
	archive, err := zip.OpenReader(source)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() || !wanted(entry.Name) {
			continue
		}
		if err := copyFile(to, entry.Name, entry.Open); err != nil {
			return err
		}
	}
	return nil
}

func untar(to *os.Root, source string, compressed bool) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	var stream io.Reader = file
	if compressed {
		if stream, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := untarEntry(to, header, archive); err != nil {
			return err
		}
	}
}

func untarEntry(to *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := to.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return to.MkdirAll(name, 0o700)
	case tar.TypeReg:
		return writeFile(to, name, content)
	case tar.TypeSymlink:
		return to.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return to.Link(header.Linkname, name)
	}
	return nil
}
