package web

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/auth/truststore"
)

const (
	caFileKey     = "yarnam.tls.ca-file"
	trustStoreKey = "ssl.client.truststore.location"
	passwordKey   = "ssl.client.truststore.password"
	maxStoreSize  = 16 << 20
)

// trust says which authorities may vouch for a server.
type trust struct {
	roots  *x509.CertPool // nil for the system's
	remedy string         // for a server that they do not vouch for
	err    error          // forbids any request
}

// readTrust takes the authorities from our own setting, or else from the site's trust store, or else from the system.
func readTrust(c *conf.Config) trust {
	const remedy = "the setting " + caFileKey + " can name a PEM file of the cluster's authorities"
	if path := c.Get(caFileKey); path != "" {
		roots, err := readRoots(path, "")
		if err != nil {
			return trust{err: fmt.Errorf("%s: %w; keytool -list -rfc prints a trust store as PEM", caFileKey, err)}
		}
		return trust{roots: roots, remedy: "the authorities are those of " + path + ", by " + caFileKey}
	}
	switch path, roots, err := readSiteRoots(c); {
	case err != nil: // a site may keep its store from ordinary users, and install its authority in the system
		return trust{remedy: fmt.Sprintf("the site's trust store cannot be used: %v; %s", err, remedy)}
	case path != "":
		return trust{roots: roots, remedy: "the authorities are those of " + path + "; " + remedy}
	}
	return trust{remedy: "the site's ssl-client.xml names no trust store; " + remedy}
}

// readSiteRoots returns an empty path if the site names no trust store.
func readSiteRoots(c *conf.Config) (path string, roots *x509.CertPool, err error) {
	ssl, err := c.Resource(cmp.Or(c.Get("hadoop.ssl.client.conf"), "ssl-client.xml"))
	if errors.Is(err, fs.ErrNotExist) {
		ssl = c
	} else if err != nil {
		return "", nil, err
	}
	if path = ssl.Get(trustStoreKey); path == "" {
		return "", nil, nil
	}
	password, _ := ssl.Lookup(passwordKey)
	roots, err = readRoots(path, password)
	if trimmed := strings.TrimSpace(password); err != nil && trimmed != password {
		roots, err = readRoots(path, trimmed)
	}
	return path, roots, err
}

func readRoots(path, password string) (*x509.CertPool, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxStoreSize))
	if err != nil {
		return nil, err
	}
	certificates, err := truststore.Parse(data, password)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	roots := x509.NewCertPool()
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	return roots, nil
}
