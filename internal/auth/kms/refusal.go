package kms

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"

	"github.com/yarnam/yarnam/rpc"
)

var errNotKMS = errors.New("the reply is not that of a KMS: check " + ProviderKey)

var (
	// pageMessage finds the reason in the error page of the authentication filter.
	pageMessage = regexp.MustCompile(`<th>MESSAGE:</th><td>([^<]*)<|<pre>\s*([^<]*)</pre>`)
	// wrapped finds an exception that the filter has put inside its own.
	wrapped = regexp.MustCompile(`(?s)^(org\.apache\.hadoop\.[\w.$]+): (.*)`)
)

// refusal explains a reply other than 200.
func refusal(response *http.Response, body []byte) error {
	remote := exceptionIn(body)
	switch status := response.StatusCode; {
	case errors.Is(remote, rpc.ErrAccessDenied), errors.Is(remote, rpc.ErrInvalidToken):
		return remote
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: %s: %.300s", rpc.ErrAuthentication, response.Status, remote.Message)
	case status == http.StatusTooManyRequests, status > http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", rpc.ErrUnavailable, response.Status)
	case remote.Class != "":
		return remote
	}
	return fmt.Errorf("%s: %w", response.Status, errNotKMS)
}

// exceptionIn returns what an error's body tells of its cause, which may be nothing.
func exceptionIn(body []byte) *rpc.RemoteError {
	var reply struct {
		RemoteException struct{ Message, JavaClassName string }
	}
	_ = json.Unmarshal(body, &reply) // it may be a page
	remote := &rpc.RemoteError{Class: reply.RemoteException.JavaClassName, Message: reply.RemoteException.Message}
	if found := pageMessage.FindSubmatch(body); found != nil && remote.Class == "" {
		remote.Message = strings.TrimSpace(html.UnescapeString(html.UnescapeString(string(found[1]) + string(found[2])))) // it is quoted twice
	}
	if inner := wrapped.FindStringSubmatch(remote.Message); inner != nil {
		remote.Class, remote.Message = inner[1], inner[2]
	}
	return remote
}
