package records_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/yarnam/yarnam/records"
)

func TestNewExit(t *testing.T) {
	for _, tt := range []struct {
		code        int
		diagnostics string
		reason      records.ExitReason
		blame       records.Blame
	}{
		{0, "", records.ExitSucceeded, records.BlameNobody},
		{3, "", records.ExitFailed, records.BlameTask},
		{128, "", records.ExitFailed, records.BlameTask},
		{137, "", records.ExitSignaled, records.BlameTask},
		{143, "Container killed by the ApplicationMaster.", records.ExitStopped, records.BlameNobody},
		{255, "", records.ExitFailed, records.BlameTask},
		{154, "", records.ExitLost, records.BlameCluster},
		{-100, "Container released by application", records.ExitReleased, records.BlameNobody},
		{-100, "Container released on a *lost* node", records.ExitLost, records.BlameCluster},
		{-100, "Container of a completed application", records.ExitUnknown, records.BlameCluster},
		{-100, "Container expired since it was unused", records.ExitUnknown, records.BlameCluster},
		{-101, "", records.ExitDiskFailed, records.BlameCluster},
		{-102, "", records.ExitPreempted, records.BlameCluster},
		{-103, "", records.ExitOverMemory, records.BlameTask},
		{-104, "", records.ExitOverMemory, records.BlameTask},
		{-105, "", records.ExitStopped, records.BlameNobody},
		{-106, "", records.ExitKilled, records.BlameCluster},
		{-108, "", records.ExitEvicted, records.BlameCluster},
		{-109, "", records.ExitExcessLogs, records.BlameTask},
		{-1000, "", records.ExitNotLocalized, records.BlameTask},
	} {
		exit := records.NewExit(tt.code, tt.diagnostics)
		if exit.Reason != tt.reason || exit.Blame() != tt.blame || exit.Success() != (tt.code == 0) {
			t.Errorf("NewExit(%d, %q) = %v, blaming %v; want %v, blaming %v",
				tt.code, tt.diagnostics, exit, exit.Blame(), tt.reason, tt.blame)
		}
	}
}

func TestZeroExitIsNoSuccess(t *testing.T) {
	if exit := (records.Exit{}); exit.Success() || exit.String() != "outcome unknown" {
		t.Errorf("the zero exit is %q, success %v", exit, exit.Success())
	}
}

// A later release may log a reason that this one does not have.
func TestUnknownReason(t *testing.T) {
	if exit := (records.Exit{Reason: 99}); exit.Blame() != records.BlameCluster || exit.String() != "ExitReason(99)" {
		t.Errorf("got %q, blaming %v", exit, exit.Blame())
	}
}

func TestResourceArithmetic(t *testing.T) {
	small := records.Resource{MemoryMB: 512, VCores: 1}
	gpu := records.Resource{MemoryMB: 1024, VCores: 2, Custom: map[string]int64{records.GPU: 1}}
	sum := gpu.Add(gpu).Add(small)
	if got, want := sum.String(), "2560 MB, 5 vcores, 2 yarn.io/gpu"; got != want {
		t.Errorf("sum = %s, want %s", got, want)
	}
	if gpu.Custom[records.GPU] != 1 {
		t.Error("Add changed its receiver")
	}
	if rest := sum.Sub(gpu).Sub(gpu); !rest.Equal(small) || rest.String() != "512 MB, 1 vcore" || !rest.Sub(small).IsZero() {
		t.Errorf("rest = %v, want %v", rest, small)
	}
	if !small.Fits(gpu) || gpu.Fits(records.Resource{MemoryMB: 4096, VCores: 8}) {
		t.Error("Fits ignores a resource type")
	}
}

func TestTokensNeverShow(t *testing.T) {
	token := records.Token{Kind: records.NMToken, Service: "h:1", Identifier: []byte("zzz"), Password: []byte("zzz")}
	holder := records.LaunchContext{Tokens: []records.Token{token}, ServiceData: map[string]records.Secret{"s": []byte("zzz")}}
	data, err := json.Marshal(holder)
	if err != nil {
		t.Fatal(err)
	}
	shown := string(data)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		shown += fmt.Sprintf(verb, holder) + fmt.Sprintf(verb, &token)
	}
	for _, form := range []string{"zzz", "enp6", "7a7a", "0x7a", "122"} {
		if strings.Contains(shown, form) {
			t.Errorf("the secret shows as %q in %s", form, shown)
		}
	}
	if !strings.Contains(shown, "NMToken for h:1") {
		t.Errorf("the token's name is missing from %s", shown)
	}
}
