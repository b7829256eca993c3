package rm

import (
	"debug/buildinfo"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/internal/wire/memlimit"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

func TestProgramIsFittedToTheSitesChecks(t *testing.T) {
	static, cgo, script := program{isGo: true}, program{isGo: true, cgo: true}, program{}
	for name, tc := range map[string]struct {
		program         program
		askedMB, wantMB int64
		key, value      string
		wantErr         string
		warnings        int
	}{
		"static":              {program: static, askedMB: 640, wantMB: 640},
		"static, too small":   {program: static, askedMB: 512, wantErr: "at least 640 MB"},
		"rounded up":          {program: static, askedMB: 513, wantMB: 513},
		"cgo":                 {program: cgo, askedMB: 896, wantMB: 896},
		"cgo, too small":      {program: cgo, askedMB: 768, wantErr: "at least 896 MB"},
		"script":              {program: script, askedMB: 128, wantMB: 128, warnings: 1},
		"high ratio":          {program: cgo, askedMB: 384, wantMB: 384, key: memlimit.RatioKey, value: "5"},
		"low ratio":           {program: static, askedMB: 1024, key: memlimit.RatioKey, value: "1", wantErr: "at least 1408 MB"},
		"low ratio, no size":  {program: cgo, wantMB: 1792, key: memlimit.RatioKey, value: "1"},
		"no check":            {program: cgo, askedMB: 128, wantMB: 128, key: "yarn.nodemanager.vmem-check-enabled", value: "false"},
		"left to cgroups":     {program: cgo, askedMB: 128, wantMB: 128, key: "yarn.nodemanager.resource.memory.enforced", value: "true"},
		"fair rounds to 1 GB": {program: cgo, askedMB: 128, wantMB: 128, key: "yarn.resourcemanager.scheduler.class", value: "a.FairScheduler"},
	} {
		core, logs := observer.New(zap.WarnLevel)
		site := conf.New(map[string]string{"yarn.scheduler.minimum-allocation-mb": "128", "yarn.nodemanager.resource.memory.enforced": "false"})
		d, err := rpc.NewDialer(rpc.Options{
			Config: site.With(map[string]string{tc.key: tc.value}), Logger: zap.New(core), Credentials: rpc.NewCredentials("user"),
		})
		if err != nil {
			t.Fatal(err)
		}
		spec, err := (&Client{dialer: d}).fitProgram(t.Context(), Spec{Resource: records.Resource{MemoryMB: tc.askedMB}}, tc.program)
		if tc.wantErr != "" && !strings.Contains(fmt.Sprint(err), tc.wantErr) ||
			tc.wantErr == "" && (err != nil || spec.Resource.MemoryMB != tc.wantMB) || logs.Len() != tc.warnings {
			t.Errorf("%s: got %v, %v and %d warnings", name, spec.Resource, err, logs.Len())
		}
	}
}

func TestOwnBoundsOnThreadsAreKept(t *testing.T) {
	own := map[string]string{"MALLOC_ARENA_MAX": "8", "GOMAXPROCS": "64"}
	if got := withFewThreads(Spec{Env: own}); fmt.Sprint(got) != fmt.Sprint(own) {
		t.Errorf("got %v", got)
	}
}

func TestGoProgramIsRecognized(t *testing.T) {
	const path = "/proc/self/exe"
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if p, err := inspectProgram(path); err != nil || !p.isGo || p.cgo != memlimit.BuiltWithCgo(build) {
		t.Errorf("got %+v, %v", p, err)
	}
}
