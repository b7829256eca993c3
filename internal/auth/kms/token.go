package kms

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/auth/tokenfile"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// HeldToken returns the provider's delegation token from the dialer's credentials, if they have one.
func (c *Client) HeldToken(ctx context.Context) (records.Token, bool) {
	credentials := c.dialer.Credentials()
	if token, ok := credentials.Token(records.KMSDelegationToken, c.service); ok {
		return token, true
	}
	// Before Hadoop 2.10 and 3.2, Java's clients name one of the servers in place of the provider.
	for _, token := range credentials.Tokens() {
		if token.Kind == records.KMSDelegationToken && !IsServer(token.Service) && c.hasServer(ctx, token.Service) {
			return token, true
		}
	}
	return records.Token{}, false
}

func (c *Client) hasServer(ctx context.Context, name string) bool {
	return slices.ContainsFunc(c.addresses, func(address string) bool {
		if strings.EqualFold(address, name) {
			return true
		}
		resolved, err := c.dialer.TokenService(ctx, rpc.Service{Addresses: []string{address}})
		return err == nil && resolved == name
	})
}

// IssueToken returns a new delegation token that renewer may renew. A secure KMS gives one only to a
// Kerberos login. The token names the provider, which tells the ResourceManager where to renew it.
func (c *Client) IssueToken(ctx context.Context, renewer string) (records.Token, error) {
	reply, err := ask[struct{ Token struct{ URLString string } }](ctx, c, call{
		method: http.MethodGet, query: url.Values{"op": {"GETDELEGATIONTOKEN"}, "renewer": {renewer}},
	})
	if err != nil {
		return records.Token{}, fmt.Errorf("getting a delegation token: %w", err)
	}
	token, err := tokenfile.ParseToken(reply.Token.URLString)
	if err != nil || token.Kind != records.KMSDelegationToken {
		return records.Token{}, fmt.Errorf("getting a delegation token from %s: %w", c.service, errNotKMS)
	}
	token.Service = c.service
	return token, nil
}

// RenewToken prolongs a token as far as the server will, and returns its expiry. The caller must be its renewer.
func (c *Client) RenewToken(ctx context.Context, token records.Token) (time.Time, error) {
	reply, err := ask[struct{ Long int64 }](ctx, c, call{
		method: http.MethodPut, query: url.Values{"op": {"RENEWDELEGATIONTOKEN"}, "token": {tokenfile.FormatToken(token)}},
	})
	if err == nil && reply.Long <= 0 {
		err = errNotKMS
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("renewing the %v: %w", token, err)
	}
	return time.UnixMilli(reply.Long), nil
}
