package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rpc"
)

// A session is one client of the HDFS library, for one operation or one open file. The HDFS library takes no
// contexts and its clients are not safe for concurrent use. But a session costs no connection, as its
// calls go through the shared rpc.Client, so each user has its own, and interrupts it by ending it.
type session struct {
	hdfs   *HDFS
	client *hdfs.Client
	life   context.Context
	end    context.CancelCauseFunc
	op     context.Context // for calls to the NameNode: that of the operation under way, or else life

	// The HDFS library makes one call to the NameNode at a time, and only those calls set these.
	failure  error              // of the last call but for renewals; the HDFS library drops its details
	pipeline []*pb.DatanodeInfo // of the last block added
	renewed  time.Time          // when the lease was last fresh; zero if there is none
}

func (h *HDFS) newSession() (*session, error) {
	s := &session{hdfs: h}
	s.life, s.end = context.WithCancelCause(h.life)
	var err error
	if s.client, err = s.newClient(); err != nil {
		s.end(err)
		return nil, err
	}
	return s, nil
}

func (s *session) newClient() (*hdfs.Client, error) {
	s.op = s.life
	options := s.hdfs.options
	options.DatanodeDialFunc = s.dialDatanode
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) {
		return &bridge{call: s.call}, nil
	}
	return hdfs.NewClient(options)
}

// do runs f in a session of its own.
func (h *HDFS) do(ctx context.Context, op, path string, f func(*hdfs.Client) error) error {
	s, err := h.newSession()
	if err != nil {
		return err
	}
	defer s.close()
	return s.do(ctx, op, path, f)
}

// do runs f, and ends the session if ctx ends meanwhile.
func (s *session) do(ctx context.Context, op, path string, f func(*hdfs.Client) error) error {
	err := context.Cause(ctx)
	if err == nil {
		defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
		s.op = ctx
		defer func() { s.op = s.life }()
		if err = f(s.client); err == nil {
			return nil
		}
		if err = s.explain(err); ctx.Err() != nil {
			err = interrupted(ctx, err)
		}
	}
	return &fs.PathError{Op: op, Path: Location{Scheme: SchemeHDFS, Authority: s.hdfs.authority, Path: path}.String(), Err: err}
}

// explain replaces an error of the HDFS library with what is known of its cause.
func (s *session) explain(err error) error {
	if s.failure != nil {
		err = s.failure
	} else if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case s.life.Err() != nil:
		return interrupted(s.life, err)
	case isUnderProtected(err):
		return fmt.Errorf("%w: a datanode offers less protection than this site's %s asks: %w", rpc.ErrAuthentication, protectionKey, err)
	}
	return err
}

// isUnderProtected reports whether the HDFS library has refused the protection that a datanode offers.
func isUnderProtected(err error) bool { return strings.Contains(err.Error(), "invalid qop") }

func (s *session) close() {
	s.end(fs.ErrClosed)
	_ = s.client.Close()
}

// dialDatanode returns a connection that times out, and that ends with the session.
func (s *session) dialDatanode(_ context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.life, s.hdfs.datanodeTimeout)
	defer cancel()
	conn, err := s.hdfs.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return newDatanodeConn(s.life, conn, s.hdfs.datanodeTimeout), nil
}
