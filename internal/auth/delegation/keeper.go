package delegation

import (
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/bucket"
	"github.com/yarnam/yarnam/internal/storage/store"
	"github.com/yarnam/yarnam/internal/wire/amenv"
	"github.com/yarnam/yarnam/internal/wire/callback"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// A Keeper looks after an ApplicationMaster's delegation tokens.
type Keeper struct {
	credentials *rpc.Credentials
	forTasks    []records.Token // as they were at first
	stop        context.CancelFunc
	running     sync.WaitGroup
}

// Keep takes charge of the delegation tokens in d's credentials. Without a
// keytab from the submitter it does no I/O and starts nothing.
//
// With one, it logs in and replaces each token before it returns, since those
// of a later attempt may have expired long ago; so call it before using HDFS.
// It goes on replacing them until Close. ctx governs only the first round.
//
// That round must succeed for the ResourceManager, and for the HDFS of the staged
// files and the change log. Any other server's failure is a warning, and it is tried again.
func Keep(ctx context.Context, d *rpc.Dialer) (*Keeper, error) {
	k := &Keeper{credentials: d.Credentials(), stop: func() {}}
	for _, token := range k.credentials.Tokens() {
		if isForFiles(token) || token.Kind == records.AppToken || token.Kind == bucket.TokenKind {
			k.forTasks = append(k.forTasks, token)
		}
	}
	keytab := d.Getenv(amenv.Keytab)
	if keytab == "" {
		return k, nil
	}
	background, stop := context.WithCancel(callback.Background(ctx))
	k.stop = stop
	login := d.WithCredentials(rpc.KeytabCredentials(keytab, d.Getenv(amenv.Principal)))
	needed, spare := partTokens(ctx, d)
	for _, token := range needed {
		if err := k.replace(ctx, background, login, token); err != nil {
			k.Close()
			return nil, err
		}
	}
	var firstRounds sync.WaitGroup
	for _, token := range spare {
		firstRounds.Go(func() { k.replaceSpare(ctx, background, login, token) })
	}
	firstRounds.Wait()
	return k, nil
}

// isForFiles reports whether a token serves for reading and writing files.
func isForFiles(token records.Token) bool {
	return token.Kind == records.HDFSDelegationToken || token.Kind == records.KMSDelegationToken
}

// partTokens returns the delegation tokens without which no ApplicationMaster can run, and the others.
func partTokens(ctx context.Context, d *rpc.Dialer) (needed, spare []records.Token) {
	mounts, own := store.NewMounts(d), newFileSystemList(d)
	defer mounts.Close()
	for _, variable := range []string{amenv.StagingDir, amenv.ChangeLog} {
		if at, err := mounts.Locate(d.Getenv(variable)); err == nil {
			_ = own.add(ctx, at, true) // whoever opens the directory reports what is wrong with its name
		}
	}
	for _, token := range d.Credentials().Tokens() {
		isOwn := func(s *fileSystem) bool { return token.Kind == s.server.TokenKind && token.Service == s.service }
		switch {
		case token.Kind == records.RMDelegationToken || slices.ContainsFunc(own.systems, isOwn):
			needed = append(needed, token)
		case isForFiles(token):
			spare = append(spare, token)
		}
	}
	return needed, spare
}

// replace gets a successor for token now, and further ones in the background.
func (k *Keeper) replace(ctx, background context.Context, login *rpc.Dialer, token records.Token) error {
	s, err := k.rotationOf(login, token)
	if err != nil {
		return err
	}
	if err := s.begin(ctx); err != nil {
		s.issuer.close()
		return err
	}
	k.start(background, s)
	return nil
}

// replaceSpare is replace for a token that the application may well do without.
func (k *Keeper) replaceSpare(ctx, background context.Context, login *rpc.Dialer, token records.Token) {
	if token.Kind == records.HDFSDelegationToken { // a KMS client gives up by itself, and needs its time to fail over
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, spareWait, errSpareWait)
		defer cancel()
	}
	s, err := k.rotationOf(login, token)
	if err == nil {
		err = s.advance(ctx)
		k.start(background, s)
	}
	if err != nil {
		login.Logger().Warn("cannot replace a delegation token", zap.Stringer("token", token), zap.Error(err))
	}
}

func (k *Keeper) rotationOf(login *rpc.Dialer, token records.Token) (*rotation, error) {
	i, err := issuerOf(login, token)
	if err != nil {
		return nil, err
	}
	return &rotation{
		issuer:  i,
		renewer: login.Getenv(amenv.Principal),
		publish: k.credentials.AddToken,
		log:     login.Logger().With(zap.Stringer("token", token)),
	}, nil
}

func (k *Keeper) start(background context.Context, s *rotation) {
	k.running.Go(func() {
		defer s.issuer.close()
		s.run(background)
	})
}

// ForTasks returns the tokens to launch a task with: the newest for each HDFS and KMS,
// the keys to object stores, the application's secret, and none that would let
// it act as the ApplicationMaster. It never blocks.
func (k *Keeper) ForTasks() []records.Token {
	var tokens []records.Token
	for _, first := range k.forTasks {
		if token, ok := k.credentials.Token(first.Kind, first.Service); ok {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// Close ends the renewals. It cancels no token, as tasks may outlive the
// attempt; theirs last until the next renewal would have been due.
func (k *Keeper) Close() {
	k.stop()
	k.running.Wait()
}
