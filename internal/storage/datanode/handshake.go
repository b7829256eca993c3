package datanode

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/yarnam/yarnam/internal/auth/sasl"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

const (
	saslMagic = "\xde\xad\xbe\xef"
	digestURI = "hdfs/0"
)

var errUnknownKey = errors.New("it does not know the NameNode's key for encrypting data")

// withKey authenticates with a data encryption key, and accepts nothing less than privacy.
func withKey(key *pb.DataEncryptionKey) sasl.Mechanism {
	user := fmt.Sprintf("%d %s %s", int32(key.GetKeyId()), key.GetBlockPoolId(), base64.StdEncoding.EncodeToString(key.GetNonce()))
	return sasl.NewDigestLogin(user, key.GetEncryptionKey(), digestURI, []sasl.QOP{sasl.Privacy})
}

// handshake authenticates, and returns the connection under the agreed protection. It always offers AES, which a
// datanode takes for privacy if it has dfs.encrypt.data.transfer.cipher.suites.
func handshake(conn net.Conn, mechanism sasl.Mechanism) (net.Conn, error) {
	challenge, err := exchange(conn, []byte(saslMagic), []byte{})
	if err != nil {
		return nil, err
	}
	response, err := mechanism.Step(challenge.GetPayload())
	if err != nil {
		return nil, err
	}
	verdict, err := exchange(conn, nil, response, &pb.CipherOption{Suite: pb.CipherSuite_AES_CTR_NOPADDING.Enum()})
	if err != nil {
		return nil, err
	}
	if _, err := mechanism.Step(verdict.GetPayload()); err != nil {
		return nil, err
	}
	switch layer := mechanism.Layer(); {
	case !mechanism.Complete():
		return nil, errors.New("it has not proved who it is")
	case layer == nil:
		return conn, nil
	case len(verdict.GetCipherOption()) > 0:
		return newAESConn(conn, layer, verdict.GetCipherOption()[0])
	default:
		return &wrappedConn{Conn: conn, layer: layer}, nil
	}
}

// exchange sends one message of the handshake after a prefix, and returns the reply.
func exchange(conn net.Conn, prefix, payload []byte, ciphers ...*pb.CipherOption) (*pb.DataTransferEncryptorMessage, error) {
	message := &pb.DataTransferEncryptorMessage{Status: pb.DataTransferEncryptorMessage_SUCCESS.Enum(), Payload: payload, CipherOption: ciphers}
	var reply pb.DataTransferEncryptorMessage
	if err := roundTrip(conn, prefix, message, &reply); err != nil {
		return nil, err
	}
	switch reply.GetStatus() {
	case pb.DataTransferEncryptorMessage_SUCCESS:
		return &reply, nil
	case pb.DataTransferEncryptorMessage_ERROR_UNKNOWN_KEY:
		return nil, errUnknownKey
	default:
		return nil, errors.New(reply.GetMessage())
	}
}

// A wrappedConn sends each message under the SASL layer, after its length.
type wrappedConn struct {
	net.Conn
	layer   sasl.Layer
	in, out []byte
	unread  []byte // of in
}

func (c *wrappedConn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		var size uint32
		if err := binary.Read(c.Conn, binary.BigEndian, &size); err != nil {
			return 0, err
		}
		if size > maxPacket {
			return 0, fmt.Errorf("%w: a protected message of %d bytes", errMalformed, size)
		}
		c.in = resize(c.in, int(size))
		_, err := io.ReadFull(c.Conn, c.in)
		if err == nil {
			c.unread, err = c.layer.Unwrap(c.in)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *wrappedConn) Write(p []byte) (n int, err error) {
	for message := range slices.Chunk(p, c.layer.MaxSend()) {
		if c.out, err = c.layer.Wrap(resize(c.out, 4), message); err != nil {
			return n, err
		}
		binary.BigEndian.PutUint32(c.out, uint32(len(c.out)-4))
		if _, err := c.Conn.Write(c.out); err != nil {
			return n, err
		}
		n += len(message)
	}
	return n, nil
}

// An aesConn has a stream of AES in counter mode for each direction.
type aesConn struct {
	net.Conn
	reading, writing cipher.Stream
	out              []byte
}

// newAESConn takes the keys that the datanode has chosen. "In" and "out" are as the datanode sees them.
func newAESConn(conn net.Conn, layer sasl.Layer, option *pb.CipherOption) (net.Conn, error) {
	stream := func(wrappedKey, iv []byte) (cipher.Stream, error) {
		if option.GetSuite() != pb.CipherSuite_AES_CTR_NOPADDING || len(iv) != aes.BlockSize {
			return nil, fmt.Errorf("%w: a cipher that was not offered", errMalformed)
		}
		key, err := layer.Unwrap(wrappedKey)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		return cipher.NewCTR(block, iv), nil
	}
	writing, err := stream(option.GetInKey(), option.GetInIv())
	if err != nil {
		return nil, err
	}
	reading, err := stream(option.GetOutKey(), option.GetOutIv())
	if err != nil {
		return nil, err
	}
	return &aesConn{Conn: conn, reading: reading, writing: writing}, nil
}

func (c *aesConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.reading.XORKeyStream(p[:n], p[:n])
	return n, err
}

func (c *aesConn) Write(p []byte) (int, error) {
	c.out = resize(c.out, len(p))
	c.writing.XORKeyStream(c.out, p)
	return c.Conn.Write(c.out)
}
