//go:build hadoop

package scenario_test

import (
	"testing"

	"github.com/yarnam/yarnam/internal/hadooptest"
	"github.com/yarnam/yarnam/internal/scenario"
)

func TestCapacity(t *testing.T) {
	runOnHadoop(t, false)
	runAll(t, HadoopOnly{}, func(t *testing.T) *scenario.Env { return scenario.OnHadoop(t, scenario.Standard(false)) })
}

func TestFair(t *testing.T) { runOnHadoop(t, true) }

func TestHurried(t *testing.T) {
	runAll(t, Hurried{}, func(t *testing.T) *scenario.Env {
		t.Parallel()
		return scenario.OnHadoop(t, hadooptest.Options{NodeManagers: 1, Site: hurriedSite()})
	})
}

// runOnHadoop relies on parallel subtests starting after all the others have ended.
func runOnHadoop(t *testing.T, fair bool) {
	t.Helper()
	runAll(t, Shared{}, func(t *testing.T) *scenario.Env {
		t.Parallel()
		return scenario.OnHadoop(t, scenario.Standard(fair))
	})
	runAll(t, Disruptive{}, func(t *testing.T) *scenario.Env { return scenario.OnHadoop(t, scenario.Standard(fair)) })
}
