package dfs

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/yarnam/yarnam/internal/store"
	"github.com/yarnam/yarnam/records"
)

// StageArchive is like [FS.StageFile] for an archive that the NodeManager unpacks: a .zip, .jar, .tar,
// .tar.gz or .tgz file, or a directory. A directory is packed with its modes and symbolic links, and its
// entries appear right under the name that the container gives the resource.
func (f *FS) StageArchive(ctx context.Context, dir, localPath string) (records.LocalResource, error) {
	info, err := os.Stat(localPath)
	if err != nil {
		return records.LocalResource{}, err
	}
	stage := f.stageDirectory
	if !info.IsDir() {
		stage = f.StageFile
		if err := store.CheckArchiveName(localPath); err != nil {
			return records.LocalResource{}, err
		}
	}
	resource, err := stage(ctx, dir, localPath)
	if err != nil {
		return records.LocalResource{}, err
	}
	resource.Type = records.Archive
	return resource, nil
}

func (f *FS) stageDirectory(ctx context.Context, dir, localPath string) (records.LocalResource, error) {
	packed, err := os.CreateTemp("", "yarnam-archive-")
	if err != nil {
		return records.LocalResource{}, err
	}
	defer func() {
		_ = packed.Close()
		_ = os.Remove(packed.Name())
	}()
	if err := pack(interruptible{ctx.Err, packed}, localPath); err != nil {
		return records.LocalResource{}, fmt.Errorf("pack %s: %w", localPath, err)
	}
	abs, err := filepath.Abs(localPath) // to name "." too
	if err != nil {
		return records.LocalResource{}, err
	}
	return f.stage(ctx, dir, filepath.Base(abs)+".tar.gz", packed)
}

// pack writes a directory as a compressed tar archive. An unchanged directory gives the same bytes.
func pack(w io.Writer, dir string) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipped)
	if err := archive.AddFS(os.DirFS(dir)); err != nil {
		return err
	}
	return errors.Join(archive.Close(), zipped.Close())
}

// An interruptible writer fails once stopped returns an error.
type interruptible struct {
	stopped func() error
	w       io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.stopped(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}
