package delegation

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/internal/auth/kms"
	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// spareWait is how long a server is awaited whose token the application may well do without.
const spareWait = 20 * time.Second

var errSpareWait = fmt.Errorf("%w for %v", rpc.ErrUnavailable, spareWait)

// Fetch returns the tokens for an ApplicationMaster's launch context, which the ResourceManager may renew.
// One is for the ResourceManager. The others are for each HDFS that holds the default file system, the
// aggregated logs or one of names, or that is mounted below one of those; and for the KMS of each.
//
// Where the submitter already has a token, as a job started by another job does, that one is passed on.
// A token that cannot be had is an error if the application is sure to need it, and otherwise a warning
// in the dialer's log. An insecure cluster needs none.
func Fetch(ctx context.Context, d *rpc.Dialer, fs *dfs.FS, names ...string) ([]records.Token, error) {
	if !d.Secure() {
		return nil, nil
	}
	f := &fetcher{dialer: d, mounts: (*store.Mounts)(fs), keyTokens: map[string]func() (records.Token, error){}}
	systems, err := f.fileSystems(ctx, names)
	if err != nil {
		return nil, err
	}
	// This one comes alone, so that a login that cannot be used is one error and no warning.
	first, err := f.forResourceManager(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]records.Token, len(systems))
	group, ctx := errgroup.WithContext(ctx)
	for i, system := range systems {
		group.Go(func() (err error) {
			found[i], err = f.forFileSystem(ctx, system)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var tokens []records.Token
	for _, token := range append([]records.Token{first}, slices.Concat(found...)...) {
		same := func(t records.Token) bool { return t.Kind == token.Kind && t.Service == token.Service }
		if !token.IsZero() && !slices.ContainsFunc(tokens, same) {
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

// A fetcher does the work of one Fetch.
type fetcher struct {
	dialer *rpc.Dialer
	mounts *store.Mounts

	mu        sync.Mutex
	keyTokens map[string]func() (records.Token, error) // by provider, which several file systems may share
}

// doWithout warns that the application goes without a token.
func (f *fetcher) doWithout(name string, err error) {
	f.dialer.Logger().Warn("the application gets no delegation token for a place that it may use", zap.String("place", name), zap.Error(err))
}

func (f *fetcher) forResourceManager(ctx context.Context) (records.Token, error) {
	rm, err := f.dialer.ResourceManager(conf.ClientPort)
	if err != nil {
		return records.Token{}, err
	}
	service, err := f.dialer.TokenService(ctx, rm)
	if err != nil {
		return records.Token{}, err
	}
	return f.forServer(ctx, rm, service)
}

func (f *fetcher) forServer(ctx context.Context, server rpc.Service, service string) (records.Token, error) {
	if token, held := f.dialer.Credentials().Token(server.TokenKind, service); held {
		return token, nil
	}
	renewer, err := resourceManagerPrincipal(f.dialer.Config())
	if err != nil {
		return records.Token{}, err
	}
	i := newIssuer(f.dialer, server, service)
	defer i.close()
	return i.issue(ctx, renewer)
}

// forFileSystem returns the tokens of an HDFS and of its KMS. Either may be zero.
func (f *fetcher) forFileSystem(ctx context.Context, system *fileSystem) ([]records.Token, error) {
	wait := ctx
	if !system.needed() {
		var cancel context.CancelFunc
		wait, cancel = context.WithTimeoutCause(ctx, spareWait, errSpareWait)
		defer cancel()
	}
	token, err := f.forServer(wait, system.server, system.service)
	if err != nil && (system.needed() || ctx.Err() != nil) {
		return nil, fmt.Errorf("%s: %w", system.root, err)
	} else if err != nil {
		f.doWithout(system.root.String(), err)
		return nil, nil
	}
	keyToken, err := f.forKeys(wait, ctx, system)
	if err != nil && (f.usesZone(ctx, system) || ctx.Err() != nil) {
		return nil, fmt.Errorf("the encryption zones of %s: %w", system.root, err)
	} else if err != nil {
		f.doWithout("the encryption zones of "+system.root.String(), err)
	}
	return []records.Token{token, keyToken}, nil
}

// forKeys returns the token of a file system's KMS, if it has one. wait bounds the question to the NameNode.
func (f *fetcher) forKeys(wait, ctx context.Context, system *fileSystem) (records.Token, error) {
	h, err := f.mounts.HDFS(system.root)
	if err != nil {
		return records.Token{}, err
	}
	told, err := h.KeyProviderURI(wait)
	uri := kms.Provider(f.dialer.Config(), told)
	if err != nil || !kms.IsServer(uri) { // other providers have no tokens
		return records.Token{}, err
	}
	f.mu.Lock()
	if f.keyTokens[uri] == nil {
		f.keyTokens[uri] = sync.OnceValues(func() (records.Token, error) { return f.forProvider(ctx, uri) })
	}
	fetch := f.keyTokens[uri]
	f.mu.Unlock()
	return fetch()
}

func (f *fetcher) forProvider(ctx context.Context, uri string) (records.Token, error) {
	client, err := kms.New(f.dialer, uri)
	if err != nil {
		return records.Token{}, err
	}
	defer client.Close()
	if token, held := client.HeldToken(ctx); held {
		return token, nil
	}
	renewer, err := resourceManagerPrincipal(f.dialer.Config())
	if err != nil {
		return records.Token{}, err
	}
	return client.IssueToken(ctx, renewer)
}

// usesZone reports whether something that the application is sure to use lies in an encryption zone.
func (f *fetcher) usesZone(ctx context.Context, system *fileSystem) bool {
	h, err := f.mounts.HDFS(system.root)
	return err == nil && slices.ContainsFunc(system.paths, func(path string) bool {
		found, err := h.InZone(ctx, path)
		return err == nil && found
	})
}

// resourceManagerPrincipal names the renewer. Servers cut it down to a user
// name, so with several ResourceManagers any one's will do.
func resourceManagerPrincipal(c *conf.Config) (string, error) {
	const key = "yarn.resourcemanager.principal"
	principal := krb.ParsePrincipal(c.Get(key))
	if principal.Name == "" {
		return "", errors.New(key + " is not set: it names who may renew the application's tokens, so copy it from the cluster's yarn-site.xml")
	}
	addresses, err := c.ResourceManagers(conf.ClientPort)
	if err != nil {
		return "", err
	}
	host, _, err := net.SplitHostPort(addresses[0])
	if err != nil {
		return "", fmt.Errorf("the ResourceManager's address: %w", err)
	}
	return principal.OnHost(host).String(), nil
}
