//go:build hadoop && long

package federated

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/yarnam/yarnam/internal/auth/delegation"
	"github.com/yarnam/yarnam/internal/test/amcrash"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

const (
	nameservice = "yarnam" // as hadoop.Options.NameNodeHA calls it

	kmsRenewal, kmsMaxAge = 45 * time.Second, 100 * time.Second
)

// overloaded is a table under the hdfs scheme, in which the target of one link is the path of another.
func overloaded() settings {
	const prefix = "fs.viewfs.mounttable." + nameservice + ".link"
	return settings{
		"fs.hdfs.impl":      "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
		prefix + "./moved":  "hdfs://" + nameservice + "/tmp/a",
		prefix + "./tmp/a":  "hdfs://" + nameservice + "/tmp/b",
		prefix + "Fallback": "hdfs://" + nameservice + "/",
	}
}

// TestObserversAndKeys shares a cluster whose second NameNode is an observer that never catches up.
func TestObserversAndKeys(t *testing.T) {
	hadoop.Build(t, amcrash.Package)
	const tokenPrefix = "hadoop.kms.authentication.delegation-token."
	c := hadoop.Use(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, Kerberos: "privacy", NameNodeHA: true, KeyServers: 1,
		Site: settings{
			"dfs.ha.tail-edits.period":         "1h",
			tokenPrefix + "renew-interval.sec": fmt.Sprint(kmsRenewal.Seconds()),
			tokenPrefix + "max-lifetime.sec":   fmt.Sprint(kmsMaxAge.Seconds()),
		},
		DaemonSite: map[hadoop.Daemon]settings{hadoop.NM(1): overloaded()},
	})
	c.Observe(t, hadoop.NN2, true)
	parallel(t, c, "no stale read", testNoStaleRead)
	parallel(t, c, "a job beside an observer", func(t *testing.T, c *hadoop.Cluster) {
		amcrash.Run(bounded(t), t, c, dial(t, c, observerFirst(), rpc.Options{}), rm.Spec{})
	})
	parallel(t, c, "a job on a table under the hdfs scheme", testOverloadedJob)
	parallel(t, c, "the RM renews a KMS token", testRenewedKMSToken)
	parallel(t, c, "the AM replaces a KMS token", testReplacedKMSToken)
}

func observerFirst() settings {
	return settings{
		"dfs.ha.namenodes." + nameservice:                   "nn2,nn1",
		"dfs.client.failover.proxy.provider." + nameservice: "org.apache.hadoop.hdfs.server.namenode.ha.ObserverReadProxyProvider",
	}
}

func testNoStaleRead(t *testing.T, c *hadoop.Cluster) {
	ctx, d := bounded(t), dial(t, c, observerFirst(), rpc.Options{})
	check(t, openFS(t, d).WriteFile(ctx, "/tmp/fresh", []byte("new")))
	// Asked by its own address, the observer does answer, and is behind.
	if _, err := openFS(t, d).Stat(ctx, "hdfs://"+c.Address(hadoop.NN2)+"/tmp/fresh"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the observer says %v", err)
	}
	tokens := must(delegation.Fetch(ctx, d, openFS(t, d)))(t)
	for name, d := range map[string]*rpc.Dialer{"a ticket": d, "a new token": withTokens(t, c, observerFirst(), tokens...)} {
		if got, err := openFS(t, d).ReadFile(ctx, "/tmp/fresh"); string(got) != "new" || err != nil {
			t.Errorf("with %s: got %q, %v", name, got, err)
		}
	}
}

func testOverloadedJob(t *testing.T, c *hadoop.Cluster) {
	ctx := bounded(t)
	job := amcrash.Start(ctx, t, c, dial(t, c, overloaded(), rpc.Options{}), rm.Spec{StagingDir: "/moved/staging"})
	must(openFS(t, dial(t, c, nil, rpc.Options{})).Stat(ctx, "/tmp/a/staging/"+job.App.String()))(t)
	job.CrashAndFinish(ctx, t)
}

// testRenewedKMSToken lends a job one of two tokens, and tries both once they have fallen due.
func testRenewedKMSToken(t *testing.T, c *hadoop.Cluster) {
	ctx, d := bounded(t), dial(t, c, nil, rpc.Options{})
	key, _ := newFileKey(t, c, hadoop.ZoneKey)
	login := keyClient(t, c, d)
	neglected, lent := must(login.IssueToken(ctx, "hadoop"))(t), must(login.IssueToken(ctx, "hadoop"))(t)
	due := time.Now().Add(kmsRenewal + time.Second)
	d.Credentials().AddToken(lent)
	client := must(rm.New(d))(t)
	defer client.Close()
	app := must(client.Submit(ctx, rm.Spec{Unmanaged: true}))(t)
	time.Sleep(time.Until(due))
	must(keyClient(t, c, withTokens(t, c, nil, lent)).Decrypt(ctx, key))(t)
	if _, err := keyClient(t, c, withTokens(t, c, nil, neglected)).Decrypt(ctx, key); !errors.Is(err, rpc.ErrInvalidToken) {
		t.Errorf("a token that nobody has renewed: %v", err)
	}
	check(t, app.Kill(ctx))
}

// testReplacedKMSToken crashes the AM of a job in a zone once the submission's token is past its maximum age.
func testReplacedKMSToken(t *testing.T, c *hadoop.Cluster) {
	const zone = "/tmp/zone"
	d := dial(t, c, nil, rpc.Options{})
	check(t, openFS(t, d).MkdirAll(bounded(t), zone))
	c.CreateZone(t, zone, hadoop.ZoneKey)
	job := amcrash.Start(bounded(t), t, c, d, rm.Spec{StagingDir: zone, Keytab: c.Keytab()})
	time.Sleep(time.Until(must(job.App.Report(bounded(t)))(t).SubmitTime.Add(kmsMaxAge)))
	job.CrashAndFinish(bounded(t), t)
}
