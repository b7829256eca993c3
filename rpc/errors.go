package rpc

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/yarnam/yarnam/internal/wire/ipc"
	"github.com/yarnam/yarnam/internal/wire/sentinel"
)

// Failures that arise in the client. Test for them with [errors.Is].
var (
	// ErrClosed means that the client was closed. The clients of the other packages use it too.
	ErrClosed = errors.New("the client is closed")
	// ErrUnavailable means that no server could take the call, and that trying later may work.
	ErrUnavailable = sentinel.Unavailable.New("unavailable")
	// ErrNoCredentials means that the client holds nothing that the server accepts.
	ErrNoCredentials = errors.New("no credentials")
	// ErrAuthentication means that one side did not prove who it is, or that the
	// two could not agree on protection.
	ErrAuthentication = errors.New("authentication failed")
	// ErrProtocol means that the peer does not speak Hadoop IPC, or that its
	// messages were changed on their way.
	ErrProtocol = ipc.ErrMalformed
	// ErrTooLarge means that a request or a reply is over the site's limit.
	ErrTooLarge = ipc.ErrTooLarge
)

// Exceptions that servers raise. A [*RemoteError] matches them by its class.
var (
	// ErrInvalidToken means that the token has expired, or that its attempt is over.
	ErrInvalidToken = errors.New("invalid token")
	// ErrAccessDenied means that the user may not do this.
	ErrAccessDenied = errors.New("access denied")
	// ErrStandby means that the server is not the active one.
	ErrStandby = errors.New("the server is on standby")
	// ErrNotReady means that the server is starting or busy.
	ErrNotReady = errors.New("the server is not ready")
	// ErrNoSuchMethod means that the server does not know the method or its protocol.
	// The exception for a method also matches [errors.ErrUnsupported].
	ErrNoSuchMethod = errors.New("no such method")
	// ErrNotRegistered means that the ApplicationMaster must register, as after a
	// restart of the ResourceManager.
	ErrNotRegistered = errors.New("the ApplicationMaster is not registered")
	// ErrAttemptNotFound means that the application's attempt is over.
	ErrAttemptNotFound = errors.New("no such application attempt")
	// ErrApplicationNotFound means that the ResourceManager does not know the application.
	ErrApplicationNotFound = errors.New("no such application")
	// ErrInvalidRequest means that an ApplicationMaster's call is out of turn: a
	// second registration, or a stale response id.
	ErrInvalidRequest = errors.New("invalid request of an ApplicationMaster")
	// ErrInvalidResource means that the cluster can never grant what was asked for.
	ErrInvalidResource = errors.New("invalid resource request")
)

// A RemoteError is an exception that a server raised.
type RemoteError struct {
	Class   string // Java's full name for it
	Message string // without the lines of a stack trace
}

func newRemoteError(class, text string) *RemoteError {
	var message strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "\tat ") && !strings.HasPrefix(line, "\t... ") {
			message.WriteString(line)
		}
	}
	return &RemoteError{Class: class, Message: strings.TrimSpace(message.String())}
}

// Error gives the class's short name, the message and, if one is known, the remedy.
func (e *RemoteError) Error() string {
	text := e.shortClass()
	if e.Message != "" {
		text += ": " + e.Message
	}
	if remedy, _ := e.meaning(); remedy != "" {
		text += " (" + remedy + ")"
	}
	return text
}

// Is reports whether target is the sentinel for the exception's class.
func (e *RemoteError) Is(target error) bool {
	if target == errors.ErrUnsupported {
		return e.shortClass() == "RpcNoSuchMethodException"
	}
	_, match := e.meaning()
	return match != nil && target == match
}

func (e *RemoteError) shortClass() string { return e.Class[strings.LastIndexAny(e.Class, ".$")+1:] }

// yarnDenial matches the denials that YARN's servers raise under their general class.
var yarnDenial = regexp.MustCompile(`^[\w.]+\.(AccessControl|Authorization)Exception: |^User \S+ does not have privilege to see `)

func (e *RemoteError) meaning() (remedy string, match error) {
	class := e.shortClass()
	if class == "YarnException" && yarnDenial.MatchString(e.Message) {
		class = "AccessControlException"
	}
	switch class {
	case "InvalidToken":
		if strings.Contains(e.Message, "expected renewal time") || strings.Contains(e.Message, "can't be found in cache") {
			return "the delegation token has expired or was cancelled; an application that is to outlive its tokens needs rm.Spec.Keytab", ErrInvalidToken
		}
		return "the token has expired or its application attempt is over; a new one is needed", ErrInvalidToken
	case "AccessControlException", "AuthorizationException", "YARNAccessControlException":
		if strings.Contains(e.Message, "SIMPLE authentication is not enabled") {
			return "the server wants Kerberos or a token: point HADOOP_CONF_DIR at the cluster's own site files", ErrAccessDenied
		}
		return "check which user calls, and the permissions or ACLs that apply", ErrAccessDenied
	case "SaslException":
		return "", ErrAuthentication
	case "StandbyException", "ObserverRetryOnActiveException":
		return "", ErrStandby
	case "RetriableException", "NMNotYetReadyException":
		return "", ErrNotReady
	case "RpcNoSuchMethodException":
		return "this version of Hadoop lacks the feature", ErrNoSuchMethod
	case "RpcNoSuchProtocolException":
		return "the address is that of another service: check its port", ErrNoSuchMethod
	case "ApplicationMasterNotRegisteredException":
		return "", ErrNotRegistered
	case "ApplicationAttemptNotFoundException":
		return "the attempt is over, so this ApplicationMaster should exit", ErrAttemptNotFound
	case "ApplicationNotFoundException":
		return "check the id; a ResourceManager also forgets old applications", ErrApplicationNotFound
	case "InvalidApplicationMasterRequestException":
		return "", ErrInvalidRequest
	case "InvalidResourceRequestException", "InvalidLabelResourceRequestException":
		return "", ErrInvalidResource
	default:
		return "", nil
	}
}

// A networkError is a failure to reach a server or to hear from it.
type networkError struct{ cause error }

func (e networkError) Error() string { return e.cause.Error() }
func (e networkError) Unwrap() error { return e.cause }

// errNoReply is the cause of an attempt that timed out.
var errNoReply = errors.New("no reply")

// streamError explains a failure to read or write frames.
func streamError(err error) error {
	switch {
	case err == nil, errors.Is(err, ErrProtocol):
		return err
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf("the reply's %w (raise ipc.maximum.response.length, if this is an IPC port)", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return networkError{fmt.Errorf("the server closed the connection: %w", err)}
	default:
		return networkError{err}
	}
}
