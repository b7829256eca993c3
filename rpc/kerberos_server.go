package rpc

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yarnam/yarnam/internal/auth/krb"
	"github.com/yarnam/yarnam/internal/wire/pb"
)

const routerPrincipalKey = "dfs.federation.router.kerberos.principal"

// serverPrincipal returns the principal that a server claims, if the site allows
// it that one. Without this check, whoever has any key of the realm could pose
// as the server.
func (h *handshake) serverPrincipal(ctx context.Context, offer *pb.RpcSasl_SaslAuth) (krb.Principal, error) {
	d, key := h.dialer, h.service.PrincipalKey
	expected, pattern := krb.ParsePrincipal(d.config.Get(key)), d.config.Get(key+".pattern")
	// The offer has no realm.
	claimed := krb.Principal{Name: offer.GetProtocol() + "/" + offer.GetServerId(), Realm: expected.Realm}
	if claimed.Realm == "" || (pattern != "" || h.service.isHDFS()) && claimed.Primary() != expected.Primary() {
		var err error
		if claimed.Realm, err = d.creds.kerberos.RealmOf(d.kerberosHost(), claimed.Host()); err != nil {
			return claimed, err
		}
	}
	if pattern != "" {
		return claimed, checkPattern(claimed, key+".pattern", pattern)
	}
	host, _, _ := net.SplitHostPort(h.conn.address)
	otherNames := sync.OnceValue(func() []string { return d.namesOf(ctx, h.conn.socket.RemoteAddr()) })
	claims := func(p krb.Principal) bool {
		isClaimed := func(host string) bool { return p.OnHost(host).Name == claimed.Name }
		return isClaimed(host) || p.Host() == krb.HostPlaceholder && slices.ContainsFunc(otherNames(), isClaimed)
	}
	if claims(expected) {
		return claimed, nil
	}
	if h.service.isHDFS() {
		// Clients' site files seldom name a Router's principal, so any service of the host itself will do.
		if router := krb.ParsePrincipal(d.config.Get(routerPrincipalKey)); claims(router) {
			claimed.Realm = cmp.Or(router.Realm, claimed.Realm)
			return claimed, nil
		}
		if claims(krb.Principal{Name: claimed.Primary() + "/" + krb.HostPlaceholder}) {
			return claimed, nil
		}
	}
	if expected.Name == "" {
		return claimed, fmt.Errorf("%s is not set, so the server's claim to be %q cannot be checked: copy the setting from the cluster's site files", key, claimed)
	}
	expected.Realm = cmp.Or(expected.Realm, claimed.Realm)
	return claimed, fmt.Errorf("the server claims to be %q, but %s makes it %q: check that setting and the host's name in DNS, or set %[2]s.pattern",
		claimed, key, expected.OnHost(host))
}

// namesOf returns the canonical names of a server: those that its IP address
// has, and that lead back to it.
func (d *Dialer) namesOf(ctx context.Context, server net.Addr) []string {
	tcp, ok := server.(*net.TCPAddr)
	if !ok {
		return nil
	}
	resolver := d.resolver()
	names, _ := resolver.LookupAddr(ctx, tcp.IP.String()) // no names, no match
	return slices.DeleteFunc(names, func(name string) bool {
		ips, _ := resolver.LookupIP(ctx, "ip", name)
		return !slices.ContainsFunc(ips, tcp.IP.Equal)
	})
}

func checkPattern(claimed krb.Principal, key, glob string) error {
	pattern, err := regexp.Compile(globExpression(glob))
	if err != nil {
		return fmt.Errorf("%s: %q is not a valid pattern", key, glob)
	}
	if !pattern.MatchString(claimed.String()) {
		return fmt.Errorf("the server claims to be %q, which does not match %s, %q", claimed, key, glob)
	}
	return nil
}

// globExpression translates Hadoop's patterns, which have *, ?, [a-z], [!a-z],
// {a,b} and backslashes. Unlike in a path, * also matches slashes.
func globExpression(glob string) string {
	var (
		expression       strings.Builder
		braces           int
		inClass, escaped bool
		previous         rune
	)
	for _, r := range glob {
		text := regexp.QuoteMeta(string(r))
		switch {
		case escaped:
			escaped, r = false, 0
		case r == '\\':
			escaped, text = true, ""
		case inClass && r == '!' && previous == '[':
			text = "^"
		case r == '[' && !inClass, r == ']' && inClass:
			inClass, text = !inClass, string(r)
		case inClass:
		case r == '*':
			text = ".*"
		case r == '?':
			text = "."
		case r == '{':
			braces, text = braces+1, "(?:"
		case r == ',' && braces > 0:
			text = "|"
		case r == '}' && braces > 0:
			braces, text = braces-1, ")"
		}
		expression.WriteString(text)
		previous = r
	}
	return "^" + expression.String() + "$"
}
