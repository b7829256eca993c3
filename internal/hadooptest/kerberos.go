package hadooptest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Realm is the Kerberos realm of secure clusters.
const Realm = "YARNAM.TEST"

const krb5Conf = `[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
  udp_preference_limit = 1

[realms]
  %[1]s = {
    kdc = %[2]s
  }
`

const kdcConf = `[kdcdefaults]
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s

[realms]
  %[1]s = {
    database_name = %[3]s/principal
    key_stash_file = %[3]s/stash
    max_renewable_life = 7d
  }

[logging]
  kdc = STDERR
`

// Principal returns the principal of [Cluster.User], with its realm.
func (c *Cluster) Principal() string { return c.user + "@" + Realm }

// Keytab returns the path of a keytab for [Cluster.Principal].
func (c *Cluster) Keytab() string { return c.path("user.keytab") }

// TicketCache returns the path of a cache with a ticket for [Cluster.Principal],
// issued when the cluster started.
func (c *Cluster) TicketCache() string { return c.path("ccache") }

// Krb5Conf returns the path of the realm's krb5.conf.
func (c *Cluster) Krb5Conf() string { return c.path("krb5.conf") }

// Kinit returns the path of a new cache with a ticket for [Cluster.Principal].
// A lifetime of zero asks for the default.
func (c *Cluster) Kinit(t testing.TB, lifetime time.Duration) string {
	t.Helper()
	cache := filepath.Join(t.TempDir(), "ccache")
	must(t, c.kinit(cache, lifetime))
	return cache
}

// AddPrincipal adds a principal to the realm, and returns the path of its keytab.
func (c *Cluster) AddPrincipal(t testing.TB, name string) string {
	t.Helper()
	keytab := filepath.Join(t.TempDir(), "keytab")
	must(t, c.addPrincipal(name, keytab))
	return keytab
}

// Kadmin runs one command of kadmin.local, given word by word.
func (c *Cluster) Kadmin(t testing.TB, args ...string) {
	t.Helper()
	must(t, run(c.krb5("kadmin.local", args...)))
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

// startRealm makes the principals, starts the KDC and logs the user in.
func (c *Cluster) startRealm() error {
	_, port, _ := net.SplitHostPort(c.freeAddress())
	address := net.JoinHostPort("127.0.0.1", port)
	c.daemons[KDC] = &daemon{
		address: address, logPath: c.path("kdc.log"), ready: logged("commencing operation"),
		command: func() *exec.Cmd { return c.krb5("krb5kdc", "-n") },
	}
	if err := errors.Join(
		writeFile(c.Krb5Conf(), fmt.Sprintf(krb5Conf, Realm, address)),
		writeFile(c.path("kdc.conf"), fmt.Sprintf(kdcConf, Realm, address, c.dir)),
		run(c.krb5("kdb5_util", "create", "-s", "-P", rand.Text())),
	); err != nil {
		return fmt.Errorf("creating the realm (Debian's krb5-kdc, krb5-admin-server and krb5-user have the tools): %w", err)
	}
	var limits []string
	if life := c.opts.TicketLifetime; life != 0 {
		limits = []string{"-maxlife", seconds(life), "-maxrenewlife", "0"}
	}
	if err := errors.Join(
		c.addPrincipal("hadoop/"+strings.ToLower(c.host), c.path("service.keytab")),
		c.addPrincipal("HTTP/"+c.host, c.path("service.keytab")),
		c.addPrincipal(c.user, c.Keytab(), limits...),
	); err != nil {
		return err
	}
	if err := c.start(KDC); err != nil {
		return err
	}
	return c.kinit(c.TicketCache(), 0)
}

func (c *Cluster) addPrincipal(name, keytab string, options ...string) error {
	args := append([]string{"addprinc", "-randkey"}, options...)
	if err := run(c.krb5("kadmin.local", append(args, name)...)); err != nil {
		return err
	}
	return run(c.krb5("kadmin.local", "ktadd", "-k", keytab, name))
}

func (c *Cluster) kinit(cache string, lifetime time.Duration) error {
	args := []string{"-c", "FILE:" + cache, "-kt", c.Keytab()}
	if lifetime != 0 {
		args = append(args, "-l", seconds(lifetime))
	}
	return run(c.krb5("kinit", append(args, c.Principal())...))
}

// krb5 returns a command of MIT Kerberos that knows only the cluster's realm.
func (c *Cluster) krb5(tool string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(tool); err != nil {
		tool = filepath.Join("/usr/sbin", tool) // not on an ordinary user's PATH
	}
	cmd := exec.Command(tool, args...)
	cmd.Env = c.daemonEnv()
	return cmd
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) + "s" }
