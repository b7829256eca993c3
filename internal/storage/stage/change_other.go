//go:build !linux && !darwin

package stage

import (
	"io/fs"
	"time"
)

// changeOf knows no time of a file's last change here, so the file is read each time.
func changeOf(fs.FileInfo) (device, inode uint64, changed time.Time) { return 0, 0, time.Time{} }
