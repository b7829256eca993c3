package sasl

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// DigestRealm is the realm, and the server name, of every Hadoop token server.
const DigestRealm = "default"

// nonceCount is always the first: Hadoop never resumes an authentication.
const nonceCount = "00000001"

// A session is what both sides know once the client has answered the challenge.
type session struct {
	nonce, cnonce, uri string
	qop                QOP
	cipher             string
	peerMaxBuf         int
	key                []byte // H(A1)
}

// negotiate settles the protection from the peer's message.
func (s *session) negotiate(wanted []QOP, peer directives) (err error) {
	if s.qop, err = Choose(wanted, peer.qop()); err != nil {
		return err
	}
	if s.qop == Privacy {
		if s.cipher, err = peer.cipher(); err != nil {
			return err
		}
	}
	s.peerMaxBuf, err = peer.maxBuf()
	return err
}

func (s *session) deriveKey(user, realm, password string) {
	s.key = digest(string(digest(user, realm, password)), s.nonce, s.cnonce)
}

// proof computes the client's response (method "AUTHENTICATE") or the server's
// rspauth (method "").
func (s *session) proof(method string) string {
	a2 := []string{method, s.uri}
	if s.qop != Auth {
		a2 = append(a2, strings.Repeat("0", 32))
	}
	return hex.EncodeToString(digest(hex.EncodeToString(s.key), s.nonce, nonceCount, s.cnonce,
		s.qop.digestName(), hex.EncodeToString(digest(a2...))))
}

func (s *session) verify(method, proof string) bool {
	return subtle.ConstantTimeCompare([]byte(proof), []byte(s.proof(method))) == 1
}

func digest(parts ...string) []byte {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return sum[:]
}

type digestClient struct {
	session
	user, password string
	wanted         []QOP
	complete       bool
	layer          Layer
}

// NewDigestClient authenticates with a token's identifier and password to the
// server that uri names, at the first wanted protection that it offers.
func NewDigestClient(identifier, password []byte, uri string, wanted []QOP) Mechanism {
	return NewDigestLogin(base64.StdEncoding.EncodeToString(identifier), password, uri, wanted)
}

// NewDigestLogin is [NewDigestClient] for a user name that is no token's identifier.
func NewDigestLogin(user string, password []byte, uri string, wanted []QOP) Mechanism {
	return &digestClient{
		session:  session{cnonce: rand.Text(), uri: uri},
		user:     user,
		password: base64.StdEncoding.EncodeToString(password),
		wanted:   wanted,
	}
}

func (c *digestClient) Complete() bool { return c.complete }
func (c *digestClient) Layer() Layer   { return c.layer }

func (c *digestClient) Step(challenge []byte) ([]byte, error) {
	d, err := parseDirectives(challenge)
	switch {
	case err != nil:
		return nil, err
	case c.complete:
		return nil, errors.New("DIGEST-MD5 challenge after the end of the exchange")
	case c.key == nil && challenge == nil:
		return []byte{}, nil // the server speaks first
	case c.key == nil:
		return c.respond(d)
	case !c.verify("", d["rspauth"]):
		return nil, errors.New("wrong rspauth: the server does not know the token's password, so it is not the one that issued it")
	}
	c.layer, err = c.newLayer(clientToServer, serverToClient)
	c.complete = err == nil
	return nil, err
}

func (c *digestClient) respond(challenge directives) ([]byte, error) {
	if c.nonce = challenge["nonce"]; c.nonce == "" || !challenge.lists("algorithm", "md5-sess") {
		return nil, fmt.Errorf("%w: the challenge lacks a nonce or algorithm=md5-sess", errSyntax)
	}
	if err := c.negotiate(c.wanted, challenge); err != nil {
		return nil, err
	}
	c.deriveKey(c.user, challenge["realm"], c.password)

	var b []byte
	if challenge.lists("charset", "utf-8") {
		b = append(b, "charset=utf-8,"...)
	}
	b = fmt.Appendf(b, "username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=%s",
		quote(c.user), quote(challenge["realm"]), quote(c.nonce), nonceCount, quote(c.cnonce), quote(c.uri),
		c.proof("AUTHENTICATE"), c.qop.digestName())
	if c.qop == Privacy {
		b = fmt.Appendf(b, ",cipher=%s", quote(c.cipher))
	}
	return b, nil
}

// A DigestServer is the server's side of one authentication with a token.
type DigestServer struct {
	nonce   string
	offered []QOP
}

// NewDigestServer returns a server that offers the given protections.
func NewDigestServer(offered []QOP) *DigestServer {
	return &DigestServer{nonce: rand.Text(), offered: offered}
}

// Challenge returns the message that opens the exchange.
func (s *DigestServer) Challenge() []byte {
	names, ciphers := make([]string, len(s.offered)), ""
	for i, q := range s.offered {
		names[i] = q.digestName()
		if q == Privacy {
			ciphers = "cipher=" + quote(tripleDES+","+rc4Cipher) + ","
		}
	}
	return fmt.Appendf(nil, "realm=%s,nonce=%s,qop=%s,charset=utf-8,%salgorithm=md5-sess",
		quote(DigestRealm), quote(s.nonce), quote(strings.Join(names, ",")), ciphers)
}

// A Verdict is the result of a successful authentication.
type Verdict struct {
	Identifier []byte // of the client's token
	Reply      []byte // the server's proof, for the client
	Layer      Layer  // nil if the protection is Auth
}

// Verify checks the client's response. An error of lookup, which finds a token's
// password, is returned as it is.
func (s *DigestServer) Verify(response []byte, lookup func(identifier []byte) ([]byte, error)) (Verdict, error) {
	d, err := parseDirectives(response)
	if err != nil {
		return Verdict{}, err
	}
	agreed := session{nonce: s.nonce, cnonce: d["cnonce"], uri: d["digest-uri"]}
	identifier, err := base64.StdEncoding.DecodeString(d["username"])
	if err != nil || d["nonce"] != s.nonce || d["nc"] != nonceCount || agreed.cnonce == "" {
		return Verdict{}, fmt.Errorf("%w: bad username, nonce, nc or cnonce", errSyntax)
	}
	if err := agreed.negotiate(s.offered, d); err != nil {
		return Verdict{}, err
	}
	password, err := lookup(identifier)
	if err != nil {
		return Verdict{}, err
	}
	agreed.deriveKey(d["username"], DigestRealm, base64.StdEncoding.EncodeToString(password))
	if !agreed.verify("AUTHENTICATE", d["response"]) {
		return Verdict{}, errors.New("DIGEST-MD5: the response does not match the token's password")
	}
	layer, err := agreed.newLayer(serverToClient, clientToServer)
	return Verdict{Identifier: identifier, Reply: []byte("rspauth=" + agreed.proof("")), Layer: layer}, err
}
