package conf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

const (
	rmProvider     = "yarn.client.failover-proxy-provider"
	noHAProvider   = "yarn.client.failover-no-ha-proxy-provider"
	customHA       = rmPrefix + "ha.custom-ha-enabled" // MapR's
	federation     = "yarn.federation.enabled"
	routerAddress  = "yarn.router.clientrm.address"
	proxyAddress   = "yarn.nodemanager.amrmproxy.address"
	proxyPort      = "8049"
	routerPort     = 8050
	nameNodeFinder = "dfs.client.failover.proxy.provider."
)

// CheckFailoverProvider returns an error that matches [errors.ErrUnsupported] if the site's Java
// clients find the ResourceManager by a class that is not Apache's, such as MapR's, which asks
// ZooKeeper. Any addresses that such a site lists are still used, but may not be the right ones.
func (c *Config) CheckFailoverProvider() error {
	key := noHAProvider
	if c.Bool(rmHA, false) || c.Bool(federation, false) || c.Bool(customHA, false) {
		key = rmProvider
	}
	switch class := c.Get(key); {
	case c.Bool(customHA, false):
		return fmt.Errorf("%w: this site finds its ResourceManager through MapR's ZooKeeper, by %s",
			errors.ErrUnsupported, c.describe(customHA))
	case class != "" && !isApacheProvider(class):
		return fmt.Errorf("%w: this site finds its ResourceManager through the Java class %s, named in %s",
			errors.ErrUnsupported, class, c.describe(key))
	}
	return nil
}

// isApacheProvider reports whether a class leads to the addresses in the site files. Federation's
// looks a subcluster up in the state store, but a Federation's clients are given the Router's address.
func isApacheProvider(class string) bool {
	const client = "org.apache.hadoop.yarn.client."
	return slices.Contains([]string{
		client + "ConfiguredRMFailoverProxyProvider",
		client + "RequestHedgingRMFailoverProxyProvider",
		client + "AutoRefreshRMFailoverProxyProvider",
		client + "DefaultNoHARMFailoverProxyProvider",
		client + "AutoRefreshNoHARMFailoverProxyProvider",
		"org.apache.hadoop.yarn.server.federation.failover.FederationRMFailoverProxyProvider",
	}, class)
}

// federated reports whether the site is part of a YARN Federation.
func (c *Config) federated() bool {
	return c.Bool(federation, false) || strings.HasSuffix(c.Get(rmProvider), ".FederationRMFailoverProxyProvider")
}

// standIn returns what serves a port in a Federation: for clients the Router, if the site files
// give an address that can be dialled, and for a master in a container its node's AMRMProxy.
func (c *Config) standIn(port Port) (address string, ok bool) {
	switch node, _ := c.lookupEnv("NM_HOST"); {
	case !c.federated():
	case port == ClientPort:
		address, err := c.address(routerAddress, routerPort)
		host, _, _ := net.SplitHostPort(address)
		return address, err == nil && !net.ParseIP(host).IsUnspecified()
	case port == SchedulerPort && node != "":
		_, number, _ := net.SplitHostPort(c.Get(proxyAddress))
		return net.JoinHostPort(node, cmp.Or(number, proxyPort)), true
	}
	return "", false
}

// explainMissing adds to an error that matches [ErrNoResourceManager] why a site may have no address.
func (c *Config) explainMissing(err error, port Port) error {
	if unsupported := c.CheckFailoverProvider(); unsupported != nil {
		return fmt.Errorf("%w; %w, so list the ResourceManagers in a copy of the site files", err, unsupported)
	}
	if c.federated() && port == ClientPort {
		return fmt.Errorf("%w; %w: a Federation's state store is not read, so set %saddress to the Router's, HOST:%d",
			err, errors.ErrUnsupported, rmPrefix, routerPort)
	}
	return err
}

// checkNameNodeProvider refuses a nameservice without listed NameNodes, whose name is no host's.
func (c *Config) checkNameNodeProvider(service string) error {
	class := c.Get(nameNodeFinder + service)
	// These take the name for a host's, as we do.
	if class == "" || strings.Contains(class, ".IPFailoverProxyProvider") || strings.HasSuffix(class, "WithIPFailover") ||
		strings.HasSuffix(class, ".RouterObserverReadProxyProvider") {
		return nil
	}
	err := fmt.Errorf("conf: nameservice %s lists no NameNodes: hdfs-site.xml must set dfs.ha.namenodes.%[1]s", service)
	if strings.HasPrefix(class, "org.apache.hadoop.hdfs.server.namenode.ha.") {
		return err
	}
	return fmt.Errorf("%w; %w: this site finds them through the Java class %s, named in %s",
		err, errors.ErrUnsupported, class, c.describe(nameNodeFinder+service))
}
