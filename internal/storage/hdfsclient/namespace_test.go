package hdfsclient

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = map[string]string

// A nameNode has one reply for each method, and notes the calls.
type nameNode struct {
	replies  map[string]proto.Message
	methods  []string
	requests [][]byte
}

func (nn *nameNode) namespace(t *testing.T) *Namespace {
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("ann")})
	if err != nil {
		t.Fatal(err)
	}
	n, err := New(d, "nn:8020", func(_ context.Context, method string, request []byte) ([]byte, error) {
		nn.methods, nn.requests = append(nn.methods, method), append(nn.requests, request)
		return proto.Marshal(nn.replies[method])
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	return n
}

func TestTransferKey(t *testing.T) {
	keyUntil := func(expiry time.Time) *pb.DataEncryptionKey {
		return &pb.DataEncryptionKey{KeyId: new(uint32(1)), BlockPoolId: new(""), Nonce: []byte{1}, EncryptionKey: []byte{1}, ExpiryDate: new(uint64(expiry.UnixMilli()))}
	}
	for name, test := range map[string]struct {
		encrypt bool
		key     *pb.DataEncryptionKey
		calls   int // of two uses
		want    error
	}{
		"not needed": {false, nil, 1, nil},
		"fresh":      {true, keyUntil(time.Now().Add(time.Hour)), 2, nil},
		"expired":    {true, keyUntil(time.Now().Add(-time.Hour)), 3, nil},
		"withheld":   {true, nil, 3, rpc.ErrAuthentication},
	} {
		nn := &nameNode{replies: map[string]proto.Message{
			"getServerDefaults":    &pb.GetServerDefaultsResponse{ServerDefaults: &pb.FsServerDefaults{BlockSize: new(uint64(512)), Replication: new(uint32(1)), EncryptDataTransfer: &test.encrypt}},
			"getDataEncryptionKey": &pb.GetDataEncryptionKeyResponse{DataEncryptionKey: test.key},
		}}
		n := nn.namespace(t)
		_, _ = n.TransferKey(t.Context())
		if key, err := n.TransferKey(t.Context()); !proto.Equal(key, test.key) || !errors.Is(err, test.want) || len(nn.methods) != test.calls {
			t.Errorf("%s: got a key: %v, and %v, by %v", name, key != nil, err, nn.methods)
		}
	}
}

func TestReaderLocatesOnlyItsView(t *testing.T) {
	const size, from = 1 << 40, 5 << 30
	blockAt := func(offset, length uint64) *pb.LocatedBlock {
		return &pb.LocatedBlock{
			Offset: &offset, B: &pb.ExtendedBlock{PoolId: new(""), BlockId: &offset, GenerationStamp: new(uint64(1)), NumBytes: &length},
			BlockToken: &pb.Token{Identifier: []byte{}, Password: []byte{}, Kind: new(""), Service: new("")},
		}
	}
	for name, test := range map[string]struct {
		open, tail bool
		length     uint64
		blocks     int
		want       error
	}{
		"closed":                {false, true, size, 1, nil},
		"open":                  {true, true, size, 2, nil},
		"open, without its end": {true, false, size, 1, nil},
		"replaced":              {false, true, size + 1, 0, errReplaced},
	} {
		nn := &nameNode{replies: map[string]proto.Message{"getBlockLocations": &pb.GetBlockLocationsResponse{Locations: &pb.LocatedBlocks{
			FileLength: &test.length, UnderConstruction: &test.open, IsLastBlockComplete: new(!test.open),
			Blocks: []*pb.LocatedBlock{blockAt(from, windowSize)}, LastBlock: blockAt(size, 0),
		}}}}
		s := &Session{namespace: nn.namespace(t), op: t.Context(), view: &view{from, test.tail}}
		reply, err := s.getBlockLocations(&pb.GetBlockLocationsRequest{Src: new("/a"), Offset: new(uint64(0)), Length: new(uint64(size))})
		var asked pb.GetBlockLocationsRequest
		if _ = proto.Unmarshal(nn.requests[0], &asked); asked.GetOffset() != from || asked.GetLength() != windowSize {
			t.Errorf("%s: asked for %v", name, &asked)
		}
		if got := reply.GetLocations(); !errors.Is(err, test.want) || err == nil && (len(got.GetBlocks()) != test.blocks || got.GetUnderConstruction() != (test.blocks == 2)) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestLayout(t *testing.T) {
	for _, test := range []struct {
		site settings
		want layout
	}{
		{nil, layout{}},
		{settings{"dfs.replication": " 2\n", "dfs.blocksize": " 256M "}, layout{2, 256 << 20}},
		{settings{"dfs.blocksize": "1048576", "dfs.block.size": "1g"}, layout{0, 1 << 20}},
		{settings{"dfs.block.size": "1g"}, layout{0, 1 << 30}},
	} {
		if got, err := layoutOf(conf.New(test.site)); got != test.want || err != nil {
			t.Errorf("%v: got %+v, %v", test.site, got, err)
		}
	}
	for key, values := range map[string][]string{"dfs.replication": {"0", "three", "40000"}, "dfs.blocksize": {"128MB", "1000", "-1k", "m", "16e"}} {
		for _, value := range values {
			if _, err := layoutOf(conf.New(settings{key: value})); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%s is %q", key, value)) {
				t.Errorf("%s=%s: %v", key, value, err)
			}
		}
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("128m")
	f.Fuzz(func(t *testing.T, text string) {
		if size := parseSize(text); parseSize(fmt.Sprint(size)) != size {
			t.Errorf("%q is %d, which is no size", text, size)
		}
	})
}

// Any piece of a file must be encrypted as it is in one stream, also where the counter carries or wraps.
func TestKeyAtEveryOffset(t *testing.T) {
	block, _ := aes.NewCipher(make([]byte, 32))
	for _, iv := range [][]byte{make([]byte, 16), slices.Concat(make([]byte, 8), bytes.Repeat([]byte{0xff}, 8)), bytes.Repeat([]byte{0xff}, 16)} {
		key, want := &fileKey{&pb.FileEncryptionInfo{Iv: iv}, block}, make([]byte, 70)
		cipher.NewCTR(block, iv).XORKeyStream(want, want)
		for offset := range want {
			got := make([]byte, len(want)-offset)
			if key.apply(got, uint64(offset)); !bytes.Equal(got, want[offset:]) {
				t.Errorf("IV %x: wrong from offset %d", iv, offset)
			}
		}
	}
}

func TestOtherCiphersAreRefused(t *testing.T) {
	s := &Session{namespace: new(nameNode).namespace(t)}
	_, err := s.keyOf(t.Context(), &pb.FileEncryptionInfo{Suite: pb.CipherSuite_SM4_CTR_NOPADDING.Enum()})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "SM4") {
		t.Errorf("got %v", err)
	}
}

// An errgroup ends its context with the error of one of its goroutines, whatever that is.
func TestInterruptionIsNotTheEndOfAFile(t *testing.T) {
	session, err := new(nameNode).namespace(t).Session()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	r := &reader{ctx: ctx, session: session, size: 1}
	defer r.Close()
	if got, err := io.ReadAll(r); err == nil {
		t.Errorf("read %q as the whole file", got)
	}
}

// Another file of the same length takes the name between the two calls with which a reader opens its file again.
func TestResumedReaderKeepsToItsFile(t *testing.T) {
	status := func(id uint64) *pb.GetFileInfoResponse {
		fs := &pb.HdfsFileStatus{FileId: &id}
		// The fields that only the library knows: a file of two bytes, with no name, mode, owner, group or times.
		fs.ProtoReflect().SetUnknown([]byte("\x08\x02\x12\x00\x18\x02\x22\x02\x08\x00\x2a\x00\x32\x00\x38\x00\x40\x00"))
		return &pb.GetFileInfoResponse{Fs: fs}
	}
	for next, want := range map[uint64]error{1: nil, 2: errReplaced} {
		nn := &nameNode{replies: map[string]proto.Message{"getFileInfo": status(1), "getBlockLocations": &pb.GetBlockLocationsResponse{
			Locations: &pb.LocatedBlocks{FileLength: new(uint64(2)), UnderConstruction: new(false), IsLastBlockComplete: new(true)},
		}}}
		n := nn.namespace(t)
		call := n.call
		n.call = func(ctx context.Context, method string, request []byte) ([]byte, error) {
			if method == "getBlockLocations" {
				nn.replies["getFileInfo"] = status(next)
			}
			return call(ctx, method, request)
		}
		r := &reader{ctx: t.Context(), namespace: n, path: "/f", id: 1, size: 2, offset: 1}
		if err := r.open(); !errors.Is(err, want) {
			t.Errorf("with the file %d in the place of 1: got %v, want %v", next, err, want)
		}
		_ = r.Close()
	}
}
