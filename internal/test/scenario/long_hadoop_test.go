//go:build hadoop && long

package scenario_test

import (
	"testing"

	"github.com/yarnam/yarnam/internal/test/scenario"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/yarntest"
)

// TestFair repeats, on the fair scheduler, those of TestCapacity's scenarios that a scheduler bears on.
func TestFair(t *testing.T) {
	alone, together := onStandard(true)
	runAll(t, Shared{}, together)
	runAll(t, Disruptive{}, alone)
}

// TestEmbeddedPageInABrowser needs Chromium, and no Hadoop.
func TestEmbeddedPageInABrowser(t *testing.T) {
	usePage(t, scenario.Wrap(yarntest.New(t, yarntest.Options{Nodes: 2, Resource: records.Resource{MemoryMB: 8192, VCores: 8}})))
}
