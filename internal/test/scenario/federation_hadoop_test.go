//go:build hadoop

package scenario_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/amrm"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/internal/wire/convert"
	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/rm"
)

// TestFederation uses a federation of one sub-cluster, whose node runs the FederationInterceptor. Its
// scheduler is the fair one, which lets one user make queues.
func TestFederation(t *testing.T) {
	classes := hadoop.Compile(t, "testdata/Federate.java")
	hadoop.Build(t, siteJob)
	const server = "org.apache.hadoop.yarn.server."
	member := map[string]string{
		"yarn.federation.enabled":                             "true",
		"yarn.federation.state-store.class":                   server + "federation.store.impl.ZookeeperFederationStateStore",
		"yarn.federation.cache-ttl.secs":                      "1",
		"yarn.federation.state-store.heartbeat-interval-secs": "1",
		"yarn.federation.state-store.heartbeat.initial-delay": "1s",
	}
	node := maps.Clone(member)
	node["yarn.nodemanager.amrmproxy.interceptor-class.pipeline"] = server + "nodemanager.amrmproxy.FederationInterceptor"
	env := scenario.OnHadoop(t, hadoop.Options{
		NodeManagers: 1, DataNodes: 1, RMHA: true, NMRecovery: true, FairScheduler: true, Site: proxiedSite(),
		DaemonSite: map[hadoop.Daemon]map[string]string{hadoop.RM1: member, hadoop.RM2: member, hadoop.NM(1): node},
		Files: map[string]string{"fair-scheduler.xml": `<allocations><queueMaxAMShareDefault>-1</queueMaxAMShareDefault><queue name="root">
			<aclSubmitApps>` + hadoop.Submitter + `</aclSubmitApps><aclAdministerApps>` + hadoop.Admin + `</aclAdministerApps>
			<queue name="default"/></queue></allocations>`},
	})

	t.Run("SchedulerDeniesAStranger", func(t *testing.T) {
		_, err := clientAs(t, env, "stranger").Submit(scenario.Context(t), rm.Spec{Unmanaged: true, Queue: "root.new", StagingDir: t.TempDir()})
		if wantDenied(t, "Submit", err); !errors.Is(err, rm.ErrRejected) {
			t.Errorf("got %v, want ErrRejected too", err)
		}
	})

	t.Run("JobSentToTheResourceManager", func(t *testing.T) { runSiteJob(t, env, nil) })

	// The next two applications are as if a Router had submitted them.
	var fresh pb.GetNewApplicationResponse
	scenario.Must(t, env.Call(t, conf.ClientPort, "getNewApplication", &pb.GetNewApplicationRequest{}, &fresh))
	args := []string{"Federate"}
	for range 2 {
		*fresh.ApplicationId.Id++
		args = append(args, convert.ApplicationIDFromPB(fresh.GetApplicationId()).String())
	}
	hadoop.Output(t, env.Hadoop.Java(t, classes, args...))

	t.Run("FederatedJob", func(t *testing.T) {
		runSiteJob(t, env, nil)
		if log := env.Hadoop.Log(t, hadoop.NM(1)); !strings.Contains(log, "FederationInterceptor: Heartbeat from") {
			t.Error("the job did not go through the interceptor")
		}
	})

	t.Run("RegistersAgainWithANewTrackingURL", func(t *testing.T) {
		ctx := scenario.Context(t)
		app := env.Submit(t, scenario.Submission{Managed: true, Env: map[string]string{"NM_HOST": env.Nodes(t)[0].ID.Host}})
		am, err := amrm.Register(ctx, app.Master(t, 1), amrm.Options{TrackingURL: "http://127.0.0.1:1/first"})
		scenario.Must(t, err)
		defer am.Close()
		am.SetTrackingURL("http://127.0.0.1:1/second")
		before := len(env.Hadoop.Log(t, hadoop.NM(1)))
		env.Hadoop.Restart(t, hadoop.NM(1)) // its proxy then has the master register again
		scenario.Eventually(t, "a heartbeat after the second registration", func() bool {
			scenario.Must(t, am.Err())
			_, since, _ := strings.Cut(env.Hadoop.Log(t, hadoop.NM(1))[before:], " running applications for AMRMProxy")
			return strings.Contains(since, "FederationInterceptor: Heartbeat from")
		})
	})
}
