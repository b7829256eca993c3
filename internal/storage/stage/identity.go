package stage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

const digestSize = 16 // how many bytes of SHA-256 name a staged file's directory

// An identifier is written a file's content, and tells its identity.
type identifier struct {
	hash hash.Hash
	size int64
}

func newIdentifier(name string) *identifier {
	i := &identifier{hash: sha256.New()}
	i.hash.Write([]byte(name + "/"))
	return i
}

func (i *identifier) Write(p []byte) (int, error) {
	i.size += int64(len(p))
	return i.hash.Write(p)
}

func (i *identifier) identity() identity {
	return identity{hex.EncodeToString(i.hash.Sum(nil)[:digestSize]), i.size}
}

// identify reads content from its start.
func identify(ctx context.Context, name string, content io.ReadSeeker) (identity, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return identity{}, err
	}
	return identifyStream(ctx, name, content)
}

func identifyStream(ctx context.Context, name string, content io.Reader) (identity, error) {
	i := newIdentifier(name)
	_, err := io.Copy(i, interruptible{ctx.Err, content})
	return i.identity(), err
}
