package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	// ZoneKey is the key that every user may use.
	ZoneKey = "k"
	// ClosedKey is one with which nobody may decrypt.
	ClosedKey = "closed"

	keyProviderKey = "hadoop.security.key.provider.path"
	kmsPrefix      = "hadoop.kms."
	storePassword  = "not-a-secret"
)

// KMS names a key server, counting from 1.
func KMS(i int) Daemon { return Daemon("kms" + strconv.Itoa(i)) }

func (o Options) keyServers() []Daemon { return numbered(KMS, o.KeyServers) }

// KeyProvider returns the URI of the cluster's key servers.
func (c *Cluster) KeyProvider() string {
	var hosts []string
	for i := range c.opts.KeyServers {
		hosts = append(hosts, c.kmsHost(i))
	}
	scheme := "http"
	if c.opts.KeyServerHTTPS {
		scheme = "https"
	}
	return fmt.Sprintf("kms://%s@%s:%s/kms", scheme, strings.Join(hosts, ";"), c.kmsPort)
}

// CreateZone makes an empty directory an encryption zone with a key, such as [ZoneKey].
func (c *Cluster) CreateZone(t testing.TB, dir, key string) {
	t.Helper()
	Output(t, c.SuperuserJava(t, "org.apache.hadoop.hdfs.tools.CryptoAdmin", "-createZone", "-keyName", key, "-path", dir))
}

// kmsHost gives each server a loopback address of its own, as a provider's servers have the same port.
func (c *Cluster) kmsHost(i int) string {
	if i == 0 {
		return c.host
	}
	return "127.0.0." + strconv.Itoa(i+1)
}

// configureKMS adds the key provider to the site, and returns its daemons.
func (c *Cluster) configureKMS() (roles []role) {
	if c.opts.KeyServers == 0 {
		return nil
	}
	c.kmsPort = FreePort()
	c.site[keyProviderKey] = c.KeyProvider()
	for i, name := range c.opts.keyServers() {
		dir, address := c.path(string(name)), net.JoinHostPort(c.kmsHost(i), c.kmsPort)
		own := settings{
			kmsPrefix + "key.provider.uri": "jceks://file@" + filepath.Join(dir, "keys.jceks"),
			kmsPrefix + "http.host":        c.kmsHost(i),
			kmsPrefix + "http.port":        c.kmsPort,
			kmsPrefix + "ssl.enabled":      strconv.FormatBool(c.opts.KeyServerHTTPS),
			"hadoop.http.temp.dir":         filepath.Join(dir, "tmp"),
		}
		maps.Copy(own, c.kmsAuthentication())
		roles = append(roles, role{
			name: name, address: address, own: own, ready: logged("Started @"),
			classPath: []string{filepath.Join(c.hadoop.dir, "kms-lib", "*")},
			args:      []string{"-Dkms.config.dir=" + dir, "-Dkms.log.dir=" + dir, "org.apache.hadoop.crypto.key.kms.server.KMSWebServer"},
			files: map[string]string{
				"kms-site.xml": `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="` + filepath.Join(dir, "core-site.xml") + `"/></configuration>`,
				"kms-acls.xml": kmsACLs().xml(),
			},
		})
	}
	return roles
}

func (c *Cluster) kmsAuthentication() settings {
	if c.opts.Kerberos == "" {
		return nil
	}
	const prefix = kmsPrefix + "authentication."
	s := settings{prefix + "type": "kerberos", prefix + "kerberos.keytab": c.path("service.keytab"), prefix + "kerberos.principal": "*", prefix + "kerberos.name.rules": "DEFAULT"}
	if c.opts.KeyServers > 1 { // each must accept the others' tokens
		maps.Copy(s, settings{
			prefix + "zk-dt-secret-manager.enable":             "true",
			prefix + "zk-dt-secret-manager.zkConnectionString": c.zooKeeperAddress,
			prefix + "zk-dt-secret-manager.znodeWorkingPath":   "kms",
			prefix + "zk-dt-secret-manager.zkAuthType":         "none",
		})
	}
	return s
}

func kmsACLs() settings {
	s := settings{"key.acl." + ClosedKey + ".DECRYPT_EEK": "nobody"}
	for _, operation := range []string{"MANAGEMENT", "GENERATE_EEK", "READ"} {
		s["key.acl."+ClosedKey+"."+operation] = "*"
		s["default.key.acl."+operation] = "*"
	}
	s["default.key.acl.DECRYPT_EEK"] = "*"
	return s
}

// launchKMS gives the key servers their keys, certificate and principals, and launches them.
func (c *Cluster) launchKMS() error {
	if c.opts.KeyServers == 0 {
		return nil
	}
	stores := c.hadoop.kmsStores(c.host)
	var errs []error
	for i, name := range c.opts.keyServers() {
		keys, err := os.ReadFile(filepath.Join(stores, "keys.jceks"))
		errs = append(errs, err, writeFile(c.path(string(name), "keys.jceks"), string(keys)))
		if c.kdc != nil && i > 0 {
			errs = append(errs, c.kdc.addPrincipal("HTTP/"+c.kmsHost(i), c.path("service.keytab")))
		}
		if c.opts.KeyServerHTTPS {
			errs = append(errs, writeFile(c.path(string(name), "ssl-server.xml"), settings{
				"ssl.server.keystore.location": filepath.Join(stores, "server.jks"), "ssl.server.keystore.password": storePassword,
			}.xml()))
		}
	}
	if c.opts.KeyServerHTTPS {
		errs = append(errs, writeFile(c.path("conf", "ssl-client.xml"), settings{
			"ssl.client.truststore.location": filepath.Join(stores, "trust.jks"), "ssl.client.truststore.password": storePassword,
		}.xml()))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return c.launch(c.opts.keyServers()...)
}

func (in *installation) kmsStores(host string) string {
	return filepath.Join(in.dir, "kms-stores-"+host)
}

// installKMS fetches the server's jars, and makes its keys and a certificate for the loopback hosts.
func (in *installation) installKMS(host string) error {
	if err := in.fetch("kms-lib", "kms"); err != nil {
		return err
	}
	return makeOnce(in.kmsStores(host), func(dir string) error {
		keytool := func(store string, args ...string) error {
			common := []string{"-keystore", filepath.Join(dir, store), "-storepass", storePassword, "-noprompt"}
			return run(exec.Command(filepath.Join(in.javaHome, "bin", "keytool"), slices.Concat(args, common)...))
		}
		createKey := func(name string) error {
			return run(in.java(nil, "org.apache.hadoop.crypto.key.KeyShell", "create", name, "-provider", "jceks://file@"+filepath.Join(dir, "keys.jceks")))
		}
		certificate := filepath.Join(dir, "server.pem")
		return errors.Join(
			os.Mkdir(dir, 0o755), createKey(ZoneKey), createKey(ClosedKey),
			keytool("server.jks", "-genkeypair", "-storetype", "JKS", "-keyalg", "RSA", "-keysize", "2048", "-keypass", storePassword,
				"-validity", "36500", "-dname", "CN="+host, "-ext", "SAN=dns:"+host+",ip:127.0.0.1,ip:127.0.0.2,ip:127.0.0.3"),
			keytool("server.jks", "-exportcert", "-rfc", "-file", certificate),
			keytool("trust.jks", "-importcert", "-file", certificate),
		)
	})
}
