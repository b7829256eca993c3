package delegation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func token(kind, service string) records.Token {
	return records.Token{Kind: kind, Service: service, Identifier: records.Secret("id"), Password: records.Secret("old")}
}

// offline returns a dialer of a secure site that holds tokens and reaches no server.
func offline(t *testing.T, overrides map[string]string, tokens ...records.Token) *rpc.Dialer {
	t.Helper()
	return offlineWithLog(t, nil, overrides, tokens...)
}

func offlineWithLog(t *testing.T, log *zap.Logger, overrides map[string]string, tokens ...records.Token) *rpc.Dialer {
	t.Helper()
	creds := rpc.NewCredentials("alice")
	for _, token := range tokens {
		creds.AddToken(token)
	}
	d, err := rpc.NewDialer(rpc.Options{
		Credentials: creds,
		Logger:      log,
		Getenv:      func(string) string { return "" },
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			if !strings.HasSuffix(address, ":8020") { // a NameNode is asked for its KMS
				t.Errorf("dialed %s", address)
			}
			return nil, errors.New("offline")
		},
		Config: conf.New(map[string]string{
			"hadoop.security.authentication":           "kerberos",
			"yarn.resourcemanager.hostname":            "RM.test",
			"yarn.resourcemanager.connect.max-wait.ms": "0",
			"ipc.client.connect.max.retries":           "0",
			"fs.defaultFS":                             "hdfs://main.test",
		}).With(overrides),
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func fetch(t *testing.T, d *rpc.Dialer, names ...string) ([]records.Token, error) {
	t.Helper()
	fs, err := dfs.New(d)
	if err != nil {
		t.Fatal(err)
	}
	defer fs.Close()
	return Fetch(t.Context(), d, fs, names...)
}

func TestFetchPassesOnOneHeldTokenForEachService(t *testing.T) {
	held := []records.Token{token(records.RMDelegationToken, "rm.test:8032"), token(records.AMRMToken, "")}
	for _, host := range []string{"main", "logs", "data", "unused"} {
		held = append(held, token(records.HDFSDelegationToken, host+".test:8020"))
	}
	d := offline(t, map[string]string{"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "hdfs://logs.test/logs"}, held...)
	got, err := fetch(t, d, "/staging", "hdfs://main.test:8020/same", "file:///tmp/local", "hdfs://data.test/input")
	const want = "[RM_DELEGATION_TOKEN for rm.test:8032 HDFS_DELEGATION_TOKEN for main.test:8020 " +
		"HDFS_DELEGATION_TOKEN for data.test:8020 HDFS_DELEGATION_TOKEN for logs.test:8020]"
	if fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFetchChoosesFileSystems(t *testing.T) {
	const link = "fs.viewfs.mounttable.cl.link"
	held := []records.Token{token(records.RMDelegationToken, "rm.test:8032")}
	for _, host := range []string{"main", "a", "b", "c", "old"} {
		held = append(held, token(records.HDFSDelegationToken, host+".test:8020"))
	}
	table := map[string]string{link + "./a": "hdfs://a.test/", link + "./b/deep": "hdfs://b.test/x", link + "./bucket": "s3a://bucket/"}
	for name, tc := range map[string]struct {
		site        map[string]string
		names       []string
		want        string
		warns, says string
	}{
		"every mount": {
			site: map[string]string{"fs.defaultFS": "viewfs://cl", link + "Fallback": "hdfs://old.test", link + "Regex.^/c/(.*)": "hdfs://c.test/$1"},
			want: "a b c old",
		},
		"a name's mount alone": {names: []string{"viewfs://cl/a/file"}, want: "main a"},
		"the mounts below one": {names: []string{"viewfs://cl/b"}, want: "main b"},
		"the first format's logs": {want: "main b", site: map[string]string{
			"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "hdfs://old.test/logs",
			"yarn.log-aggregation.file-formats": " IFile ,TFile", "yarn.log-aggregation.IFile.remote-app-log-dir": "viewfs://cl/b/deep/logs",
		}},
		"logs out of reach": {
			site: map[string]string{"yarn.log-aggregation-enable": "true", "yarn.nodemanager.remote-app-log-dir": "ofs://om/logs"},
			want: "main", warns: "ofs://om/logs",
		},
		"a mount that cannot be followed": {site: map[string]string{"fs.defaultFS": "viewfs://cl", link + "./z": "ofs://om/"}, want: "a b", warns: "viewfs://cl/z"},
		"a mount without a token":         {site: map[string]string{"fs.defaultFS": "viewfs://cl", link + "./z": "hdfs://z.test/"}, want: "a b", warns: "hdfs://z.test/"},
		"a name without a token":          {names: []string{"hdfs://z.test/file"}, says: "hdfs://z.test/"},
		"a name that no link covers":      {names: []string{"viewfs://cl/absent"}, says: "no link"},
	} {
		core, logs := observer.New(zap.WarnLevel)
		site := maps.Clone(table)
		maps.Copy(site, tc.site)
		tokens, err := fetch(t, offlineWithLog(t, zap.New(core), site, held...), tc.names...)
		var hosts []string
		for _, token := range tokens {
			if host, ok := strings.CutSuffix(token.Service, ".test:8020"); ok {
				hosts = append(hosts, host)
			}
		}
		if got := strings.Join(hosts, " "); got != tc.want || (err != nil) != (tc.says != "") || !strings.Contains(fmt.Sprint(err), tc.says) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if tc.warns != "" && logs.FilterField(zap.String("place", tc.warns)).Len() != 1 {
			t.Errorf("%s: the warnings are %v", name, logs.All())
		}
	}
}

func TestFetchNeedsARenewer(t *testing.T) {
	if _, err := fetch(t, offline(t, nil)); !strings.Contains(fmt.Sprint(err), "yarn.resourcemanager.principal is not set") {
		t.Error(err)
	}
	site := offline(t, map[string]string{"yarn.resourcemanager.principal": "rm/_HOST@R"}).Config()
	if got, err := resourceManagerPrincipal(site); got != "rm/rm.test@R" {
		t.Errorf("the renewer is %q: %v", got, err)
	}
}

func TestAnInsecureClusterHasNoUseForTokensOrKeytabs(t *testing.T) {
	d := offline(t, map[string]string{"hadoop.security.authentication": "simple"})
	if tokens, err := fetch(t, d); tokens != nil || err != nil {
		t.Errorf("got %v, %v", tokens, err)
	}
	if _, err := CheckKeytab(t.Context(), d, "keytab", ""); !strings.Contains(fmt.Sprint(err), "hadoop.security.authentication") {
		t.Error(err)
	}
}

func TestTasksGetOnlyTheNewestTokensForFiles(t *testing.T) {
	hdfs := token(records.HDFSDelegationToken, "ha-hdfs:main")
	d := offline(t, nil, hdfs, token(records.KMSDelegationToken, "kms://http@a:1/kms"), token(records.AMRMToken, ""), token(records.RMDelegationToken, "rm.test:8032"), token(records.NMToken, "node:1"))
	k, err := Keep(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	defer k.Close()
	hdfs.Password = records.Secret("new")
	d.Credentials().AddToken(hdfs)
	if got := k.ForTasks(); len(got) != 2 || got[0].Kind != hdfs.Kind || string(got[0].Password) != "new" || got[1].Kind != records.KMSDelegationToken {
		t.Errorf("tasks get %v", got)
	}
}
