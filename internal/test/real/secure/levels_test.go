//go:build hadoop

package secure

import (
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
)

// TestEveryLevel uses a cluster whose servers offer all three protections, so
// that the client's settings decide; by default that is authentication.
// Datanodes do not let a client choose, so
// each of the three has one.
func TestEveryLevel(t *testing.T) {
	opts := hadoop.Options{
		NodeManagers: 1, DataNodes: 3, Kerberos: strings.Join(levels(), ","),
		Site: settings{
			"dfs.replication":                "1",
			"hadoop.proxyuser.alice.hosts":   "*",
			"hadoop.proxyuser.alice.users":   "alice",
			"hadoop.proxyuser.gateway.hosts": "*",
			"hadoop.proxyuser.gateway.users": "bob",
			"hadoop.security.auth_to_local":  `RULE:[1:$1@$0](Carol-prod@.*)s/-.*///L DEFAULT RULE:[1:$1]s/.*/nobody/`,
		},
		DaemonSite: map[hadoop.Daemon]settings{},
	}
	for i, level := range levels() {
		opts.DaemonSite[hadoop.DN(i+1)] = settings{transferKey: level}
	}
	if hadoop.Has(hadoop.StandaloneKMS) {
		opts.KeyServers = 1
	}
	hadoop.Build(t, amcrash.Package)
	c := use(t, opts)
	alice, bob := newUser(t, c, "alice"), newUser(t, c, "bob")

	parallel(t, "shell", func(t *testing.T) { testShell(t, alice) })
	parallel(t, "look-up", func(t *testing.T) { testLookUp(t, alice, bob) })
	parallel(t, "kept tokens", func(t *testing.T) { testKeptTokens(t, bob) })
	parallel(t, "training", func(t *testing.T) { testTraining(t, alice) })
	parallel(t, "doctor", func(t *testing.T) { testDoctor(t, alice) })
	for _, level := range levels() {
		parallel(t, "wire "+level, func(t *testing.T) { testWire(t, alice, level) })
	}
	parallel(t, "HDFS", func(t *testing.T) { testHDFS(t, alice) })
	parallel(t, "data transfer", func(t *testing.T) { testDataTransfer(t, alice) })
	if opts.KeyServers > 0 {
		parallel(t, "a home in a zone", func(t *testing.T) { testJobInZone(t, newUser(t, c, "zoe")) })
	}
	parallel(t, "server principal", func(t *testing.T) { testServerPrincipal(t, alice) })
	parallel(t, "tampering", func(t *testing.T) { testTampering(t, alice) })
	parallel(t, "remedies", func(t *testing.T) { testRemedies(t, alice) })
	parallel(t, "silent KDCs", func(t *testing.T) { testSilentKDCs(t, alice) })
	parallel(t, "portable krb5.conf", func(t *testing.T) { testPortableConfig(t, alice) })
	parallel(t, "user names", func(t *testing.T) { testUserNames(t, bob) })
}
