package delegation

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/auth/kms"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// An issuer gives out and renews the tokens of one service. A secure one does so only for a Kerberos login.
type issuer interface {
	// issue returns a new token, or the zero token if the server is not secure.
	issue(ctx context.Context, renewer string) (records.Token, error)
	// renew prolongs a token as far as the server will, and returns its expiry.
	renew(ctx context.Context, token records.Token) (time.Time, error)
	close()
}

// issuerOf returns the issuer of a token's successors.
func issuerOf(d *rpc.Dialer, token records.Token) (issuer, error) {
	var (
		server rpc.Service
		err    error
	)
	switch token.Kind {
	case records.KMSDelegationToken:
		uri := token.Service
		if !kms.IsServer(uri) { // an old Java client has got it
			uri = kms.Provider(d.Config(), "")
		}
		client, err := kms.New(d, uri)
		return keyIssuer{client, token.Service}, err
	case records.RMDelegationToken:
		server, err = d.ResourceManager(conf.ClientPort)
	default:
		server, err = d.NameNode(strings.TrimPrefix(token.Service, "ha-hdfs:"))
	}
	if err != nil {
		return nil, err
	}
	return newIssuer(d, server, token.Service), nil
}

// A keyIssuer is a KMS.
type keyIssuer struct {
	client  *kms.Client
	service string // what its tokens are to carry
}

func (i keyIssuer) close() { i.client.Close() }

func (i keyIssuer) issue(ctx context.Context, renewer string) (records.Token, error) {
	token, err := i.client.IssueToken(ctx, renewer)
	token.Service = i.service
	return token, err
}

func (i keyIssuer) renew(ctx context.Context, token records.Token) (time.Time, error) {
	return i.client.RenewToken(ctx, token)
}

// An ipcIssuer is a ResourceManager or a NameNode. They have the same calls for tokens.
type ipcIssuer struct {
	client  *rpc.Client
	name    string // of the server, for messages
	service string // what its tokens are to carry; servers leave that empty
}

func newIssuer(d *rpc.Dialer, server rpc.Service, service string) ipcIssuer {
	return ipcIssuer{client: d.Client(server), name: server.Name, service: service}
}

func (i ipcIssuer) close() { _ = i.client.Close() }

func (i ipcIssuer) issue(ctx context.Context, renewer string) (records.Token, error) {
	var reply pb.GetDelegationTokenResponse
	if err := i.client.Call(ctx, "getDelegationToken", &pb.GetDelegationTokenRequest{Renewer: &renewer}, &reply); err != nil {
		return records.Token{}, fmt.Errorf("getting a delegation token from the %s: %w", i.name, err)
	}
	token := convert.TokenFromPB(reply.GetToken())
	token.Service = i.service
	return token, nil
}

func (i ipcIssuer) renew(ctx context.Context, token records.Token) (time.Time, error) {
	var reply pb.RenewDelegationTokenResponse
	if err := i.client.Call(ctx, "renewDelegationToken", &pb.RenewDelegationTokenRequest{Token: convert.TokenToPB(token)}, &reply); err != nil {
		return time.Time{}, fmt.Errorf("renewing the %v: %w", token, err)
	}
	return time.UnixMilli(int64(reply.GetNewExpiryTime())), nil
}
