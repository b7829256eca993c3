package rpc

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/records"
)

// A Service is a protocol, the servers that speak it, and how to authenticate to
// them. [Dialer.ResourceManager], [Dialer.NodeManager] and [Dialer.NameNode] fill
// one in from the site's settings.
type Service struct {
	// Name is what errors, logs and hooks call the service. The default is Protocol.
	Name string
	// Protocol is the Java name of the protocol, whose version must be 1.
	Protocol string
	// Addresses has the host:port of each server. One of them is active at a time.
	Addresses []string

	// TokenKind is the kind of token that the servers accept, if any.
	TokenKind string
	// TokenService is the service that the token names. A delegation token may name
	// the server's address instead.
	TokenService string
	// PrincipalKey is the setting that holds the servers' Kerberos principal.
	// Without it Kerberos is not used.
	PrincipalKey string

	// Timeout is how long one attempt waits for its reply. The default is
	// ipc.client.rpc-timeout.ms.
	Timeout time.Duration
	// Retry says how long a call outlasts an outage.
	Retry Retry

	failover       failoverOrder
	addressWarning error // why Addresses may be wrong, for the error of a call that finds no server
}

// tokenOnly reports whether the servers demand a token, even without Kerberos.
func (s *Service) tokenOnly() bool {
	return s.TokenKind == records.AMRMToken || s.TokenKind == records.NMToken
}

// ResourceManager returns one of the ResourceManager's IPC services, on each of
// its servers. It retries as yarn.resourcemanager.connect.* and, under high
// availability, yarn.client.failover-* say.
func (d *Dialer) ResourceManager(port conf.Port) (Service, error) {
	s := Service{PrincipalKey: "yarn.resourcemanager.principal", Retry: d.rmRetry}
	switch port {
	case conf.ClientPort:
		s.Name, s.Protocol, s.TokenKind = "ResourceManager", "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", records.RMDelegationToken
	case conf.SchedulerPort:
		s.Name, s.Protocol, s.TokenKind = "ResourceManager's scheduler", "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB", records.AMRMToken
	case conf.TrackerPort:
		s.Name, s.Protocol = "ResourceManager's tracker", "org.apache.hadoop.yarn.server.api.ResourceTrackerPB"
	default:
		return Service{}, fmt.Errorf("rpc: the ResourceManager's port %d does not speak IPC", port)
	}
	var err error
	if s.Addresses, err = d.config.ResourceManagers(port); err != nil {
		return Service{}, err
	}
	if len(s.Addresses) > 1 {
		s.Retry = d.rmFailover
	}
	s.Retry = s.Retry.withFirstContact()
	if s.addressWarning = d.config.CheckFailoverProvider(); s.addressWarning != nil {
		d.log.Warn("using the ResourceManager's listed addresses", zap.Error(s.addressWarning))
	}
	return s, nil
}

// NodeManager returns the service that starts and stops containers on a node. It
// retries as yarn.client.nodemanager-connect.* say.
func (d *Dialer) NodeManager(node records.NodeID) Service {
	return Service{
		Name:         "NodeManager",
		Protocol:     "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB",
		Addresses:    []string{node.String()},
		TokenKind:    records.NMToken,
		TokenService: node.String(),
		Timeout:      d.nmTimeout,
		Retry:        d.nmRetry,
	}
}

// TokenService returns the service that a delegation token from s must name for
// Hadoop's own programs to find it. That is the servers' IP addresses, unless
// hadoop.security.token.service.use_ip is false or the dialer has its own Dial
// function; only then is no host looked up.
func (d *Dialer) TokenService(ctx context.Context, s Service) (string, error) {
	if s.TokenService != "" {
		return s.TokenService, nil
	}
	names := make([]string, len(s.Addresses))
	for i, address := range s.Addresses {
		names[i] = strings.ToLower(address)
		if d.useIP && d.dial == nil {
			var err error
			if names[i], err = resolve(ctx, address); err != nil {
				return "", fmt.Errorf("rpc: naming the token of %s: %w", address, err)
			}
		}
	}
	return strings.Join(names, ","), nil
}

// resolve replaces the host of an address by its IP address, preferring IPv4 as Java does.
func resolve(ctx context.Context, address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return "", err
	}
	first := max(0, slices.IndexFunc(ips, func(ip netip.Addr) bool { return ip.Unmap().Is4() }))
	return net.JoinHostPort(ips[first].Unmap().String(), port), nil
}
