package service

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/rm"
)

// Listen offers discovery to programs in any language, as plain HTTP on a new Unix socket at path, which only this
// process's user can open. It passes their requests on under the application's secret, to whichever attempt is up.
// Closing the result ends that, and removes the socket.
//
//	GET /services/NAME                 {"revision": "...", "replicas": [{"name": ..., "addresses": {...}}, ...]}
//	GET /services/NAME?after=REVISION  the same, once the revision is another
//	GET /services/NAME?watch           the same on one line, at once and after each change
//	GET /services/NAME/ADDRESS         the ready replicas' addresses of that name, one a line
//	PUT /addresses/ADDRESS             announces the body, as [Client.Announce] does
func (c *Client) Listen(path string) (io.Closer, error) {
	listener, err := listenPrivately(path)
	if err != nil {
		return nil, fmt.Errorf("service: listen at %s: %w", path, err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /services/{service}", c.serveReplicas)
	mux.HandleFunc("GET /services/{service}/{address}", c.serveAddresses)
	mux.HandleFunc("PUT /addresses/{address}", c.serveAnnouncement)
	s := &socket{path: path, server: http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}}
	go func() { _ = s.server.Serve(listener) }() // it ends with Close
	return s, nil
}

type socket struct {
	path   string
	server http.Server
	remove sync.Once
}

func (s *socket) Close() (err error) {
	s.remove.Do(func() { err = os.Remove(s.path) })
	return errors.Join(err, s.server.Close())
}

// listenPrivately makes the socket where nobody else can reach it, until it has its mode.
func listenPrivately(path string) (net.Listener, error) {
	dir, err := os.MkdirTemp(filepath.Dir(path), "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", draft)
	if err != nil {
		return nil, fmt.Errorf("%w (a socket's directory must have a path of under 90 bytes)", err)
	}
	if err = os.Chmod(draft, 0o600); err == nil {
		err = os.Link(draft, path) // unlike a rename, it replaces nothing
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (c *Client) serveReplicas(w http.ResponseWriter, r *http.Request) {
	revision, watch := r.URL.Query().Get("after"), r.URL.Query().Has("watch")
	for first := true; first || watch; first = false {
		found, err := c.lookUp(r.Context(), r.PathValue("service"), revision)
		if err != nil && !first {
			panic(http.ErrAbortHandler) // so that the stream does not look complete
		} else if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(encode(found), '\n')) // if the caller has gone, the context ends
		if revision = found.Revision; watch {
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func (c *Client) serveAddresses(w http.ResponseWriter, r *http.Request) {
	replicas, err := c.Lookup(r.Context(), r.PathValue("service"))
	if err != nil {
		refuse(w, err)
		return
	}
	var lines strings.Builder
	for _, replica := range replicas {
		if address, ok := replica.Addresses[r.PathValue("address")]; ok {
			lines.WriteString(address + "\n")
		}
	}
	if len(replicas) > 0 && lines.Len() == 0 {
		http.Error(w, fmt.Sprintf("no replica has an address %.70q; the first has %s", r.PathValue("address"), replicas[0].addresses()), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, lines.String()) // the caller may have gone
}

func (c *Client) serveAnnouncement(w http.ResponseWriter, r *http.Request) {
	address, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<10))
	if err == nil {
		err = c.Announce(r.Context(), r.PathValue("address"), string(address))
	}
	if err != nil {
		refuse(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, rm.ErrEnded), errors.Is(err, call.ErrReplaced):
		status = http.StatusGone
	}
	http.Error(w, err.Error(), status)
}
