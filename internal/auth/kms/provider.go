package kms

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/yarnam/yarnam/conf"
)

// ProviderKey is the setting that names the key provider.
const ProviderKey = "hadoop.security.key.provider.path"

// Provider returns the URI of the key provider of an HDFS, given the one in its NameNode's server
// defaults. It is empty if there is none.
func Provider(c *conf.Config, fromNameNode string) string {
	if uri := strings.TrimSpace(fromNameNode); uri != "" && !c.Bool("dfs.client.ignore.namenode.default.kms.uri", false) {
		return uri
	}
	return c.Get(ProviderKey)
}

// IsServer reports whether a provider is a KMS, and not a file or a vendor's class.
func IsServer(uri string) bool { return strings.HasPrefix(uri, "kms://") }

// A provider is a parsed URI such as kms://https@a;b:9600/kms.
type provider struct {
	service   string // what its tokens carry: the URI without a fragment
	scheme    string
	addresses []string
	path      string // without a last slash
}

var providerURI = regexp.MustCompile(`^kms://(?i:(https?))@([\w.-]+(?:;[\w.-]+)*)(?::(\d{1,5}))?(/[\w./~-]*)?$`)

func parseProvider(uri string) (provider, error) {
	if !IsServer(uri) {
		scheme, _, _ := strings.Cut(uri, ":")
		return provider{}, fmt.Errorf("%w: the key provider's scheme is %q, and only a KMS, kms://, can be used", errors.ErrUnsupported, scheme)
	}
	service, _, _ := strings.Cut(uri, "#")
	parts := providerURI.FindStringSubmatch(service)
	if parts == nil {
		return provider{}, fmt.Errorf("the key provider %q is not of the form kms://https@HOST;HOST:PORT/kms: check %s", uri, ProviderKey)
	}
	p := provider{service: service, scheme: strings.ToLower(parts[1]), path: strings.TrimRight(parts[4], "/")}
	port := parts[3]
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[p.scheme]
	}
	for host := range strings.SplitSeq(parts[2], ";") {
		p.addresses = append(p.addresses, net.JoinHostPort(host, port))
	}
	return p, nil
}
