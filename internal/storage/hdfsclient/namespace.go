package hdfsclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarnam/yarnam/internal/auth/kms"
	"github.com/yarnam/yarnam/internal/storage/datanode"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

// defaultsLifetime is how long Java's client keeps the server defaults.
const defaultsLifetime = time.Hour

// ErrDatanode marks a write that failed for want of a working datanode.
var ErrDatanode = errors.New("datanode failure")

// A Call sends an encoded request to the NameNode, and returns the encoded reply.
type Call func(ctx context.Context, method string, request []byte) ([]byte, error)

// A Namespace holds what all clients of one HDFS share. It is safe for concurrent use.
type Namespace struct {
	dialer    *rpc.Dialer
	authority string
	call      Call
	layout    layout
	datanodes *datanode.Dialer
	suspects  suspects

	defaults    atomic.Pointer[fetchedDefaults]
	transferKey atomic.Pointer[pb.DataEncryptionKey]

	mu         sync.Mutex
	keyServers map[string]*kms.Client // by URI

	life context.Context
	end  context.CancelCauseFunc
}

type fetchedDefaults struct {
	*pb.FsServerDefaults
	time time.Time
}

// New returns the Namespace whose NameNode answers call. It does no I/O.
func New(d *rpc.Dialer, authority string, call Call) (_ *Namespace, err error) {
	n := &Namespace{dialer: d, authority: authority, call: call, keyServers: map[string]*kms.Client{}}
	if n.layout, err = layoutOf(d.Config()); err != nil {
		return nil, err
	}
	if n.datanodes, err = datanode.NewDialer(d, n); err != nil {
		return nil, err
	}
	n.life, n.end = context.WithCancelCause(callback.Background(context.Background()))
	return n, nil
}

// Close ends every session.
func (n *Namespace) Close() {
	n.end(rpc.ErrClosed)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, client := range n.keyServers {
		client.Close()
	}
}

// ask makes a call to the NameNode.
func (n *Namespace) ask(ctx context.Context, method string, request, reply proto.Message) error {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	if encoded, err = n.call(ctx, method, encoded); err != nil {
		return err
	}
	if err := proto.Unmarshal(encoded, reply); err != nil {
		return fmt.Errorf("the reply to %s: %w", method, err)
	}
	return nil
}

// serverDefaults returns what the NameNode wants of its clients. The caller must not change it.
func (n *Namespace) serverDefaults(ctx context.Context) (*pb.FsServerDefaults, error) {
	if known := n.defaults.Load(); known != nil && time.Since(known.time) < defaultsLifetime {
		return known.FsServerDefaults, nil
	}
	var reply pb.GetServerDefaultsResponse
	if err := n.ask(ctx, "getServerDefaults", &emptypb.Empty{}, &reply); err != nil {
		return nil, err
	}
	n.defaults.Store(&fetchedDefaults{reply.GetServerDefaults(), time.Now()})
	return reply.GetServerDefaults(), nil
}

// TransferKey implements [datanode.Keys]. Only servers that encrypt are asked for a key: a Router refuses the call.
func (n *Namespace) TransferKey(ctx context.Context) (*pb.DataEncryptionKey, error) {
	defaults, err := n.serverDefaults(ctx)
	if err != nil || !defaults.GetEncryptDataTransfer() {
		return nil, err
	}
	if key := n.transferKey.Load(); key != nil && time.Now().Before(time.UnixMilli(int64(key.GetExpiryDate()))) {
		return key, nil
	}
	var reply pb.GetDataEncryptionKeyResponse
	if err := n.ask(ctx, "getDataEncryptionKey", &emptypb.Empty{}, &reply); err != nil {
		return nil, fmt.Errorf("getting a key for dfs.encrypt.data.transfer: %w", err)
	}
	if reply.GetDataEncryptionKey() == nil {
		return nil, fmt.Errorf("%w: the NameNode has dfs.encrypt.data.transfer but gives no key: it needs dfs.block.access.token.enable too", rpc.ErrAuthentication)
	}
	n.transferKey.Store(reply.GetDataEncryptionKey())
	return reply.GetDataEncryptionKey(), nil
}

// ForgetTransferKey implements [datanode.Keys]. It also forgets whether the servers encrypt, which a restart may change.
func (n *Namespace) ForgetTransferKey() {
	n.transferKey.Store(nil)
	n.defaults.Store(nil)
}
