package hdfsclient

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// A Session is one client of the library, for one operation or one open file. The library takes no contexts and
// its clients are not safe for concurrent use. But a session costs no connection, so each user has its own, and
// interrupts it by ending it.
type Session struct {
	// KeepReplicas fails a write when a datanode fails in the middle of a block. By default the block is finished on
	// the other nodes, and lacks a replica until then. Set it before the first operation.
	KeepReplicas bool

	namespace *Namespace
	client    *hdfs.Client
	life      context.Context
	end       context.CancelCauseFunc
	op        context.Context // for calls to the NameNode: that of the operation under way, or else life
	lastKey   atomic.Pointer[fileKey]

	// The library makes one call to the NameNode at a time, and only those calls use these.
	failure error     // of the last call but for renewals; the library drops its details
	renewed time.Time // when the lease was last fresh; zero if there is none
	view    *view     // nil unless the session is a reader's

	mu    sync.Mutex
	files map[fileID]*openFile
}

// Session returns a new session, which the caller closes.
func (n *Namespace) Session() (*Session, error) {
	life, end := context.WithCancelCause(n.life)
	s, err := n.newSession(life)
	if err != nil {
		end(err)
		return nil, err
	}
	s.end = end
	return s, nil
}

// Client returns a client of the library for the caller to use and close. Nothing tells us when the caller is done,
// so its session lasts as long as the namespace.
func (n *Namespace) Client() (*hdfs.Client, error) {
	s, err := n.newSession(n.life)
	if err != nil {
		return nil, err
	}
	return s.client, nil
}

func (n *Namespace) newSession(life context.Context) (_ *Session, err error) {
	s := &Session{namespace: n, life: life, op: life, files: map[fileID]*openFile{}}
	s.client, err = hdfs.NewClient(hdfs.ClientOptions{
		Addresses:           []string{n.authority},
		User:                n.dialer.Credentials().User(),
		UseDatanodeHostname: n.datanodes.ByHostname(),
		NamenodeDialFunc:    func(context.Context, string, string) (net.Conn, error) { return &bridge{call: s.call}, nil },
		DatanodeDialFunc:    func(_ context.Context, _, address string) (net.Conn, error) { return newDatanodeConn(s, address), nil },
	})
	return s, err
}

// Do runs f, and ends the session if ctx ends meanwhile. In place of an error of the library it returns what is known
// of the cause, without the file's name.
func (s *Session) Do(ctx context.Context, f func(*hdfs.Client) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	s.op = ctx
	defer func() { s.op = s.life }()
	err := f(s.client)
	if err == nil {
		return nil
	}
	if s.failure != nil {
		err = s.failure
	} else if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	} else if hdfs.IsErrWritePipelineFailed(err) && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // the library does not know which node it was
	}
	return interrupted(ctx, interrupted(s.life, err))
}

// interrupted adds to a failure why its context has ended, if it has.
func interrupted(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// Close cuts the session's connections. Files that are open stay as a crash would leave them.
func (s *Session) Close() {
	s.end(fs.ErrClosed)
	_ = s.client.Close()
}
