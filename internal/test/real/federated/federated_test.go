//go:build hadoop

package federated

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

const (
	link    = "fs.viewfs.mounttable.cl.link."
	routed  = "hdfs://" + hadoop.Routers
	logsDir = "/tmp/job-logs"
)

// TestSecureFederation shares one cluster. Its NameNode, reached directly, and its Router have tokens of
// their own, so they count as two file systems. The nodes put logs on the Router's, by way of a mount table
// and of the key of a format. Hadoop 2 runs only a job on viewfs.
func TestSecureFederation(t *testing.T) {
	hadoop.Build(t, amcrash.Package)
	if !hadoop.Has(hadoop.SecureRouter) || !hadoop.Has(hadoop.StandaloneKMS) {
		c := hadoop.Use(t, hadoop.Options{NodeManagers: 1, DataNodes: 1, Kerberos: "integrity"})
		amcrash.Run(bounded(t), t, c, dial(t, c, view(c), rpc.Options{}), rm.Spec{})
		return
	}
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, Kerberos: "integrity", Router: true, KeyServers: 2, KeyServerHTTPS: true,
		// Hadoop's own class would end the node when it first uploads a log.
		DaemonJVM: map[hadoop.Daemon][]string{hadoop.NM(1): {"-Xbootclasspath/a:" + hadoop.Compile(t, "../testdata/SecureIOUtils.java")}},
		Site: settings{
			"fs.viewfs.mounttable.nodes.link./routed":       routed + "/tmp",
			"yarn.log-aggregation-enable":                   "true",
			"yarn.log-aggregation.TFile.remote-app-log-dir": "viewfs://nodes/routed/job-logs",
		},
	})
	t.Run("all servers up", func(t *testing.T) {
		parallel(t, c, "a job on viewfs", testViewfsJob)
		parallel(t, c, "a job on the Router", testRouterJob)
		parallel(t, c, "a job whose log lies apart", testLogApart)
		parallel(t, c, "tokens of mounts", testMountTokens)
		parallel(t, c, "the Router's principal", testRouterPrincipal)
		parallel(t, c, "KMS access", testKMSAccess)
		parallel(t, c, "KMS tokens from a keytab", testKMSKeeper)
	})
	t.Run("KMS failover", func(t *testing.T) { testKMSFailover(t, c) })
}

// view is a mount table that only the submitter has. Its home is no directory's own name.
func view(c *hadoop.Cluster) settings {
	return settings{
		"fs.defaultFS": "viewfs://cl/", "fs.viewfs.mounttable.cl.homedir": "/homes",
		link + "/homes": c.Setting("fs.defaultFS") + "/user",
	}
}

func testViewfsJob(t *testing.T, c *hadoop.Cluster) {
	ctx, d := bounded(t), dial(t, c, view(c), rpc.Options{})
	job := amcrash.Start(ctx, t, c, d, rm.Spec{})
	direct := openFS(t, dial(t, c, nil, rpc.Options{}))
	must(direct.Stat(ctx, "/user/"+c.User()+"/.yarnam/"+job.App.String()))(t)
	job.CrashAndFinish(ctx, t)

	// The node makes this directory with the job's token for the Router, which only the logs call for.
	logs := fmt.Sprintf("%s/%s/bucket-logs-tfile/%04d/%s", logsDir, c.User(), job.App.ID().ID, job.App)
	must(direct.Stat(ctx, logs))(t)
	renewed := slices.ContainsFunc(strings.Split(c.Log(t, hadoop.RM1), "\n"), func(line string) bool {
		return strings.Contains(line, "Renewed delegation-token") && strings.Contains(line, c.KeyProvider()) && strings.Contains(line, job.App.String())
	})
	if !renewed {
		t.Error("the ResourceManager has not renewed a KMS token for the job")
	}
}

func testRouterJob(t *testing.T, c *hadoop.Cluster) {
	amcrash.Run(bounded(t), t, c, dial(t, c, settings{"fs.defaultFS": routed}, rpc.Options{}), rm.Spec{})
}

// testLogApart leaves only the change log to call for the Router's token.
func testLogApart(t *testing.T, c *hadoop.Cluster) {
	d := dial(t, c, settings{"yarn.log-aggregation-enable": "false"}, rpc.Options{})
	amcrash.Run(bounded(t), t, c, d, rm.Spec{ChangeLogDir: routed + "/tmp/change-logs"})
}

// testMountTokens uses two mounts with nothing but a job's tokens, as a task would.
func testMountTokens(t *testing.T, c *hadoop.Cluster) {
	ctx, site := bounded(t), view(c)
	site["yarn.log-aggregation-enable"] = "false"
	tokensFor := func() []records.Token {
		d := dial(t, c, site, rpc.Options{})
		return must(delegation.Fetch(ctx, d, openFS(t, d), "staged"))(t)
	}
	fewer := tokensFor()
	site[link+"/shared"] = routed + "/tmp"
	task := openFS(t, withTokens(t, c, site, tokensFor()...))
	for _, name := range []string{"/shared/by-task", "by-task"} {
		check(t, task.WriteFile(ctx, name, []byte(name)))
	}
	if got := must(task.ReadFile(ctx, c.Setting("fs.defaultFS")+"/tmp/by-task"))(t); string(got) != "/shared/by-task" {
		t.Errorf("the NameNode has %q", got)
	}
	if _, err := openFS(t, withTokens(t, c, site, fewer...)).ReadFile(ctx, "/shared/by-task"); !errors.Is(err, rpc.ErrNoCredentials) {
		t.Errorf("without the mount's token: %v", err)
	}
	if err := task.RemoveAll(ctx, "/shared"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("removing a link: %v", err)
	}
}

// testRouterPrincipal has a dialer take the Router for a server on another host.
func testRouterPrincipal(t *testing.T, c *hadoop.Cluster) {
	const elsewhere = "elsewhere.test:8888"
	host, _, _ := net.SplitHostPort(c.Address(hadoop.Router))
	misled := rpc.Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		switch address {
		case elsewhere:
			conn, err := new(net.Dialer).DialContext(ctx, network, c.Address(hadoop.Router))
			return nameless{conn}, err
		case c.KDC().Address:
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		return nil, errors.New("not part of the test")
	}}
	for principal, want := range map[string]error{"": rpc.ErrAuthentication, "router/_HOST": rpc.ErrAuthentication, "router/" + host: nil} {
		d := dial(t, c, settings{"dfs.federation.router.kerberos.principal": principal}, misled)
		if _, err := openFS(t, d).Stat(bounded(t), "hdfs://"+elsewhere+"/tmp"); !errors.Is(err, want) {
			t.Errorf("where the site's Routers are %q: got %v, want %v", principal, err, want)
		}
	}
	strict := dial(t, c, settings{"dfs.namenode.kerberos.principal.pattern": "hadoop/*"}, rpc.Options{})
	if _, err := openFS(t, strict).Stat(bounded(t), routed+"/tmp"); !errors.Is(err, rpc.ErrAuthentication) {
		t.Errorf("with a pattern that leaves it out: %v", err)
	}
}

// A nameless connection has no IP address by which to find another name for its server.
type nameless struct{ net.Conn }

func (nameless) RemoteAddr() net.Addr { return &net.UnixAddr{} }
