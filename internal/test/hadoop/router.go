package hadoop

import (
	"maps"
	"path/filepath"

	"github.com/colinmarc/hdfs/v2"
)

const (
	// Routers is the name service behind which [Options.Router] puts the Router.
	Routers = "routers"

	routerUser   = "router"
	routerPrefix = "dfs.federation.router."
)

// configureRouter adds the Router's name service to the site, and returns its daemon. It keeps that
// name service from the daemons of HDFS, which would take it for their own.
func (c *Cluster) configureRouter(hdfsRoles []role) []role {
	if !c.opts.Router {
		return nil
	}
	for _, r := range hdfsRoles {
		r.own["dfs.nameservices"] = ""
	}
	address := c.freeAddress()
	maps.Copy(c.site, settings{
		"dfs.nameservices":                              Routers,
		"dfs.ha.namenodes." + Routers:                   "down,up",
		"dfs.namenode.rpc-address." + Routers + ".down": c.freeAddress(),
		"dfs.namenode.rpc-address." + Routers + ".up":   address,
		"dfs.client.failover.proxy.provider." + Routers: "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
		"dfs.client.failover.random.order." + Routers:   "true",
		"hadoop.proxyuser." + routerUser + ".hosts":     "*",
		"hadoop.proxyuser." + routerUser + ".users":     "*",
	})
	c.site["hadoop.user.group.static.mapping.overrides"] += ";" + routerUser + "=supergroup"
	own := settings{
		"dfs.nameservices":                            "behind",
		"dfs.namenode.rpc-address.behind":             hdfsRoles[0].address,
		"dfs.namenode.http-address.behind":            hdfsRoles[0].web,
		routerPrefix + "default.nameserviceId":        "behind",
		routerPrefix + "monitor.namenode":             "behind",
		routerPrefix + "monitor.localnamenode.enable": "false",
		routerPrefix + "rpc-address":                  address,
		routerPrefix + "rpc-bind-host":                c.host,
		routerPrefix + "admin.enable":                 "false",
		routerPrefix + "http.enable":                  "false",
		routerPrefix + "safemode.enable":              "false",
		routerPrefix + "heartbeat.interval":           "1000",
		routerPrefix + "cache.ttl":                    "1s",
		routerPrefix + "store.driver.class":           "org.apache.hadoop.hdfs.server.federation.store.driver.impl.StateStoreFileImpl",
		routerPrefix + "store.driver.file.directory":  c.path(string(Router), "store"),
	}
	if c.opts.Kerberos != "" {
		maps.Copy(own, settings{
			routerPrefix + "kerberos.principal":       c.routerPrincipal() + "@" + Realm,
			routerPrefix + "keytab.file":              c.keytabOf(routerUser),
			"zk-dt-secret-manager.zkConnectionString": c.zooKeeperAddress,
			"zk-dt-secret-manager.znodeWorkingPath":   "router",
			"zk-dt-secret-manager.zkAuthType":         "none",
		})
	}
	return []role{{
		name: Router, user: routerUser, address: address, own: own,
		classPath: []string{filepath.Join(c.hadoop.dir, "router-lib", "*")},
		args:      []string{"org.apache.hadoop.hdfs.server.federation.router.DFSRouter"},
		ready: func(string) bool { // it serves once it has heard from the NameNode
			return accepts(address) && c.asSuperuserAt(address, c.routerPrincipal(), func(files *hdfs.Client) error {
				_, err := files.Stat("/tmp")
				return err
			}) == nil
		},
	}}
}

func (c *Cluster) routerPrincipal() string { return routerUser + "/" + c.host }

func (o Options) routers() []Daemon {
	if o.Router {
		return []Daemon{Router}
	}
	return nil
}

func (c *Cluster) launchRouter() error {
	if c.opts.Router && c.kdc != nil {
		if err := c.kdc.addPrincipal(c.routerPrincipal(), c.keytabOf(routerUser)); err != nil {
			return err
		}
	}
	return c.launch(c.opts.routers()...)
}

func (in *installation) installRouter() error {
	if Has(RouterBalance) {
		return in.fetch("router-lib", "hdfs-rbf", "federation-balance")
	}
	return in.fetch("router-lib", "hdfs-rbf")
}
