package datanode

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/auth/sasl"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = map[string]string

type fixedKey struct {
	key       *pb.DataEncryptionKey
	forgotten int
}

func (k *fixedKey) TransferKey(context.Context) (*pb.DataEncryptionKey, error) { return k.key, nil }
func (k *fixedKey) ForgetTransferKey()                                         { k.forgotten++ }

func nodeOn(port uint32) *pb.DatanodeInfo {
	return &pb.DatanodeInfo{Id: &pb.DatanodeID{
		IpAddr: new("127.0.0.1"), HostName: new("localhost"), DatanodeUuid: new(""), XferPort: &port, InfoPort: &port, IpcPort: &port,
	}}
}

func tokenOf(identifier string) *pb.Token {
	return &pb.Token{Identifier: []byte(identifier), Password: []byte("password"), Kind: new(""), Service: new("")}
}

// newDialer returns a Dialer whose every datanode is serve.
func newDialer(t *testing.T, site settings, keys Keys, serve func(net.Conn)) (*Dialer, error) {
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(site), Credentials: rpc.NewCredentials("ann"), Getenv: func(string) string { return "" },
		Dial: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				serve(far)
			}()
			return near, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return NewDialer(d, keys)
}

func send(conn net.Conn, message proto.Message) {
	encoded, _ := AppendMessage(nil, message)
	_, _ = conn.Write(encoded)
}

// echo returns a datanode that demands a handshake for one of some protections, and then sends back what it gets.
func echo(offered ...sasl.QOP) func(net.Conn) {
	return func(conn net.Conn) {
		var message pb.DataTransferEncryptorMessage
		if _, err := io.CopyN(io.Discard, conn, int64(len(saslMagic))); err != nil || ReadMessage(conn, &message) != nil {
			return
		}
		server, success := sasl.NewDigestServer(offered), pb.DataTransferEncryptorMessage_SUCCESS.Enum()
		send(conn, &pb.DataTransferEncryptorMessage{Status: success, Payload: server.Challenge()})
		if ReadMessage(conn, &message) != nil {
			return
		}
		verdict, _ := server.Verify(message.GetPayload(), func([]byte) ([]byte, error) { return []byte("password"), nil })
		send(conn, &pb.DataTransferEncryptorMessage{Status: success, Payload: verdict.Reply})
		if verdict.Layer != nil {
			conn = &wrappedConn{Conn: conn, layer: verdict.Layer}
		}
		_, _ = io.Copy(conn, conn)
	}
}

func TestWhenThereIsAHandshake(t *testing.T) {
	const kerberos, fallback = "hadoop.security.authentication", "ipc.client.fallback-to-simple-auth-allowed"
	secure := settings{kerberos: "kerberos", protectionKey: "integrity"}
	for name, test := range map[string]struct {
		site           settings
		port           uint32
		token          string
		encrypt, wants bool
	}{
		"nothing set":             {nil, 9866, "", false, false},
		"no Kerberos":             {settings{protectionKey: "privacy"}, 9866, "id", false, false},
		"the client's encryption": {settings{"dfs.encrypt.data.transfer": "true"}, 9866, "id", false, false},
		"the servers' encryption": {nil, 9866, "id", true, true},
		"Kerberos alone":          {settings{kerberos: "kerberos"}, 9866, "id", false, false},
		"protection":              {secure, 9866, "id", false, true},
		"a privileged port":       {secure, 1004, "id", false, false},
		"encryption on that":      {secure, 1004, "id", true, true},
		"a token is missing":      {secure, 9866, "", false, true},
		"an insecure cluster":     {settings{kerberos: "kerberos", protectionKey: "integrity", fallback: "true"}, 9866, "", false, false},
		"its secure neighbour":    {settings{kerberos: "kerberos", protectionKey: "integrity", fallback: "true"}, 9866, "id", false, true},
	} {
		d, err := newDialer(t, test.site, nil, nil)
		var key *pb.DataEncryptionKey
		if test.encrypt {
			key = &pb.DataEncryptionKey{}
		}
		if err != nil || (d.mechanism(nodeOn(test.port), tokenOf(test.token), key) != nil) != test.wants {
			t.Errorf("%s: want a handshake: %v (%v)", name, test.wants, err)
		}
	}
	if _, err := newDialer(t, settings{protectionKey: "privcy"}, nil, nil); err == nil || !strings.Contains(err.Error(), protectionKey+` is "privcy"`) {
		t.Errorf("a misspelt protection: %v", err)
	}
}

func TestHandshake(t *testing.T) {
	site := settings{"hadoop.security.authentication": "kerberos", protectionKey: " Privacy , integrity"}
	for _, offered := range []sasl.QOP{sasl.Integrity, sasl.Privacy} {
		d, _ := newDialer(t, site, &fixedKey{}, echo(sasl.Auth, offered))
		conn, err := d.Connect(t.Context(), nodeOn(9866), tokenOf("id"))
		if _, wrapped := conn.(*wrappedConn); err != nil || !wrapped {
			t.Fatalf("%v: got a %T, %v", offered, conn, err)
		}
		sent, got := bytes.Repeat([]byte("0123456789"), 20_000), make([]byte, 200_000)
		go func() { _, _ = conn.Write(sent) }()
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%v: other bytes came back: %v", offered, err)
		}
		_ = conn.Close()
	}
}

func TestNeverLessProtection(t *testing.T) {
	site := settings{"hadoop.security.authentication": "kerberos", protectionKey: "integrity"}
	for setting, test := range map[string]struct {
		key     *pb.DataEncryptionKey
		offered sasl.QOP
	}{protectionKey: {nil, sasl.Auth}, "dfs.encrypt.data.transfer": {&pb.DataEncryptionKey{}, sasl.Integrity}} {
		d, _ := newDialer(t, site, &fixedKey{key: test.key}, echo(test.offered))
		if _, err := d.Connect(t.Context(), nodeOn(9866), tokenOf("id")); !errors.Is(err, rpc.ErrAuthentication) || !strings.Contains(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestUnknownKeyIsReplacedOnce(t *testing.T) {
	keys := &fixedKey{key: &pb.DataEncryptionKey{}}
	d, _ := newDialer(t, nil, keys, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 100))
		send(conn, &pb.DataTransferEncryptorMessage{Status: pb.DataTransferEncryptorMessage_ERROR_UNKNOWN_KEY.Enum()})
	})
	if _, err := d.Connect(t.Context(), nodeOn(9866), nil); !errors.Is(err, errUnknownKey) || keys.forgotten != 1 {
		t.Errorf("after %d new keys: %v", keys.forgotten, err)
	}
}

func TestTimedConn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		near, far := net.Pipe()
		conn, buffer := newTimedConn(ctx, near, time.Second), make([]byte, 1)
		time.Sleep(time.Hour)
		go func() { _, _ = far.Write([]byte{1}) }()
		if _, err := conn.Read(buffer); err != nil {
			t.Errorf("after being idle: %v", err)
		}
		if _, err := conn.Write(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("with a silent peer: %v", err)
		}

		near, far = net.Pipe()
		_ = far.Close()
		if _, err := newTimedConn(ctx, near, time.Second).Read(buffer); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("when the peer hangs up: %v", err)
		}

		near, _ = net.Pipe()
		time.AfterFunc(time.Millisecond, cancel)
		if _, err := newTimedConn(ctx, near, time.Second).Read(buffer); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("at the context's end: %v", err)
		}
	})
}
