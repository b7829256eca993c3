package master

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/storage/rendezvous"
	"github.com/yarnam/yarnam/internal/wire/upgrade"
)

const (
	// routeWait is how long a request waits for its route to be added.
	routeWait = 10 * time.Second
	// replyGrace is how long replies have to get out once the master is being closed.
	replyGrace = 2 * time.Second

	headerTimeout = time.Minute     // bounds the TLS handshake too
	idleTimeout   = 2 * time.Minute // longer than a client's, which should be the one to hang up
)

// A Server is the one HTTP server of an attempt. Layers such as package call
// and your own code add routes to it. It admits only holders of the
// application's secret, as [Master.Listen] does. [Master.Server] returns it.
//
// Tasks and clients reach it through rm.Application.Server. Its address is
// published apart from that of [Master.Listen] and [Master.Publish], so neither
// displaces the other. Once it has started, it also serves rm.Application.Upgrade.
//
// A new attempt adds its routes one by one. So a request that matches none waits
// ten seconds for one, and then gets status 503, which invites a retry. When the
// master ends, so does each request's context, and the port is closed. Replies
// then have until two seconds into [Master.Close] to get out, so a handler may
// call [Master.Finish] and answer.
type Server struct {
	m   *Master
	mux http.ServeMux

	starting chan struct{} // a lock on the next three, for which a wait can be canceled
	http     *http.Server  // nil until it has started
	port     int
	serving  sync.WaitGroup

	cutOff  context.CancelFunc // drops the connections that outlast the master
	stopped chan struct{}

	mu    sync.Mutex
	added chan struct{} // closed, and replaced, when a route is added
}

// init prepares a server that does not listen yet.
func (s *Server) init(m *Master) {
	s.m, s.starting, s.added = m, make(chan struct{}, 1), make(chan struct{})
	// stop runs outside m.workers. It waits for the handlers, and one may call Finish, which waits for the workers.
	grace, cutOff := context.WithCancel(context.Background())
	s.cutOff, s.stopped = cutOff, make(chan struct{})
	context.AfterFunc(m.ctx, func() { s.stop(grace) })
	s.mux.HandleFunc("POST "+upgrade.Path, m.serveUpgrade)
}

// Server returns the attempt's shared server. The first call opens a free port
// for it and publishes that; ctx governs only this.
func (m *Master) Server(ctx context.Context) (*Server, error) {
	s := &m.server
	select {
	case s.starting <- struct{}{}:
		defer func() { <-s.starting }()
	case <-m.ctx.Done():
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := m.Err(); err != nil {
		return nil, err
	}
	if s.http == nil {
		if err := s.start(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	listener, port, err := s.m.listenAs(ctx, rendezvous.Server)
	if err != nil {
		return err
	}
	log := s.m.log.Named("server")
	errorLog, _ := zap.NewStdLogAt(log, zap.WarnLevel) // it fails only for an unknown level
	s.port, s.http = port, &http.Server{
		Handler: http.HandlerFunc(s.route), ErrorLog: errorLog,
		BaseContext:       func(net.Listener) context.Context { return s.m.ctx },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
	}
	s.serving.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the master can no longer be called", zap.Error(err))
		}
	})
	return nil
}

// stop takes no more requests, and waits for those in progress until grace ends.
func (s *Server) stop(grace context.Context) {
	defer close(s.stopped)
	s.starting <- struct{}{} // never emptied, so the server cannot start afterwards
	if s.http == nil {
		return
	}
	if s.http.Shutdown(grace) != nil {
		_ = s.http.Close() // nothing can be done about a listener that will not close
	}
	s.serving.Wait()
}

// close waits for the server of a master that has ended.
func (s *Server) close() {
	if s.stopped == nil { // Open has failed early
		return
	}
	defer time.AfterFunc(replyGrace, s.cutOff).Stop()
	<-s.stopped
}

// Port returns the port on which the server listens. Pass it to [Master.Publish]
// for rm.Application.HTTPClient to lead here too.
func (s *Server) Port() int { return s.port }

// Handle adds a route for the rest of this attempt. The pattern is that of
// [http.ServeMux], and one that is invalid or conflicts with another is an error.
// Each request has a goroutine of its own, and a panic ends only its connection.
//
// Avoid the pattern "/". It takes the requests that should wait for a route that
// this attempt has yet to add, such as those of package call.
func (s *Server) Handle(pattern string, handler http.Handler) (err error) {
	defer func() {
		if refusal := recover(); refusal != nil { // ServeMux has no other way to say so
			err = fmt.Errorf("master: add a route: %v", refusal)
		}
	}()
	s.mux.Handle(pattern, handler)
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.added)
	s.added = make(chan struct{})
	return nil
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if s.awaitRoute(r) {
		s.mux.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", "1")
	http.Error(w, fmt.Sprintf("attempt %d has no handler for %s %.200s", s.m.attempt.Number, r.Method, r.URL.Path), http.StatusServiceUnavailable)
}

// awaitRoute reports whether r has a route, or gets one in time.
func (s *Server) awaitRoute(r *http.Request) bool {
	for deadline := time.Now().Add(routeWait); ; {
		s.mu.Lock()
		added := s.added
		s.mu.Unlock()
		if _, pattern := s.mux.Handler(r); pattern != "" {
			return true
		}
		select {
		case <-added:
		case <-time.After(time.Until(deadline)):
			return false
		case <-r.Context().Done():
			return false
		}
	}
}
