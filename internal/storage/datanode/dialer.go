// Package datanode is a client of HDFS's data transfer protocol. It connects to a datanode with the protection
// that Java's client would choose, reads blocks and erasure-coded block groups, and writes to pipelines.
package datanode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/yarnam/yarnam/internal/auth/sasl"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

const (
	// defaultTimeout is shorter than Java's minute, since finding the hung one among the datanodes of a
	// pipeline takes a time-out for each.
	defaultTimeout = 20 * time.Second

	protectionKey = "dfs.data.transfer.protection"

	firstUnprivilegedPort = 1024
)

// Keys gives the keys of a namespace whose servers have dfs.encrypt.data.transfer.
type Keys interface {
	// TransferKey returns a key, or nil if the servers do not encrypt.
	TransferKey(ctx context.Context) (*pb.DataEncryptionKey, error)
	// ForgetTransferKey makes the next TransferKey ask the NameNode.
	ForgetTransferKey()
}

// A Dialer connects to the datanodes of one namespace. It is safe for concurrent use. Each connection ends with
// the context that it was made with.
type Dialer struct {
	rpc         *rpc.Dialer
	keys        Keys
	timeout     time.Duration
	byHostname  bool
	allowSimple bool
	protection  []sasl.QOP // in order of preference; nil if the site has none, or has no Kerberos
}

// NewDialer returns a Dialer that follows the site files of d.
func NewDialer(d *rpc.Dialer, keys Keys) (*Dialer, error) {
	site := d.Config()
	timeout, err := site.Duration("dfs.client.socket-timeout", defaultTimeout, time.Millisecond)
	if err != nil {
		return nil, err
	}
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	var protection []sasl.QOP
	if value := site.Get(protectionKey); value != "" {
		if protection, err = sasl.ParseProtection(value); err != nil {
			return nil, fmt.Errorf("%s is %q: want a list of authentication, integrity and privacy", protectionKey, value)
		}
	}
	if !d.Secure() {
		protection = nil
	}
	return &Dialer{
		rpc: d, keys: keys, timeout: timeout, protection: protection,
		byHostname:  site.Bool("dfs.client.use.datanode.hostname", false),
		allowSimple: site.Bool("ipc.client.fallback-to-simple-auth-allowed", false),
	}, nil
}

// ByHostname reports whether datanodes are dialled by their names rather than by their IP addresses.
func (d *Dialer) ByHostname() bool { return d.byHostname }

// Host returns the name or IP address by which a node is dialled.
func (d *Dialer) Host(node *pb.DatanodeInfo) string {
	if d.byHostname {
		return node.GetId().GetHostName()
	}
	return node.GetId().GetIpAddr()
}

// Address returns the address by which Hadoop's logs know a node.
func Address(node *pb.DatanodeInfo) string {
	return net.JoinHostPort(node.GetId().GetIpAddr(), strconv.Itoa(int(node.GetId().GetXferPort())))
}

// Dial returns a bare connection, on which each read and write has the site's time limit.
func (d *Dialer) Dial(ctx context.Context, address string) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := d.rpc.DialContext(dialing, "tcp", address)
	if err != nil {
		if ctx.Err() == nil && dialing.Err() != nil { // the caller's context has not ended, so the error must not say so
			err = silence(d.timeout)
		}
		return nil, err
	}
	return newTimedConn(ctx, conn, d.timeout), nil
}

// Connect returns a connection that is ready for an operation on the block of a token.
func (d *Dialer) Connect(ctx context.Context, node *pb.DatanodeInfo, token *pb.Token) (net.Conn, error) {
	conn, err := d.connect(ctx, node, token)
	if errors.Is(err, errUnknownKey) { // the NameNode has rolled its keys, or has restarted
		d.keys.ForgetTransferKey()
		conn, err = d.connect(ctx, node, token)
	}
	return conn, err
}

func (d *Dialer) connect(ctx context.Context, node *pb.DatanodeInfo, token *pb.Token) (net.Conn, error) {
	key, err := d.keys.TransferKey(ctx)
	if err != nil {
		return nil, err
	}
	bare, err := d.Dial(ctx, net.JoinHostPort(d.Host(node), strconv.Itoa(int(node.GetId().GetXferPort()))))
	if err != nil {
		return nil, blame(node, err)
	}
	mechanism := d.mechanism(node, token, key)
	if mechanism == nil {
		return bare, nil
	}
	conn, err := handshake(bare, mechanism)
	if err == nil {
		return conn, nil
	}
	_ = bare.Close()
	if mismatch, ok := errors.AsType[*sasl.MismatchError](err); ok {
		setting := "this site's " + protectionKey
		if key != nil {
			setting = "the NameNode's dfs.encrypt.data.transfer"
		}
		return nil, fmt.Errorf("%w: datanode %s offers the protection %q, and %s asks for %q",
			rpc.ErrAuthentication, Address(node), mismatch.Offered, setting, mismatch.Accepted)
	}
	return nil, blame(node, fmt.Errorf("SASL handshake: %w", err))
}

// mechanism returns how to authenticate to a node, or nil if the connection stays bare. The cases, and their order,
// are those of Java's client. The client's own dfs.encrypt.data.transfer has no say.
func (d *Dialer) mechanism(node *pb.DatanodeInfo, token *pb.Token, key *pb.DataEncryptionKey) sasl.Mechanism {
	switch {
	case key != nil:
		return withKey(key)
	case d.protection == nil, node.GetId().GetXferPort() < firstUnprivilegedPort:
		return nil
	case d.allowSimple && len(token.GetIdentifier()) == 0: // a secure client on a cluster without Kerberos
		return nil
	}
	return sasl.NewDigestClient(token.GetIdentifier(), token.GetPassword(), digestURI, d.protection)
}

// An Error is a failure of a datanode, or of the way to it. Another node may do better.
type Error struct {
	Suspects []*pb.DatanodeInfo // one of these is at fault
	Err      error
}

func blame(node *pb.DatanodeInfo, err error) *Error { return &Error{[]*pb.DatanodeInfo{node}, err} }

func (e *Error) Error() string {
	if len(e.Suspects) == 1 {
		return fmt.Sprintf("datanode %s: %v", Address(e.Suspects[0]), e.Err)
	}
	addresses := make([]string, len(e.Suspects))
	for i, node := range e.Suspects {
		addresses[i] = Address(node)
	}
	return fmt.Sprintf("one of the datanodes %v: %v", addresses, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
