//go:build unix

package store

import (
	"io/fs"
	"os/user"
	"strconv"
	"syscall"
)

// ownerOf returns the name of a local file's owner, or the number of one that has no name.
func ownerOf(info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return ""
	}
	id := strconv.FormatUint(uint64(stat.Uid), 10)
	if owner, err := user.LookupId(id); err == nil { // which knows the current user without a look-up
		return owner.Username
	}
	return id
}
