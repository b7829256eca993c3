//go:build hadoop

package scenario_test

import (
	"testing"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	"github.com/yarnam/yarnam/internal/test/scenario"
)

// TestCapacity relies on parallel subtests starting after all the others have ended.
func TestCapacity(t *testing.T) {
	alone, together := onStandard(false)
	runAll(t, Shared{}, together)
	runAll(t, SharedOnce{}, together)
	runAll(t, Disruptive{}, alone)
	runAll(t, DisruptiveOnce{}, alone)
	runAll(t, HadoopOnly{}, alone)
}

func TestHurried(t *testing.T) {
	runAll(t, Hurried{}, func(t *testing.T) *scenario.Env {
		t.Parallel()
		env := scenario.OnHadoop(t, hadoop.Options{NodeManagers: 1, Site: hurriedSite()})
		env.Hadoop.Metrics(t) // the RM's first REST call can take longer than a master may be silent
		return env
	})
}

func TestProxied(t *testing.T) {
	site := proxiedSite()
	runAll(t, Proxied{}, func(t *testing.T) *scenario.Env {
		return scenario.OnHadoop(t, hadoop.Options{NodeManagers: 1, DataNodes: 1, Site: site})
	})
}

// onStandard returns the two ways for a scenario to get the standard cluster.
func onStandard(fair bool) (alone, together func(*testing.T) *scenario.Env) {
	alone = func(t *testing.T) *scenario.Env { return scenario.OnHadoop(t, scenario.Standard(fair)) }
	together = func(t *testing.T) *scenario.Env {
		t.Parallel()
		return alone(t)
	}
	return alone, together
}
