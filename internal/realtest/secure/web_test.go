//go:build hadoop

package secure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/hadooptest"
	"github.com/yarnam/yarnam/internal/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

// TestLogsAndLookUp uses a node that serves HTTPS, demands SPNEGO, checks ACLs,
// aggregates logs, and redirects to a log server where nothing listens. The
// ResourceManager's web service stays open, for the test to question.
func TestLogsAndLookUp(t *testing.T) {
	hadooptest.Build(t, scenario.FindJob)
	sslServer, authority := newCertificate(t)
	c := use(t, hadooptest.Options{
		NodeManagers: 1, DataNodes: 1, Kerberos: "authentication",
		Site: settings{"yarn.log-aggregation-enable": "true", "yarn.log.server.web-service.url": "http://127.0.0.1:1/ws"},
		DaemonSite: map[hadooptest.Daemon]settings{hadooptest.NM(1): {
			"yarn.http.policy":                              "HTTPS_ONLY",
			"yarn.nodemanager.webapp.https.address":         "${yarn.nodemanager.webapp.address}",
			"yarn.acl.enable":                               "true",
			"yarn.admin.acl":                                "hadoop",
			"hadoop.http.filter.initializers":               "org.apache.hadoop.http.lib.StaticUserWebFilter",
			"hadoop.http.authentication.type":               "kerberos",
			"hadoop.http.authentication.kerberos.principal": "${dfs.web.authentication.kerberos.principal}",
			"hadoop.http.authentication.kerberos.keytab":    "${yarn.nodemanager.keytab}",
		}},
		Files: map[string]string{"ssl-server.xml": sslServer},
	})
	alice, bob := newUser(t, c, "alice"), newUser(t, c, "bob")
	https := settings{"yarn.http.policy": "HTTPS_ONLY", "yarnam.tls.ca-file": authority}
	parallel(t, "shell", func(t *testing.T) {
		dir := t.TempDir()
		var site bytes.Buffer
		check(t, alice.config(t, https).WriteXML(&site))
		check(t, os.WriteFile(filepath.Join(dir, "yarn-site.xml"), site.Bytes(), 0o600))
		out, err := alice.run(t, "shell", settings{"HADOOP_CONF_DIR": dir}, "-n", "2", "--", "sh", "-c", "echo $USER ran $SHARD")
		if wantText(t, out, "[shard-0] alice ran 0\n", "[shard-1] alice ran 1\n"); err != nil {
			t.Error(err)
		}
	})
	parallel(t, "library", func(t *testing.T) { testLogsAndLookUp(t, alice, bob, https) })
}

func testLogsAndLookUp(t *testing.T, alice, bob user, https settings) {
	c := alice.cluster
	app, err := openRM(t, alice.dialer(t, https, rpc.Options{})).Submit(within(t), rm.Spec{Program: hadooptest.Build(t, scenario.FindJob), MaxAttempts: 2})
	check(t, err)
	attach := func(u user, overrides settings) *rm.Application {
		return openRM(t, u.dialer(t, overrides, rpc.Options{})).AttachIn(app.ID(), "/user/alice/.yarnam")
	}
	read := func(app *rm.Application, of records.Container, file string) (string, error) {
		var text strings.Builder
		err := app.CopyLog(within(t), &text, of, rm.LogOptions{File: file})
		return text.String(), err
	}

	// The worker has no login and no token for the ResourceManager.
	worker := records.Container{ID: scenario.AwaitWorker(t, app, 1)}
	scenario.Eventually(t, "the ResourceManager to see the worker run", func() bool {
		return strings.Contains(c.Log(t, hadooptest.RM1), worker.ID.String()+" Container Transitioned from ACQUIRED to RUNNING")
	})
	masters, err := app.AMContainers(within(t))
	check(t, err)
	var first strings.Builder
	followed := make(chan error)
	go func() { followed <- app.CopyLog(within(t), &first, masters[0], rm.LogOptions{Follow: true}) }()
	c.SignalContainer(t, masters[0].ID.String(), syscall.SIGKILL)
	if err := <-followed; err != nil || first.String() != "master of attempt 1\n" {
		t.Errorf("followed %q, %v", &first, err)
	}
	if survivor := scenario.AwaitWorker(t, attach(alice, nil), 2); survivor != worker.ID {
		t.Errorf("attempt 2 is called by %v, want %v", survivor, worker.ID)
	}
	if text, err := read(app, worker, "stdout"); err != nil || text != "worker\n" {
		t.Errorf("the worker wrote %q, %v", text, err)
	}

	if _, err := attach(bob, nil).FindAM(within(t)); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user looks the AM up: %v", err)
	}
	if _, err := read(attach(bob, https), worker, "stdout"); !errors.Is(err, rpc.ErrAccessDenied) {
		t.Errorf("another user reads a log: %v", err)
	}
	if _, err := read(attach(alice, settings{"yarn.http.policy": "HTTPS_ONLY"}), worker, "stdout"); !errors.Is(err, rpc.ErrAuthentication) {
		t.Errorf("without the node's certificate: %v", err)
	}
	if _, err := read(app, worker, "absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that the node redirects for: %v", err)
	}
	am, err := app.FindAM(within(t))
	check(t, err)
	seen := c.Log(t, hadooptest.RM1) + c.Log(t, hadooptest.NM(1)) + c.Log(t, hadooptest.NN1)
	if script, err := read(app, worker, "launch_container.sh"); err == nil {
		seen += script
	} else if !errors.Is(err, fs.ErrNotExist) { // Hadoop 2 keeps no copy
		t.Error(err)
	}
	wantNoSecrets(t, seen, [][]byte{[]byte(am.Secret.Reveal())})

	scenario.FinishFindJob(t, app)
	scenario.Eventually(t, "the logs to leave the node", func() bool {
		err = app.CopyLog(within(t), io.Discard, masters[0], rm.LogOptions{})
		return err != nil && !errors.Is(err, fs.ErrNotExist) // files go one by one
	})
	place := regexp.MustCompile(`aggregated in (\S+);`).FindStringSubmatch(err.Error())
	if !errors.Is(err, rm.ErrLogsGone) || place == nil {
		t.Fatal(err)
	}
	wantText(t, err.Error(), fmt.Sprint("yarn logs -applicationId ", app.ID(), " -containerId ", masters[0].ID, " -appOwner alice"))
	if info := stat(t, openFS(t, alice.dialer(t, nil, rpc.Options{})), place[1]); info.Name() != app.ID().String() {
		t.Errorf("%s is not the application's directory", place[1])
	}
}

// newCertificate makes one for the loopback host, and returns the ssl-server.xml that
// serves it and the path of a PEM file that trusts it.
func newCertificate(t *testing.T) (sslServer, authority string) {
	const password = "not-a-secret"
	names, err := net.LookupAddr("127.0.0.1")
	check(t, err)
	host := strings.TrimSuffix(names[0], ".")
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
