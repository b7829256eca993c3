//go:build hadoop

package secure

import (
	"syscall"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
)

// TestEverythingAtOnce has privacy for calls and for data, and two of each
// master daemon. One job runs on the tokens of its submission, and one has a keytab.
func TestEverythingAtOnce(t *testing.T) {
	c := use(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, RMHA: true, NameNodeHA: true, Kerberos: "privacy",
		Site: settings{"dfs.encrypt.data.transfer": "true", "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding"},
	})
	alice, bob := newUser(t, c, "alice"), newUser(t, c, "bob")
	t.Run("shell", func(t *testing.T) { testShell(t, alice) })

	onTokens, onKeytab := alice.submit(t, false), bob.submit(t, true)
	onTokens.awaitMidway(t)
	onKeytab.awaitMidway(t)
	onTokens.wantPrivateFiles(t, bob)
	onKeytab.wantPrivateFiles(t, alice)

	// The RM could renew the HDFS token only if it had the right renewer and service.
	active := c.ActiveRM(t)
	wantText(t, c.Log(t, active), "Renewed delegation-token= [Kind: HDFS_DELEGATION_TOKEN, Service: ha-hdfs:", "Renewed delegation-token= [Kind: RM_DELEGATION_TOKEN")

	// The RM goes first. One that died between storing an attempt and launching it would leave that to expire.
	masters := []string{onTokens.masterContainer(t), onKeytab.masterContainer(t)}
	c.Kill(t, active)
	for _, id := range masters {
		c.SignalContainer(t, id, syscall.SIGKILL)
	}
	c.FailOverNameNode(t)
	onTokens.wantRecovery(t)
	onKeytab.wantRecovery(t)
}
