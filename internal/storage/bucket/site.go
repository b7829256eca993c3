package bucket

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// TokenKind is the kind of token that takes a bucket's keys from the submitter to the containers. Its service and
// its identifier are the bucket's URL, and its password is a JSON object of settings. Hadoop only passes it on.
// The parties may be built from different releases, so none of this ever changes.
const TokenKind = "YARNAM_STORE_TOKEN"

// A Site is what a driver knows of a bucket: its name, the settings, and the way to the network. The driver reads
// the settings before it returns.
type Site struct {
	Scheme    string
	Authority string // a bucket, or container@account
	*Network

	config  *conf.Config
	sent    map[string]string // by the submitter; they outrank config
	secrets map[string]string // each that the driver has asked for, even if it is empty
	plain   map[string]string // the other settings that the driver has found
}

// NewSite returns the site of the bucket at scheme://authority. The caller closes it.
func NewSite(d *rpc.Dialer, scheme, authority string) (*Site, error) {
	s := &Site{Scheme: scheme, Authority: authority, config: d.Config(), secrets: map[string]string{}, plain: map[string]string{}}
	if token, ok := d.Credentials().Token(TokenKind, s.URL()); ok && json.Unmarshal(token.Password, &s.sent) != nil {
		return nil, fmt.Errorf("the %v is damaged", token)
	}
	if len(s.sent) > 0 {
		s.config = s.config.With(s.sent)
	}
	var err error
	s.Network, err = newNetwork(d)
	return s, err
}

// URL returns the bucket's URL.
func (s *Site) URL() string { return s.Scheme + "://" + s.Authority }

// Format implements [fmt.Formatter]. Every verb shows the URL alone.
func (s *Site) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, s.URL()) }

// Get returns the first of the keys that has a value, and that value. With none it returns the last key.
func (s *Site) Get(keys ...string) (key, value string) {
	for _, key = range keys {
		if value = s.config.Get(key); value != "" {
			s.plain[key] = value
			break
		}
	}
	return key, value
}

// Value is [Site.Get] without the key.
func (s *Site) Value(keys ...string) string {
	_, value := s.Get(keys...)
	return value
}

// Bool is [Site.Value] for a boolean.
func (s *Site) Bool(def bool, keys ...string) bool {
	key, _ := s.Get(keys...)
	return s.config.Bool(key, def)
}

// Secret is [Site.Value] for a setting that the site file of a container lacks, as it looks like a secret.
// [Site.Token] carries it.
func (s *Site) Secret(keys ...string) string {
	for _, key := range keys {
		value, ok := s.sent[key]
		if !ok {
			value = s.config.Get(key)
		}
		if s.secrets[key] = value; value != "" {
			return value
		}
	}
	return ""
}

// SecretFile is [Site.Secret] for the content of the file that a setting names. It returns nil if none does.
func (s *Site) SecretFile(keys ...string) ([]byte, error) {
	key, path := s.Get(keys...)
	name := keys[0] + " content"
	content, ok := s.sent[name]
	if !ok && path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if content = strings.TrimPrefix(string(data), "\ufeff"); content == "" {
			return nil, fmt.Errorf("%s: %s is empty", key, path)
		}
	}
	if s.secrets[name] = content; content == "" {
		return nil, nil
	}
	return []byte(content), nil
}

// Token returns what the driver has read and a container's site file lacks, and whether there is any. That is the
// secrets, and the settings that are taken for secrets, such as the endpoint of a bucket named "secrets". With a
// secret it also tells which were unset, so that a container never mixes the submitter's with its node's.
func (s *Site) Token() (records.Token, bool) {
	settings, portable := map[string]string{}, s.config.Portable()
	for key, value := range s.plain {
		if portable.Get(key) == "" {
			settings[key] = value
		}
	}
	for _, value := range s.secrets {
		if value != "" {
			maps.Copy(settings, s.secrets)
			break
		}
	}
	if len(settings) == 0 {
		return records.Token{}, false
	}
	password, _ := json.Marshal(settings) // strings cannot fail
	return records.Token{Kind: TokenKind, Service: s.URL(), Identifier: []byte(s.URL()), Password: password}, true
}
