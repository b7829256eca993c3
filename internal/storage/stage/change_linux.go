package stage

import (
	"io/fs"
	"syscall"
	"time"
)

// changeOf returns which file this is, and when it last changed in any way.
func changeOf(info fs.FileInfo) (device, inode uint64, changed time.Time) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0, 0, time.Time{}
	}
	return uint64(stat.Dev), stat.Ino, time.Unix(stat.Ctim.Unix()) //nolint:unconvert // not on every processor
}
