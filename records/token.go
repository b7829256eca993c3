package records

import (
	"fmt"
	"io"
)

// The kinds of token that an ApplicationMaster meets.
const (
	AMRMToken           = "YARN_AM_RM_TOKEN"
	NMToken             = "NMToken"
	ContainerToken      = "ContainerToken"
	RMDelegationToken   = "RM_DELEGATION_TOKEN"
	HDFSDelegationToken = "HDFS_DELEGATION_TOKEN"
	KMSDelegationToken  = "kms-dt"
	// AppToken carries an application's own secret: see rpc.AppSecret. Hadoop only passes it on.
	AppToken = "YARNAM_APP_TOKEN"
)

// A Token is a Hadoop security token. It prints as its kind and service alone.
type Token struct {
	Kind       string
	Service    string
	Identifier Secret
	Password   Secret
}

// IsZero reports whether t holds no token.
func (t Token) IsZero() bool { return len(t.Identifier) == 0 && len(t.Password) == 0 }

func (t Token) String() string {
	switch {
	case t.IsZero():
		return "no token"
	case t.Service == "":
		return t.Kind
	}
	return t.Kind + " for " + t.Service
}

// A Secret is bytes that must not be shown. Every fmt verb, JSON and zap
// render it as "[secret]". Convert it to []byte to use it.
//
// Package fmt cannot call methods through an unexported struct field, so a
// type that keeps a Secret in one needs its own Format or String method.
type Secret []byte

const hidden = "[secret]"

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// MarshalText hides the secret from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }
