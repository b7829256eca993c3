package truststore

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"

	"golang.org/x/crypto/cryptobyte"
)

// The kinds of entry in a JKS or JCEKS file.
const (
	privateKeyEntry  = 1
	certificateEntry = 2
)

var errDamaged = errors.New("it is cut short or damaged")

func isJKS(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")) || bytes.HasPrefix(data, []byte("\xce\xce\xce\xce"))
}

// parseJKS does not check the digest that ends the file. Nor does Java, without the password.
func parseJKS(data []byte) (certificates []*x509.Certificate, err error) {
	var version, entries uint32
	s := cryptobyte.String(data)
	if !s.Skip(4) || !s.ReadUint32(&version) || !s.ReadUint32(&entries) || version != 2 {
		return nil, errDamaged
	}
	for range entries {
		der, err := readEntry(&s)
		if err != nil {
			return nil, err
		}
		certificates = appendUsable(certificates, der)
	}
	return certificates, nil
}

// readEntry returns the certificate that Java trusts for an entry. That of a private key is the first of its chain.
func readEntry(s *cryptobyte.String) (first []byte, err error) {
	const timestampSize = 8
	var (
		kind, chain     uint32 = 0, 1
		alias, encoding cryptobyte.String
		key, der        []byte
	)
	switch {
	case !s.ReadUint32(&kind) || !s.ReadUint16LengthPrefixed(&alias) || !s.Skip(timestampSize):
		return nil, errDamaged
	case kind != privateKeyEntry && kind != certificateEntry:
		return nil, fmt.Errorf("its entry %q is neither a certificate nor a private key", string(alias))
	case kind == privateKeyEntry && (!readSized(s, &key) || !s.ReadUint32(&chain)):
		return nil, errDamaged
	}
	for i := range chain {
		if !s.ReadUint16LengthPrefixed(&encoding) || !readSized(s, &der) {
			return nil, errDamaged
		}
		if i == 0 {
			first = der
		}
	}
	return first, nil
}

func readSized(s *cryptobyte.String, out *[]byte) bool {
	var size uint32
	return s.ReadUint32(&size) && s.ReadBytes(out, int(size))
}
