// Package nmweb is a client of the NodeManager's web service, as far as that
// tells of containers and their log files.
package nmweb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/yarnam/yarnam/internal/auth/web"
	"github.com/yarnam/yarnam/rpc"
)

const (
	// silenceLimit is how long a node may take to connect, or to send its next byte.
	silenceLimit = 30 * time.Second
	// maxRefusal bounds what is read of an error's body.
	maxRefusal = 4 << 10
)

// ErrAbsent means that a node does not have what it was asked for.
var ErrAbsent = errors.New("the node does not have it")

var errSilentFailure = errors.New("the node answers 500, and only its log says why")

// A Client talks to any number of nodes. It is safe for concurrent use.
//
// Its errors match [ErrAbsent], [rpc.ErrUnavailable] if trying later may work, and rpc's errors of access.
type Client struct {
	dialer *rpc.Dialer
	web    *web.Client
}

// New returns a client that dials through d.
func New(d *rpc.Dialer) *Client {
	scheme := "http"
	if strings.EqualFold(d.Config().Get("yarn.http.policy"), "HTTPS_ONLY") {
		scheme = "https"
	}
	return &Client{dialer: d, web: web.New(d, scheme, silenceLimit)}
}

// Close ends the connections that no request uses, now and as they fall idle.
func (c *Client) Close() { c.web.Close() }

// get returns the body of a resource below /ws/v1/node/containers/.
func (c *Client) get(ctx context.Context, node, path, accept string, query url.Values) (io.ReadCloser, error) {
	query.Set("user.name", c.dialer.Credentials().User()) // without Kerberos, the node takes our word
	u := url.URL{Scheme: c.web.Scheme(), Host: node, Path: "/ws/v1/node/containers/" + path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := c.web.Do(request)
	switch {
	case errors.Is(err, web.ErrWrongScheme):
		return nil, fmt.Errorf("yarn.http.policy is not the cluster's: %w", err)
	case errors.Is(err, rpc.ErrUnavailable):
		return nil, fmt.Errorf("the node is %w", err)
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

func unavailable(err error) error { return fmt.Errorf("the node is %w: %w", rpc.ErrUnavailable, err) }

func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status says enough
	says := func(text string) bool { return strings.Contains(string(body), text) }
	switch status := response.StatusCode; {
	// A node sends those who ask for what it lacks to the log server, if it knows one.
	case status == http.StatusNotFound, status == http.StatusTemporaryRedirect, says("NotFoundException"), says("file was aggregated"):
		return ErrAbsent
	case says("is not authorized"):
		return fmt.Errorf("%w: only the application's user, administrators and those in its ACLs.View may read its logs", rpc.ErrAccessDenied)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: the node answers %s, and its log says why", rpc.ErrAuthentication, response.Status)
	case status == http.StatusInternalServerError && len(body) == 0:
		return errSilentFailure
	case status == http.StatusServiceUnavailable:
		return unavailable(errors.New(response.Status))
	}
	return fmt.Errorf("the node answers %s: %.300q", response.Status, body)
}
