// Package sasl holds what Hadoop's two SASL mechanisms have in common, and
// both sides of the one that tokens use, DIGEST-MD5 (RFC 2831). It does no I/O.
package sasl

import (
	"errors"
	"fmt"
	"strings"
)

// ErrTampered means that a protected message was changed, repeated or reordered.
var ErrTampered = errors.New("a protected message was changed, replayed or reordered on its way")

// A Mechanism is the client's side of one authentication.
type Mechanism interface {
	// Step answers a challenge. The first challenge is nil unless the server
	// attached one to its offer.
	Step(challenge []byte) (response []byte, err error)
	// Complete reports whether the server has proved who it is.
	Complete() bool
	// Layer returns the agreed protection, or nil if that is [Auth].
	Layer() Layer
}

// A Layer protects the messages that follow an authentication. Wrap and Unwrap
// may run concurrently with each other, but not with themselves.
type Layer interface {
	// Wrap appends the protected form of msg to dst.
	Wrap(dst, msg []byte) ([]byte, error)
	// Unwrap checks a token and returns its message. It may overwrite token.
	Unwrap(token []byte) ([]byte, error)
	// MaxSend is the size of the largest message that the peer wants wrapped.
	MaxSend() int
}

// A QOP is a quality of protection, or a set of them. The bits are GSSAPI's.
type QOP uint8

// The qualities of protection.
const (
	Auth      QOP = 1 << iota // the peers are authenticated
	Integrity                 // and messages are signed
	Privacy                   // and encrypted
)

// String lists the set's members as hadoop.rpc.protection names them.
func (q QOP) String() string {
	var names []string
	for i, name := range []string{"authentication", "integrity", "privacy"} {
		if q&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ",")
}

// ParseProtection reads a value of hadoop.rpc.protection, keeping its order of
// preference. An empty value means [Auth].
func ParseProtection(value string) ([]QOP, error) {
	var list []QOP
	for name := range strings.SplitSeq(value, ",") {
		switch name = strings.TrimSpace(name); strings.ToLower(name) {
		case "":
		case "authentication":
			list = append(list, Auth)
		case "integrity":
			list = append(list, Integrity)
		case "privacy":
			list = append(list, Privacy)
		default:
			return nil, fmt.Errorf("hadoop.rpc.protection: %q is not authentication, integrity or privacy", name)
		}
	}
	if list == nil {
		list = []QOP{Auth}
	}
	return list, nil
}

// Choose returns the first wanted protection that is in the offered set.
func Choose(wanted []QOP, offered QOP) (QOP, error) {
	var all QOP
	for _, q := range wanted {
		if q&offered != 0 {
			return q, nil
		}
		all |= q
	}
	return 0, &MismatchError{Offered: offered, Accepted: all}
}

// A MismatchError means that the two sides have no protection in common.
type MismatchError struct{ Offered, Accepted QOP }

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the server offers protection %q and this client accepts %q: give hadoop.rpc.protection the cluster's value", e.Offered, e.Accepted)
}
