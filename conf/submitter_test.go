package conf_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/amenv"
)

func TestPortableLeavesSecretsBehind(t *testing.T) {
	private := map[string]string{
		"ssl.client.truststore.password": "x", "hadoop.security.group.mapping.ldap.bind.password": "x", "ssl.keystore.pass": "x",
		"fs.s3a.secret.key": "x", "fs.s3a.access.key": "x", "fs.s3a.bucket.b.session.token": "x", "fs.s3a.encryption.key": "x",
		"fs.azure.account.key.a.blob.core.windows.net": "x", "fs.azure.sas.c.a.blob.core.windows.net": "x",
		"fs.azure.account.oauth2.client.secret.a": "x", "fs.gs.auth.service.account.private.key": "x",
		"javax.jdo.option.ConnectionPassword": "x", "hadoop.zk.auth": "x", "hadoop.tokens": "x", "hadoop.token.files": "x",
		"team.pin": "named by the site", "by.reference": "a${team.pin}b", "by.two.references": "${by.reference}",
		"by.variable": "${env.DB_PASSWORD:-x}", "in.url": "https://me:x@host/", "in.options": "-Dssl.trustStorePassword=x",
	}
	public := map[string]string{
		"fs.viewfs.mounttable.a.link./secrets": "hdfs://ns/secrets", "fs.viewfs.mounttable.default.name.key": "a",
		"hadoop.security.token.service.use_ip": "false", "dfs.block.access.token.enable": "true",
		"hadoop.security.key.provider.path": "kms://https@host:9600/kms", "fs.defaultFS": "abfs://container@account/",
		"hadoop.security.auth_to_local": "RULE:[2:$1@$0](.*@A)s/@.*//\nDEFAULT", "yarn.resourcemanager.keytab": "/k", "empty": "",
	}
	c := conf.New(private).With(public).With(map[string]string{"hadoop.security.sensitive-config-keys": "other$, \\.pin$"}).Portable()
	for key := range private {
		if value, ok := c.Lookup(key); ok {
			t.Errorf("%s is sent, as %q", key, value)
		}
	}
	for key, want := range public {
		if value, ok := c.Lookup(key); !ok || value != want {
			t.Errorf("%s is %q, %v; want %q", key, value, ok, want)
		}
	}

	c = conf.New(map[string]string{"hadoop.security.sensitive-config-keys": `(?<!x)pin`, "team.pin": "1", "dfs.replication": "1"}).Portable()
	if c.Get("team.pin") != "" || c.Get("dfs.replication") != "1" {
		t.Error("a pattern that only Java reads should hold back all keys but those of Hadoop's clients")
	}
}

func TestSubmittersSettingsInAContainer(t *testing.T) {
	const rm = "yarn.resourcemanager."
	var sent bytes.Buffer
	err := conf.New(map[string]string{
		rm + "ha.enabled": "true", rm + "ha.rm-ids": "a,b", rm + "hostname.a": "tunnel-a", rm + "hostname.b": "tunnel-b",
		"yarn.nodemanager.amrmproxy.enabled": "true", "net.topology.script.file.name": "/gateway/racks",
		"dfs.replication": "1", "locked": "submitter", "own": "submitter",
	}).Portable().WriteXML(&sent)
	site, node := filepath.Join(t.TempDir(), "site.xml"), t.TempDir()
	for _, err := range []error{err, os.WriteFile(site, sent.Bytes(), 0o600), os.WriteFile(filepath.Join(node, "yarn-site.xml"), []byte(`<configuration>
		<property name="yarn.resourcemanager.hostname" value="inside"/> <property name="net.topology.script.file.name" value="/node/racks"/>
		<property name="dfs.replication" value="3"/> <property name="locked" value="node" final="true"/> <property name="theirs" value="node"/>
		</configuration>`), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}

	const alone = "tunnel-a:8030 tunnel-b:8030 true /gateway/racks 1 submitter submitter "
	for dir, want := range map[string]string{
		node: "inside:8030  /node/racks 1 node submitter node",
		"":   alone, t.TempDir(): alone, filepath.Join(node, "absent"): alone,
	} {
		c, err := conf.Load(func(name string) string { return map[string]string{"HADOOP_CONF_DIR": dir, amenv.Site: site}[name] })
		if err != nil {
			t.Fatal(err)
		}
		got, err := c.ResourceManagers(conf.SchedulerPort)
		for _, key := range []string{"yarn.nodemanager.amrmproxy.enabled", "net.topology.script.file.name", "dfs.replication", "locked", "own", "theirs"} {
			got = append(got, c.Get(key))
		}
		if err != nil || strings.Join(got, " ") != want || !slices.Contains(c.Files(), site) {
			t.Errorf("with the node's files in %q: %q, %v; want %q", dir, got, err, want)
		}
	}

	if _, err := conf.Load(func(name string) string { return map[string]string{amenv.Site: site + ".gone"}[name] }); err == nil || !strings.Contains(err.Error(), amenv.Site) {
		t.Errorf("with the submitter's file missing: %v", err)
	}
}
