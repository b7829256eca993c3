package hadoop

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"
)

// KDC returns the KDC of a secure cluster, and otherwise nil. Its daemon is
// [KDCDaemon].
func (c *Cluster) KDC() *KDC { return c.kdc }

// Principal returns the principal of [Cluster.User], with its realm.
func (c *Cluster) Principal() string { return c.User() + "@" + Realm }

// Keytab returns the path of a keytab for [Cluster.Principal].
func (c *Cluster) Keytab() string { return c.keytabOf(Submitter) }

func (c *Cluster) keytabOf(user string) string { return c.path(user + ".keytab") }

// TicketCache returns the path of a cache with a ticket for [Cluster.Principal],
// issued when the cluster started.
func (c *Cluster) TicketCache() string { return c.ticketCacheOf(Submitter) }

func (c *Cluster) ticketCacheOf(user string) string { return c.path(user + ".ccache") }

// Krb5Conf returns the path of the realm's krb5.conf.
func (c *Cluster) Krb5Conf() string { return c.path("krb5.conf") }

// Kinit returns the path of a new cache with a ticket for [Cluster.Principal].
// A lifetime of zero asks for the default.
func (c *Cluster) Kinit(t testing.TB, lifetime time.Duration) (cache string) {
	t.Helper()
	var flags []string
	if lifetime != 0 {
		flags = []string{"-l", seconds(lifetime)}
	}
	return c.kdc.Kinit(t, c.Principal(), c.Keytab(), flags...)
}

func (c *Cluster) secureSettings() settings {
	service, keytab := "hadoop/_HOST@"+Realm, c.path("service.keytab")
	return settings{
		"hadoop.security.authentication":            "kerberos",
		"hadoop.rpc.protection":                     c.opts.Kerberos,
		"ignore.secure.ports.for.testing":           "true",
		rmPrefix + "principal":                      service,
		rmPrefix + "keytab":                         keytab,
		nmPrefix + "principal":                      service,
		nmPrefix + "keytab":                         keytab,
		"dfs.namenode.kerberos.principal":           service,
		"dfs.namenode.keytab.file":                  keytab,
		"dfs.datanode.kerberos.principal":           service,
		"dfs.datanode.keytab.file":                  keytab,
		"dfs.web.authentication.kerberos.principal": "HTTP/" + c.host + "@" + Realm,
		"dfs.web.authentication.kerberos.keytab":    keytab,
		"dfs.block.access.token.enable":             "true",
		"dfs.data.transfer.protection":              c.opts.Kerberos,
	}
}

// startRealm starts the KDC, makes the principals and logs the users in.
func (c *Cluster) startRealm() (err error) {
	if c.kdc, err = startKDC(c.dir, FreePort(), KDCOptions{}); err != nil {
		return err
	}
	c.daemons[KDCDaemon] = c.kdc.daemon
	var limits []string
	if life := c.opts.TicketLifetime; life != 0 {
		limits = []string{"-maxlife", seconds(life), "-maxrenewlife", "0"}
	}
	return errors.Join(
		c.kdc.addPrincipal("hadoop/"+strings.ToLower(c.host), c.path("service.keytab")),
		c.kdc.addPrincipal("HTTP/"+c.host, c.path("service.keytab")),
		c.kdc.addPrincipal(Superuser, c.keytabOf(Superuser)),
		c.kdc.kinit(c.ticketCacheOf(Superuser), Superuser, c.keytabOf(Superuser)),
		c.kdc.addPrincipal(Submitter, c.Keytab(), limits...),
		c.kdc.kinit(c.TicketCache(), c.Principal(), c.Keytab()),
	)
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) + "s" }
