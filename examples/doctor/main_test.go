package main

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rpc"
	"github.com/yarnam/yarnam/yarntest"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func siteDir(t *testing.T, values map[string]string) string {
	t.Helper()
	var text strings.Builder
	dir := t.TempDir()
	values["hadoop.tmp.dir"] = t.TempDir() // where staging goes without a file system or a home
	if err := errors.Join(conf.New(values).WriteXML(&text), os.WriteFile(filepath.Join(dir, "yarn-site.xml"), []byte(text.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func secureSite(t *testing.T) string {
	return siteDir(t, map[string]string{
		"hadoop.security.authentication":           "kerberos",
		"hadoop.rpc.protection":                    "privacy",
		"fs.defaultFS":                             "hdfs://nn.invalid",
		"yarn.resourcemanager.ha.enabled":          "true",
		"yarn.resourcemanager.ha.rm-ids":           "a,b",
		"yarn.resourcemanager.hostname.a":          "a.invalid",
		"yarn.resourcemanager.hostname.b":          "b.invalid",
		"yarn.resourcemanager.scheduler.address.b": "b.invalid:18030",
	})
}

// expect runs the doctor on a site, with a ticket cache that cannot be read.
func expect(t *testing.T, site string, dial dialFunc, args []string, status int, lines ...string) string {
	t.Helper()
	env := map[string]string{"HADOOP_CONF_DIR": site, "HADOOP_USER_NAME": "alice", "KRB5_CONFIG": os.DevNull, "KRB5CCNAME": "KCM:"}
	var out strings.Builder
	got := run(t.Context(), args, rpc.Options{Dial: dial, Getenv: func(key string) string { return env[key] }}, &out)
	for _, line := range lines {
		if !strings.Contains("\n"+out.String(), "\n"+line) {
			t.Errorf("no line begins with %q", line)
		}
	}
	if got != status || t.Failed() {
		t.Errorf("status %d, want %d; output:\n%s", got, status, &out)
	}
	return out.String()
}

func TestOfflineDialsAndResolvesNothing(t *testing.T) {
	var dials atomic.Int32
	count := func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, syscall.ECONNREFUSED
	}
	system := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: count}
	defer func() { net.DefaultResolver = system }()

	site := secureSite(t)
	for _, dial := range []dialFunc{count, nil} {
		expect(t, site, dial, []string{"-offline"}, 0,
			"found through: HADOOP_CONF_DIR\n", "file: "+filepath.Join(site, "yarn-site.xml")+"\n", "scheduler: a.invalid:8030\n", "scheduler: b.invalid:18030\n",
			"namenode: nn.invalid:8020\n", "protection: privacy\n", "identity: none: no credentials: unsupported operation: the Kerberos ticket cache KCM:")
	}
	if n := dials.Load(); n != 0 {
		t.Errorf("%d connections with -offline", n)
	}
	if expect(t, site, count, nil, 1); dials.Load() != 3 {
		t.Errorf("%d connections without -offline, want one for each server", dials.Load())
	}
}

func TestSitesThatFindTheResourceManagerOtherwise(t *testing.T) {
	offline, mapR := []string{"-offline"}, map[string]string{"yarn.resourcemanager.ha.custom-ha-enabled": "true"}
	if out := expect(t, siteDir(t, mapR), nil, offline, 1, "FAILED: site files: "); !strings.Contains(out, "MapR") {
		t.Error(out)
	}
	mapR["yarn.resourcemanager.hostname"] = "rm.invalid"
	expect(t, siteDir(t, mapR), nil, offline, 0, "note: unsupported operation: this site finds its ResourceManager through MapR")
	federation := map[string]string{"yarn.federation.enabled": "true", "yarn.resourcemanager.address": "router.invalid:8050"}
	expect(t, siteDir(t, federation), nil, offline, 0, "resourcemanager: router.invalid:8050\n")
}

func TestAHealthyCluster(t *testing.T) {
	c := yarntest.New(t, yarntest.Options{Nodes: 2})
	expect(t, c.SiteDir(), nil, nil, 0, "identity: alice\n", "expires: never\n", "ok: ResourceManager: nodes: 2\n",
		"ok: staging: applications are staged in file://"+c.SiteDir()+"/fs/user/alice/.yarnam\n")
	if left, err := filepath.Glob(c.SiteDir() + "/fs/user/alice/.yarnam/check-*"); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	expect(t, c.SiteDir(), nil, []string{"-timeout", "2562047h47m16s"}, 0, "ok: ResourceManager: nodes: 2\n")
}

func TestItFailsWhereAJobCouldNotBeStaged(t *testing.T) {
	addresses, err := yarntest.New(t, yarntest.Options{Nodes: 1}).Dialer().Config().ResourceManagers(conf.ClientPort)
	if err != nil {
		t.Fatal(err)
	}
	with := func(key, value string) string {
		return siteDir(t, map[string]string{"yarn.resourcemanager.hostname": "127.0.0.1", "yarn.resourcemanager.address": addresses[0], key: value})
	}
	const blocked = "file://" + os.DevNull + "/below"
	for _, site := range []string{
		with("yarnam.staging-dir", blocked), with("yarnam.change-log-dir", blocked), with("yarnam.cache.retention", "soon"),
		with("fs.defaultFS", "viewfs://no-table/"), with("fs.defaultFS", "s3a://no-driver"),
	} {
		expect(t, site, nil, nil, 1, "ok: ResourceManager", "FAILED: staging: ")
	}

	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "cache-v1-alice"), 0o750); err != nil {
		t.Fatal(err)
	}
	expect(t, with("yarnam.staging-dir", "file://"+root), nil, nil, 0, "ok: staging: ", "note: staging without the cache")
}

func TestAMountTableIsNotTakenForANameNode(t *testing.T) {
	addresses, err := yarntest.New(t, yarntest.Options{Nodes: 1}).Dialer().Config().ResourceManagers(conf.ClientPort)
	if err != nil {
		t.Fatal(err)
	}
	homes := "file://" + t.TempDir()
	site := siteDir(t, map[string]string{
		"yarn.resourcemanager.hostname": "127.0.0.1", "yarn.resourcemanager.address": addresses[0], "fs.defaultFS": "hdfs://table",
		"fs.hdfs.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme", "fs.viewfs.mounttable.table.link./user": homes,
	})
	onlyRM := func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != addresses[0] {
			return nil, syscall.ECONNREFUSED
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	expect(t, site, onlyRM, nil, 0, "ok: staging: applications are staged in "+homes+"/alice/.yarnam\n")
}

func TestADeadStandbyIsNoFailure(t *testing.T) {
	addresses, err := yarntest.New(t, yarntest.Options{Nodes: 1}).Dialer().Config().ResourceManagers(conf.ClientPort)
	if err != nil {
		t.Fatal(err)
	}
	site := siteDir(t, map[string]string{
		"yarn.resourcemanager.ha.enabled": "true", "yarn.resourcemanager.ha.rm-ids": "a,b", "ipc.client.connect.timeout": "3000",
		"yarn.resourcemanager.hostname.a": "a.invalid", "yarn.resourcemanager.hostname.b": "127.0.0.1", "yarn.resourcemanager.address.b": addresses[0],
	})
	var knocked atomic.Bool
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == addresses[0] {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		if knocked.Swap(true) { // only the client need wait
			<-ctx.Done()
		}
		return nil, os.ErrDeadlineExceeded
	}
	expect(t, site, dial, []string{"-timeout", "3s"}, 0, "note: ResourceManager: a.invalid:8032", "ok: ResourceManager: nodes: 1\n")
}

func TestFailuresAreExplained(t *testing.T) {
	failing := func(err error) dialFunc {
		return func(context.Context, string, string) (net.Conn, error) { return nil, err }
	}
	site, broken := secureSite(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(broken, "core-site.xml"), []byte("<configuration>\n<property>"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, broken, nil, nil, 1, "FAILED: site files: conf: "+filepath.Join(broken, "core-site.xml")+":2")
	out := expect(t, "", nil, []string{"-offline"}, 1, "FAILED: site files: conf: no ResourceManager address")
	if _, cause, _ := strings.Cut(out, "FAILED"); strings.Count(cause, "\n") != 1 {
		t.Errorf("the cause is not the last line:\n%s", out)
	}
	expect(t, site, failing(syscall.ECONNREFUSED), nil, 1,
		"FAILED: ResourceManager: a.invalid:8032", "FAILED: ResourceManager: b.invalid:8032", "FAILED: HDFS: nn.invalid:8020", "advice: nothing listens")
	expect(t, site, failing(&net.DNSError{Err: "no such host"}), nil, 1, "advice: the host's name does not resolve")

	silent := func(context.Context, string, string) (net.Conn, error) {
		client, _ := net.Pipe()
		return client, nil
	}
	expect(t, site, silent, []string{"-timeout", "50ms"}, 1, "FAILED: ResourceManager", "FAILED: HDFS", "advice: no answer in time")
}

func TestASecureClientRefusesAnInsecureServer(t *testing.T) {
	addresses, err := yarntest.New(t, yarntest.Options{}).Dialer().Config().ResourceManagers(conf.ClientPort)
	if err != nil {
		t.Fatal(err)
	}
	site := siteDir(t, map[string]string{
		"hadoop.security.authentication": "kerberos", "yarn.resourcemanager.hostname": "127.0.0.1", "yarn.resourcemanager.address": addresses[0],
	})
	out := expect(t, site, nil, nil, 1, "FAILED: ResourceManager: ")
	if !strings.Contains(out, "ipc.client.fallback-to-simple-auth-allowed") {
		t.Error(out)
	}
}
