package hdfsclient

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/yarnam/yarnam/conf"
)

const chunkSize = 512 // the bytes under one checksum, as the library writes them

// A layout is what the site files say of new files. Zero leaves a choice to the NameNode.
type layout struct {
	replication uint32
	blockSize   uint64
}

func layoutOf(site *conf.Config) (layout, error) {
	var l layout
	if value := site.Get("dfs.replication"); value != "" {
		n, err := site.Int("dfs.replication", 0)
		if err != nil || n < 1 || n > math.MaxInt16 {
			return layout{}, fmt.Errorf("dfs.replication is %q: want a number from 1 to %d", value, math.MaxInt16)
		}
		l.replication = uint32(n)
	}
	for _, key := range []string{"dfs.blocksize", "dfs.block.size"} { // the second is its old name
		if value := site.Get(key); value != "" {
			if l.blockSize = parseSize(value); l.blockSize == 0 || l.blockSize%chunkSize != 0 {
				return layout{}, fmt.Errorf("%s is %q: want a multiple of %d bytes, such as 134217728 or 128m", key, value, chunkSize)
			}
			break
		}
	}
	return l, nil
}

// parseSize reads a number of bytes, which may end in one of Hadoop's binary units. It returns 0 for anything else.
func parseSize(text string) uint64 {
	shift := 0
	for i, unit := range "kmgtpe" {
		if digits, ok := strings.CutSuffix(strings.ToLower(text), string(unit)); ok {
			text, shift = digits, 10*(i+1)
			break
		}
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > math.MaxInt64>>shift {
		return 0
	}
	return uint64(n) << shift
}
