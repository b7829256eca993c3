// Package rendezvous is how an application's clients and tasks come by its
// secret and its ApplicationMaster's address.
//
// Containers get a token of kind [records.AppToken], whose service is the
// application's id, whose identifier is the URL of its private directory, and
// whose password is the secret. That directory holds:
//
//	secret       the secret, written before the application is submitted
//	address/N    the host:port that attempt N has published
//	server/N     the host:port of its shared server
//	result/N     what it gave its client in finishing, as it is
//	upgrade/program  the resource that later attempts are to run, as JSON
//
// Each attempt has a file of its own, so one that was paused cannot hide its
// successor. The parties may be built from different releases, so none of this
// ever changes.
package rendezvous

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"

	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const secretFile = "/secret"

// A Kind is one of an attempt's two addresses. Its value is their directory.
type Kind string

const (
	// Address is the one that the AM's own code publishes.
	Address Kind = "/address"
	// Server is that of the server which all layers share.
	Server Kind = "/server"
)

// IsLoopback reports whether host, without a look-up, is known to be reachable only from this machine.
func IsLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// NewToken draws the secret of a new application.
func NewToken(id records.ApplicationID, dir string) records.Token {
	return records.Token{Kind: records.AppToken, Service: id.String(), Identifier: []byte(dir), Password: []byte(rand.Text())}
}

// Own returns the application that creds belong to, and its directory.
func Own(creds *rpc.Credentials) (id records.ApplicationID, dir string, ok bool) {
	for _, token := range creds.Tokens() {
		if token.Kind == records.AppToken {
			id, err := records.ParseApplicationID(token.Service)
			return id, string(token.Identifier), err == nil
		}
	}
	return id, "", false
}

// WriteSecret stores the secret of a token from [NewToken].
func WriteSecret(ctx context.Context, files *dfs.FS, token records.Token) error {
	return files.WriteFile(ctx, string(token.Identifier)+secretFile, token.Password)
}

// ReadSecret returns what [WriteSecret] stored.
func ReadSecret(ctx context.Context, files *dfs.FS, dir string) (rpc.AppSecret, error) {
	text, err := files.ReadFile(ctx, dir+secretFile)
	if err != nil {
		return rpc.AppSecret{}, err
	}
	secret, err := rpc.ParseAppSecret(string(text))
	if err != nil {
		return secret, fmt.Errorf("%s is damaged: %w", dir+secretFile, err)
	}
	return secret, nil
}

// Publish stores an attempt's address, in place of any that it had.
func (k Kind) Publish(ctx context.Context, files *dfs.FS, dir string, attempt int, address string) error {
	return files.WriteFile(ctx, k.file(dir, attempt), []byte(address))
}

// Lookup returns what an attempt has published, or "" for nothing.
func (k Kind) Lookup(ctx context.Context, files *dfs.FS, dir string, attempt int) (string, error) {
	text, err := files.ReadFile(ctx, k.file(dir, attempt))
	if err != nil {
		return "", unlessAbsent(err)
	}
	if _, _, err := net.SplitHostPort(string(text)); err != nil {
		return "", fmt.Errorf("%s is damaged: it holds no host:port", k.file(dir, attempt))
	}
	return string(text), nil
}

// LastAttempt returns the latest attempt to have published an address, or 0. The
// error matches [fs.ErrNotExist] once dir is gone.
func (k Kind) LastAttempt(ctx context.Context, files *dfs.FS, dir string) (last int, err error) {
	s, at, err := (*store.Mounts)(files).Open(dir)
	if err != nil {
		return 0, err
	}
	names, err := s.List(ctx, at.Path+string(k))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = s.Stat(ctx, at.Path)
	}
	for _, name := range names {
		if attempt, err := strconv.Atoi(name); err == nil { // else it is a draft
			last = max(last, attempt)
		}
	}
	return last, err
}

func (k Kind) file(dir string, attempt int) string {
	return dir + string(k) + "/" + strconv.Itoa(attempt)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
