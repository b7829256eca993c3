// Package truststore reads the certificates of a Java trust store.
package truststore

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"software.sslmate.com/src/go-pkcs12"
)

// Parse returns the trusted certificates of a JKS, JCEKS, PKCS #12 or PEM file. It tells the format by the
// content, as keytool writes PKCS #12 whatever the file is called. Only that format needs the password.
func Parse(data []byte, password string) ([]*x509.Certificate, error) {
	var (
		certificates []*x509.Certificate
		err          error
	)
	switch {
	case isJKS(data):
		certificates, err = parseJKS(data)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		certificates, err = parsePEM(data)
	default:
		certificates, err = parsePKCS12(data, password)
	}
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	return certificates, err
}

func parsePEM(data []byte) (certificates []*x509.Certificate, err error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		certificates = appendUsable(certificates, block.Bytes)
	}
	return certificates, nil
}

// appendUsable leaves out what Go cannot read, such as an old authority with a negative serial number.
// That must not spoil the rest of a store.
func appendUsable(certificates []*x509.Certificate, der []byte) []*x509.Certificate {
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return append(certificates, certificate)
	}
	return certificates
}

func parsePKCS12(data []byte, password string) ([]*x509.Certificate, error) {
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return certificates, nil
	}
	// A small site uses one file as its key store and its trust store.
	if _, own, chain, chainErr := pkcs12.DecodeChain(data, password); chainErr == nil {
		return append(chain, own), nil
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errors.New("its password is missing or wrong")
	}
	return nil, fmt.Errorf("it is neither JKS, PEM nor a readable PKCS #12: %w", err)
}
