//go:build hadoop && long

package ha_test

import (
	"strings"
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

// An RM that has restarted does not know that a node was lost. When the node
// comes back, it takes in the containers whose end it once reported.
func TestLostTryIsReleasedWhenItsNodeJoinsAnotherRM(t *testing.T) {
	env, node := scenario.OnHadoop(t, hastyCluster()), hadoop.NM(1)
	a := openAM(t, env, rpc.Options{})
	service := a.startService(node)
	stray := service.Status().Container.ID

	env.Hadoop.Pause(t, node)
	scenario.Eventually(t, "the try to be lost", func() bool { return service.Status().State == master.Pending })
	scenario.Must(t, service.Stop(a.ctx))
	env.Hadoop.Restart(t, hadoop.RM1)
	env.Hadoop.Resume(t, node)

	scenario.Eventually(t, "the RM to take the container back", func() bool {
		return strings.Contains(env.Hadoop.Log(t, hadoop.RM1), "is recovering container "+stray.String())
	})
	env.AwaitIdle(t, a.app.ID)
	scenario.Eventually(t, "the node to kill it", func() bool {
		return strings.Contains(env.Hadoop.Log(t, node), stray.String()+" transitioned from RUNNING to KILLING")
	})
	scenario.Must(t, a.Finish(a.ctx, records.FinalSucceeded, ""))
}
