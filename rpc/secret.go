package rpc

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	"github.com/yarnam/yarnam/records"
)

// minSecretLen is the length of 128 bits in base32.
const minSecretLen = 26

// An AppSecret is what the ApplicationMaster, the tasks and the clients of one
// application know each other by. rm.Submit draws it at random, and it stays the
// same in every attempt. No fmt verb or encoder shows it, and == does not compile.
// The zero value is no secret, and accepts nobody.
type AppSecret struct {
	reveal func() string // a func is the one thing that fmt never looks into
}

// ParseAppSecret returns the secret whose [AppSecret.Reveal] gave text.
func ParseAppSecret(text string) (AppSecret, error) {
	if len(text) < minSecretLen {
		return AppSecret{}, fmt.Errorf("rpc: an application's secret has at least %d characters, not %d", minSecretLen, len(text))
	}
	return AppSecret{func() string { return text }}, nil
}

// AppSecret returns the secret of the application that the credentials belong
// to. Those of an ApplicationMaster that rm.Submit submitted have it, as a token
// of kind [records.AppToken], and so do those of each task of package master.
// For others the error matches [ErrNoCredentials].
func (c *Credentials) AppSecret() (AppSecret, error) {
	for _, token := range c.Tokens() {
		if token.Kind == records.AppToken {
			return ParseAppSecret(string(token.Password))
		}
	}
	return AppSecret{}, fmt.Errorf("rpc: %w: only the master of an application from rm.Submit has its secret, "+
		"and the containers that are launched with its %s", ErrNoCredentials, records.AppToken)
}

// Reveal returns the secret as letters and digits, for a protocol of your own.
func (s AppSecret) Reveal() string {
	if s.reveal == nil {
		return ""
	}
	return s.reveal()
}

// Matches reports whether text is the secret. The time that it takes tells
// nothing of how much of text is right.
func (s AppSecret) Matches(text string) bool {
	return s.reveal != nil && subtle.ConstantTimeCompare([]byte(s.reveal()), []byte(text)) == 1
}

// Format implements [fmt.Formatter]. Every verb shows "[secret]".
func (AppSecret) Format(f fmt.State, verb rune) { records.Secret(nil).Format(f, verb) }

// TLSConfig returns new settings for either end of a TLS connection whose other
// end must hold the same secret. Both sign with a key that is derived from it,
// so the secret itself is never sent, and host names and clocks play no part.
func (s AppSecret) TLSConfig() *tls.Config {
	key := s.signingKey()
	template := &x509.Certificate{NotAfter: time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // no authority vouches for the peer: its key does, below
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !key.Public().(ed25519.PublicKey).Equal(state.PeerCertificates[0].PublicKey) {
				return fmt.Errorf("%w: the peer does not hold the application's secret", ErrAuthentication)
			}
			return err
		},
	}
}

func (s AppSecret) signingKey() ed25519.PrivateKey {
	text := s.Reveal()
	if text == "" {
		text = rand.Text() // which no peer holds
	}
	seed := sha256.Sum256([]byte("yarnam TLS key 1\x00" + text))
	return ed25519.NewKeyFromSeed(seed[:])
}
