package rpc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/yarnam/yarnam/internal/wire/retry"
	"github.com/yarnam/yarnam/records"
)

const failoverPrefix = "dfs.client.failover."

// NameNode returns the service behind the authority of an hdfs:// URL: a
// nameservice, or a host with or without a port. An empty authority means that of
// fs.defaultFS. The servers may be Routers. It retries as ipc.client.connect.* or,
// under high availability, dfs.client.failover.* say.
//
// Its calls go to the active NameNode, and never to an observer.
func (d *Dialer) NameNode(authority string) (Service, error) {
	addresses, err := d.config.NameNodes(authority)
	if err != nil {
		return Service{}, err
	}
	s := Service{
		Name:         "NameNode",
		Protocol:     "org.apache.hadoop.hdfs.protocol.ClientProtocol",
		Addresses:    addresses,
		TokenKind:    records.HDFSDelegationToken,
		PrincipalKey: "dfs.namenode.kerberos.principal",
		Retry:        d.hdfsRetry,
	}
	if u, err := url.Parse(d.config.Get("fs.defaultFS")); authority == "" && err == nil {
		authority = u.Host
	}
	if nameservice, _, _ := strings.Cut(authority, ":"); d.config.Get("dfs.ha.namenodes."+nameservice) != "" {
		s.TokenService, s.Retry = "ha-hdfs:"+nameservice, d.nnFailover
		if s.failover, err = d.failoverOf(nameservice); err != nil {
			return Service{}, err
		}
	}
	s.Retry = s.Retry.withFirstContact()
	return s, nil
}

// isHDFS reports whether the servers are NameNodes or Routers.
func (s *Service) isHDFS() bool { return s.TokenKind == records.HDFSDelegationToken }

// A failoverOrder says how the addresses of a nameservice become the servers that a client tries.
type failoverOrder struct {
	resolve bool // each address is a name in DNS for several servers
	shuffle bool
}

func (d *Dialer) failoverOf(nameservice string) (failoverOrder, error) {
	const random, plainResolver = failoverPrefix + "random.order", "org.apache.hadoop.net.DNSDomainNameResolver"
	order := failoverOrder{
		resolve: d.config.Bool(failoverPrefix+"resolve-needed."+nameservice, false),
		shuffle: d.config.Bool(random+"."+nameservice, d.config.Bool(random, true)), // the default since Hadoop 3.4
	}
	key := failoverPrefix + "resolver.impl." + nameservice
	if class := d.config.Get(key); order.resolve && class != "" && class != plainResolver {
		return order, fmt.Errorf("rpc: %w: nameservice %s finds its servers through the Java class %s, named in %s: "+
			"list them in a copy of the site files", errors.ErrUnsupported, nameservice, class, key)
	}
	return order, nil
}

// findServers replaces the service's addresses by those of the servers behind them, once. A call
// reads the addresses only after this has succeeded.
func (c *Client) findServers(ctx context.Context) error {
	if !c.service.failover.resolve {
		return nil
	}
	lookup, cancel := retry.Within(ctx, c.ctx)
	defer cancel()
	c.mu.Lock()
	names, found := c.service.Addresses, c.resolved
	c.mu.Unlock()
	if found {
		return nil
	}
	servers, err := c.dialer.serversBehind(lookup, names)
	if err != nil {
		if reason := c.stopped(ctx); reason != nil {
			return reason
		}
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	c.service.failover.arrange(servers)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.resolved {
		c.service.Addresses, c.resolved = servers, true
	}
	return nil
}

// serversBehind looks each address up. It fails only if none leads to a server.
func (d *Dialer) serversBehind(ctx context.Context, addresses []string) (servers []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.connectTimeout)
	defer cancel()
	var failures []error
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address) // an empty host is not found
		ips, err := d.resolver().LookupNetIP(ctx, "ip", host)
		if err != nil {
			d.log.Warn("a name of a nameservice's servers does not resolve", zap.String("address", address), zap.Error(err))
			failures = append(failures, err)
		}
		for _, ip := range ips {
			if server := net.JoinHostPort(ip.Unmap().String(), port); !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	if servers == nil {
		return nil, errors.Join(failures...)
	}
	return servers, nil
}

// arrange puts addresses into the order in which to try them.
func (o failoverOrder) arrange(addresses []string) {
	if o.shuffle {
		rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	}
}
