package hdfsclient

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/auth/kms"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

var errZone = errors.New("the file is in an encryption zone")

// KeyProviderURI returns the KMS that the NameNode names in its server defaults, or "" if it names none.
func (n *Namespace) KeyProviderURI(ctx context.Context) (string, error) {
	defaults, err := n.serverDefaults(ctx)
	return defaults.GetKeyProviderUri(), err
}

// InZone reports whether a path lies in an encryption zone.
func (n *Namespace) InZone(ctx context.Context, path string) (bool, error) {
	var reply pb.GetEZForPathResponse
	err := n.ask(ctx, "getEZForPath", &pb.GetEZForPathRequest{Src: &path}, &reply)
	return reply.GetZone() != nil, err
}

func (n *Namespace) keyServer(ctx context.Context) (*kms.Client, error) {
	uri, err := n.KeyProviderURI(ctx)
	if err != nil {
		return nil, err
	}
	if uri = kms.Provider(n.dialer.Config(), uri); uri == "" {
		return nil, fmt.Errorf("%w: neither the NameNode nor %s names a KMS", errors.ErrUnsupported, kms.ProviderKey)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := context.Cause(n.life); err != nil {
		return nil, err
	}
	if n.keyServers[uri] == nil {
		client, err := kms.New(n.dialer, uri)
		if err != nil {
			return nil, err
		}
		n.keyServers[uri] = client
	}
	return n.keyServers[uri], nil
}

// A fileKey encrypts and decrypts one file, by AES in counter mode. That of a file outside any zone is nil.
type fileKey struct {
	info  *pb.FileEncryptionInfo
	block cipher.Block
}

// keyOf returns a file's key. It remembers the last, so that the blocks of a file need one call to the KMS.
func (s *Session) keyOf(ctx context.Context, info *pb.FileEncryptionInfo) (*fileKey, error) {
	if info == nil {
		return nil, nil
	}
	if last := s.lastKey.Load(); last != nil && proto.Equal(last.info, info) {
		return last, nil
	}
	key, err := s.namespace.decrypt(ctx, info)
	if errors.Is(err, rpc.ErrAccessDenied) {
		err = fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errZone, err)
	}
	s.lastKey.Store(key)
	return key, nil
}

func (n *Namespace) decrypt(ctx context.Context, info *pb.FileEncryptionInfo) (*fileKey, error) {
	if info.GetSuite() != pb.CipherSuite_AES_CTR_NOPADDING || info.GetCryptoProtocolVersion() != pb.CryptoProtocolVersion_ENCRYPTION_ZONES ||
		len(info.GetIv()) != aes.BlockSize {
		return nil, fmt.Errorf("%w: its cipher is %v, and only AES/CTR/NoPadding can be used", errors.ErrUnsupported, info.GetSuite())
	}
	server, err := n.keyServer(ctx)
	if err != nil {
		return nil, err
	}
	material, err := server.Decrypt(ctx, kms.EncryptedKey{
		KeyName: info.GetKeyName(), VersionName: info.GetEzKeyVersionName(), IV: info.GetIv(), Material: info.GetKey(),
	})
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(material)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return &fileKey{info, block}, nil
}

// apply encrypts or decrypts, in place, the bytes at an offset of the file.
func (k *fileKey) apply(data []byte, offset uint64) {
	if k == nil {
		return
	}
	iv := k.info.GetIv()
	low, carry := bits.Add64(binary.BigEndian.Uint64(iv[8:]), offset/aes.BlockSize, 0)
	counter := binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(iv)+carry)
	stream := cipher.NewCTR(k.block, binary.BigEndian.AppendUint64(counter, low))
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	stream.XORKeyStream(data, data)
}
