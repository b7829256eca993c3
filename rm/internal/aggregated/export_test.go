package aggregated

import (
	"io"

	"github.com/yarnam/yarnam/records"
)

const TFileMagic = tfileMagic

// ReadAll copies each of a container's parts in a file to w.
func ReadAll(w io.Writer, r io.ReaderAt, size int64, id records.ContainerID) error {
	parts, err := scan(r, size, id, func() int64 { return -1 })
	for i := 0; err == nil && i < len(parts); i++ {
		err = parts[i].copyRange(w, r, 0, parts[i].Size)
	}
	return err
}

// Number decodes one of TFile's numbers.
func Number(r io.ReaderAt, size int64) (int64, error) {
	d := decode(r, block{size: size})
	n := d.number()
	return n, d.err
}
