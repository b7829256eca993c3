//go:build hadoop

package secure

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// TestGuardedLogs uses a node that serves HTTPS, demands SPNEGO, checks ACLs,
// aggregates logs, and redirects to a log server where nothing listens. Its RPC is
// not secure: with that, a node opens no log file without Hadoop's native library.
func TestGuardedLogs(t *testing.T) {
	program := hadoop.Build(t, scenario.FindJob)
	sslServer, authority := newCertificate(t)
	kdc := hadoop.NewKDC(t, hadoop.KDCOptions{})
	principal := "HTTP/" + loopbackName(t)
	c := use(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, JVM: []string{"-Djava.security.krb5.conf=" + kdc.ConfigFile()},
		Site: settings{"yarn.log-aggregation-enable": "true", "yarn.log.server.web-service.url": "http://127.0.0.1:1/ws"},
		DaemonSite: map[hadoop.Daemon]settings{hadoop.NM(1): {
			"yarn.http.policy":                              "HTTPS_ONLY",
			"yarn.nodemanager.webapp.https.address":         "${yarn.nodemanager.webapp.address}",
			"yarn.acl.enable":                               "true",
			"yarn.admin.acl":                                "nobody",
			"hadoop.http.authentication.type":               "kerberos",
			"hadoop.http.authentication.kerberos.principal": principal + "@" + hadoop.Realm,
			"hadoop.http.authentication.kerberos.keytab":    kdc.AddPrincipal(t, principal),
		}},
		Files: map[string]string{"ssl-server.xml": sslServer},
	})
	site, err := conf.LoadDir(c.ConfDir())
	check(t, err)
	var xml bytes.Buffer
	check(t, site.With(settings{"yarn.http.policy": "HTTPS_ONLY", "yarnam.tls.ca-file": authority}).WriteXML(&xml))
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "yarn-site.xml"), xml.Bytes(), 0o600))
	// Every login is the submitter to the ResourceManager and HDFS, so only the node can tell them apart.
	login := func(name string) settings {
		return settings{
			"HADOOP_CONF_DIR": dir, "HADOOP_USER_NAME": c.User(),
			"KRB5_CONFIG": kdc.ConfigFile(), "KRB5CCNAME": "FILE:" + kdc.Kinit(t, name, kdc.AddPrincipal(t, name)),
		}
	}
	owner, stranger := login(c.User()), login("bob")

	parallel(t, "shell", func(t *testing.T) {
		out, err := user{cluster: c}.run(t, "shell", owner, "-n", "2", "--", "sh", "-c", "echo hello from $SHARD")
		if wantText(t, out, "[shard-0] hello from 0\n", "[shard-1] hello from 1\n"); err != nil {
			t.Error(err)
		}
	})
	parallel(t, "library", func(t *testing.T) { testGuardedLogs(t, c, program, owner, stranger) })
}

func testGuardedLogs(t *testing.T, c *hadoop.Cluster, program string, owner, stranger settings) {
	dialer := func(env settings) *rpc.Dialer {
		d, err := rpc.NewDialer(rpc.Options{Getenv: lookup(env)})
		check(t, err)
		return d
	}
	app, err := openRM(t, dialer(owner)).Submit(within(t), rm.Spec{Program: program})
	check(t, err)
	worker := records.Container{ID: scenario.AwaitWorker(t, app, 1)}
	masters, err := app.AMContainers(within(t))
	check(t, err)
	var text strings.Builder
	if err := app.CopyLog(within(t), &text, masters[0], rm.LogOptions{}); err != nil || text.String() != "master of attempt 1\n" {
		t.Errorf("the master wrote %q, %v", &text, err)
	}
	err = openRM(t, dialer(stranger)).Attach(app.ID()).CopyLog(within(t), io.Discard, worker, rm.LogOptions{})
	if !errors.Is(err, rpc.ErrAccessDenied) {
		t.Errorf("another user reads a log: %v", err)
	}
	if err := app.CopyLog(within(t), io.Discard, worker, rm.LogOptions{File: "absent"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that the node redirects for: %v", err)
	}

	scenario.FinishFindJob(t, app)
	scenario.AwaitAggregation(t, c, app.ID())
	text.Reset()
	if err := app.CopyLog(within(t), &text, masters[0], rm.LogOptions{}); err != nil || text.String() != "master of attempt 1\n" {
		t.Errorf("after the end, the master has written %q, %v", &text, err)
	}
}

func loopbackName(t *testing.T) string {
	names, err := net.LookupAddr("127.0.0.1")
	check(t, err)
	return strings.TrimSuffix(names[0], ".")
}

// newCertificate makes one for the loopback host, and returns the ssl-server.xml that
// serves it and the path of a PEM file that trusts it.
func newCertificate(t *testing.T) (sslServer, authority string) {
	const password = "not-a-secret"
	host := loopbackName(t)
	store, authority := filepath.Join(t.TempDir(), "node.jks"), filepath.Join(t.TempDir(), "node.pem")
	for _, args := range [][]string{
		{"-genkeypair", "-storetype", "JKS", "-keyalg", "RSA", "-keysize", "2048", "-keypass", password, "-dname", "CN=" + host, "-ext", "SAN=dns:" + host},
		{"-exportcert", "-rfc", "-file", authority},
	} {
		if out, err := exec.CommandContext(within(t), "keytool", append(args, "-keystore", store, "-storepass", password)...).CombinedOutput(); err != nil {
			t.Fatalf("keytool: %v\n%s", err, out)
		}
	}
	var xml strings.Builder
	check(t, conf.New(settings{
		"ssl.server.keystore.location": store, "ssl.server.keystore.password": password, "ssl.server.keystore.keypassword": password,
	}).WriteXML(&xml))
	return xml.String(), authority
}
