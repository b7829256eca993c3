// Package tokenfile reads and writes Hadoop's credentials file, the format in
// which tokens reach a container.
//
//	"HDTS" | 0 | count | (alias, identifier, password, kind, service)... | count | (alias, secret)...
//	"HDTS" | 1 | a Credentials message, after its length as a varint
//
// In version 0, counts and the length before each field are Hadoop's VInts.
package tokenfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

const magic = "HDTS"

// MaxSize is the size of the largest file that Parse accepts.
const MaxSize = 16 << 20

var errDamaged = errors.New("the credentials are cut short or damaged")

// A File is the content of a credentials file.
type File struct {
	Tokens  []records.Token
	Secrets map[string]records.Secret // by alias
}

// Parse reads a file of either version. The result shares no memory with data.
func Parse(data []byte) (File, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	switch {
	case !ok || len(rest) == 0:
		return File{}, fmt.Errorf("not a Hadoop credentials file: it does not start with %s and a version", magic)
	case len(data) > MaxSize:
		return File{}, fmt.Errorf("the credentials are larger than %d MiB", MaxSize>>20)
	case rest[0] == 0:
		return parseWritable(rest[1:])
	case rest[0] == 1:
		return parseProtobuf(rest[1:])
	default:
		return File{}, fmt.Errorf("the credentials have version %d, and only 0 and 1 are known", rest[0])
	}
}

func parseWritable(data []byte) (File, error) {
	var f File
	r := reader{rest: data}
	for n := r.size(); n > 0 && !r.failed; n-- {
		r.field() // the alias
		f.Tokens = append(f.Tokens, r.token())
	}
	for n := r.size(); n > 0 && !r.failed; n-- {
		f.addSecret(string(r.field()), r.field())
	}
	if r.failed {
		return File{}, errDamaged
	}
	return f, nil
}

func parseProtobuf(data []byte) (File, error) {
	var m pb.Credentials
	if data, n := protowire.ConsumeBytes(data); n < 0 || proto.Unmarshal(data, &m) != nil {
		return File{}, errDamaged
	}
	var f File
	for _, entry := range m.GetTokens() {
		t := entry.GetToken()
		if t == nil {
			return File{}, errDamaged
		}
		f.Tokens = append(f.Tokens, records.Token{Kind: t.GetKind(), Service: t.GetService(), Identifier: t.GetIdentifier(), Password: t.GetPassword()})
	}
	for _, entry := range m.GetSecrets() {
		f.addSecret(entry.GetAlias(), entry.GetSecret())
	}
	return f, nil
}

func (f *File) addSecret(alias string, secret []byte) {
	if f.Secrets == nil {
		f.Secrets = map[string]records.Secret{}
	}
	f.Secrets[alias] = secret
}

// ParseToken reads one token in the URL-safe base64 form of HADOOP_TOKEN.
func ParseToken(text string) (records.Token, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	r := reader{rest: data}
	token := r.token()
	if err != nil || r.failed {
		return records.Token{}, errors.New("not a Hadoop token in URL-safe base64")
	}
	return token, nil
}

// FormatToken writes a token, password included, in the form that [ParseToken] reads.
func FormatToken(t records.Token) string {
	return base64.RawURLEncoding.EncodeToString(appendToken(nil, t))
}

// Marshal writes tokens as a file of version 0, which every Hadoop reads.
func Marshal(tokens ...records.Token) []byte {
	const usualOverhead = 16 // for the file, and for each token
	size := usualOverhead
	for _, t := range tokens {
		size += usualOverhead + len(t.Identifier) + len(t.Password) + len(t.Kind) + 2*len(t.Service)
	}
	b := appendSize(append(make([]byte, 0, size), magic+"\x00"...), len(tokens))
	taken := map[string]bool{}
	for _, t := range tokens {
		// Hadoop files a token under its service, and keeps one token for each alias.
		alias := t.Service
		for taken[alias] {
			alias += "+" + t.Kind
		}
		taken[alias] = true
		b = appendToken(append(appendSize(b, len(alias)), alias...), t)
	}
	return appendSize(b, 0) // no secrets
}
