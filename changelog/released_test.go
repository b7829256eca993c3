package changelog_test

// The logs under testdata/changelog stand for those that users have on their clusters. Nothing in the
// repository can write them again, and neither they nor the state expected here may change. If a test in
// this file fails, mend the reader. A new field or format gets a new log beside them.

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/yarnam/yarnam/changelog"
	"github.com/yarnam/yarnam/changelog/internal/logpb"
	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/dfs"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rpc"
)

const (
	released = "../testdata/changelog"
	// The log with this epoch was left by two crashes. Segment 2-9 is superseded. 2-10 has a snapshot in
	// three frames, commits, and a torn one. 3-1 is torn in its snapshot.
	tornEpoch = "format-1-torn/epoch-3-3-5d1e07c4a9b2f836/"
)

func TestReleasedLogsAreUnchanged(t *testing.T) {
	want := map[string]string{
		"format-1/epoch-2-2-9f3c51d07ab4e268/segment-2-1": "fb538ce602f3922a1eafbc5e3c262b24a406a536f1a896720fbe55b21134cb89",

		"format-1-limits/epoch-1-1-71e9ffc046ad53ec/segment-1-1": "0d47575af67e5cad2718d6ec28681c7ea451d76d6d0e3d283d55ac8c4b602c9b",
		"format-1-result/epoch-1-1-6a49d857e30bf6c4/segment-1-1": "859e120f6d6c9812aa9a4d0cc65e81a240f845c52ce3f4a73198e08f9fb59273",
		"format-1-shell/epoch-1-1-a11a7ef5f2ebb753/segment-1-1":  "908998943c73d649b4a22328d2f1d6c834017f11e852449f837249c5afe1ee66",
		"format-1-past/epoch-1-1-b78362694bb9bc09/segment-1-2":   "2203ea2263edf455e9813afe3cfea4b784dd0369d6f7416f6d77e619597f2f91",

		tornEpoch + "segment-2-9":  "64081b6200d0801d5339fedfa49e91b1d68a113f861fb64e485ed18ce08966f1",
		tornEpoch + "segment-2-10": "7ae01e2c44849295e6f3ec81237728924d3597e38b133ab75e8a29992fcaa71b",
		tornEpoch + "segment-3-1":  "8ef7b5a19c1b480d87b67822b9212403f2e84813f43e5e9113ab460b8b8ae140",
	}
	got := map[string]string{}
	for name, data := range releasedSegments(t) {
		got[name] = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("a released log must never change: restore it from git (-want +got):\n%s", diff)
	}
}

// The second attempt reads what the first has written in its place.
func TestReleasedLogOpensWhole(t *testing.T) {
	opensWhole(t, "format-1-torn", tornState())
	opensWhole(t, "format-1-limits", limitsState())
	opensWhole(t, "format-1-result", resultState())
}

func opensWhole(t *testing.T, name string, want changelog.State) {
	dir := filepath.Join(t.TempDir(), "log")
	noError(t, os.CopyFS(dir, os.DirFS(released+"/"+name)))
	files := localFiles(t)
	for _, attempt := range []int{4, 5} {
		l, err := changelog.Open(t.Context(), files, dir, changelog.Options{Attempt: attempt})
		noError(t, err)
		noError(t, l.Close())
		if diff := cmp.Diff(want, l.State(), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s, attempt %d (-want +got):\n%s", name, attempt, diff)
		}
	}
}

func localFiles(t *testing.T) *dfs.FS {
	d, err := rpc.NewDialer(rpc.Options{Config: conf.New(nil), Credentials: rpc.NewCredentials("user")})
	noError(t, err)
	files, err := dfs.New(d)
	noError(t, err)
	t.Cleanup(func() { noError(t, files.Close()) })
	return files
}

func tornState() changelog.State {
	id := func(n int64) records.ContainerID {
		app := records.ApplicationID{ClusterTimestamp: 1800000000123, ID: 42}
		return records.ContainerID{Attempt: records.AttemptID{Application: app, Number: 2}, ID: 5<<40 | n}
	}
	container := func(n int64, task string) changelog.Container {
		return changelog.Container{
			ID:          id(n),
			Node:        records.NodeID{Host: fmt.Sprint("node", n), Port: 45454},
			HTTPAddress: fmt.Sprint("node", n, ":8042"),
			Resource:    records.Resource{MemoryMB: 1 << 33, VCores: 3, Custom: map[string]int64{"yarn.io/gpu": 4, "licences": 1 << 40}},
			Time:        time.Unix(1800000000, n),
			Task:        task, Version: "v1", Try: 7, Spread: "replicas", Grace: 1500 * time.Millisecond,
		}
	}
	s := changelog.State{
		Live:  map[records.ContainerID]changelog.Container{id(3): container(3, "forgotten"), id(8): container(8, "")},
		Tasks: map[string]changelog.Task{},
		Groups: map[string]changelog.Group{
			"from the snapshot": {
				Name: "from the snapshot", Version: "v3", Members: []string{"running", "retried"},
				Retries: changelog.Retries{Failures: 3, Interruptions: 4},
			},
			"replaced": {
				Name: "replaced", Version: "v4", Members: []string{"overlapped", "retried"},
				Retries: changelog.Retries{Failures: 5, Interruptions: 6},
			},
		},
		Values: map[string][]byte{"from the snapshot": {0, 0xff}, "replaced": []byte("new"), "empty": {}, "\x00ключ\xff": []byte("odd")},
	}
	for name, n := range map[string]int64{"running": 2, "retried": 7, "overlapped": 9} {
		s.Live[id(n)] = container(n, name)
		s.Tasks[name] = changelog.Task{Name: name, Version: "v1", Last: container(n, name)}
	}
	for name, n := range map[string]int64{"ended in the snapshot": 1, "ended in a commit": 6} {
		s.Tasks[name] = changelog.Task{
			Name: name, Version: "v2", Retries: changelog.Retries{Failures: 1, Interruptions: 2}, Last: container(n, name),
			Exit:   records.Exit{Reason: records.ExitOverMemory, Code: -104, Diagnostics: "line one\nnot UTF-8: \xff"},
			Exited: time.Unix(1800000100, 999999999), StopRequested: true, Outcome: changelog.Stopped, Cause: "on request",
		}
	}
	for i, outcome := range []changelog.Outcome{
		changelog.Succeeded, changelog.Failed, changelog.Stopped, changelog.Refused, changelog.TimedOut, changelog.Unsupported,
	} {
		name := fmt.Sprint("outcome ", i+1)
		s.Tasks[name] = changelog.Task{Name: name, Outcome: outcome}
	}
	for i, reason := range []records.ExitReason{
		records.ExitUnknown, records.ExitSucceeded, records.ExitFailed, records.ExitSignaled,
		records.ExitStopped, records.ExitReleased, records.ExitPreempted, records.ExitLost,
		records.ExitOverMemory, records.ExitDiskFailed, records.ExitNotLocalized, records.ExitNotStarted,
		records.ExitBadLaunch, records.ExitKilled, records.ExitEvicted, records.ExitExcessLogs,
	} {
		name := fmt.Sprint("reason ", i)
		s.Tasks[name] = changelog.Task{Name: name, Last: changelog.Container{ID: id(int64(100 + i)), Task: name}, Exit: records.Exit{Reason: reason}}
	}
	return s
}

// limitsState has the fields for run limits, declared failures and retry windows, and the exit reasons from 16 on.
func limitsState() changelog.State {
	s := changelog.State{Live: map[records.ContainerID]changelog.Container{}, Tasks: map[string]changelog.Task{}}
	for i, reason := range []records.ExitReason{records.ExitLaunchFailed, records.ExitOverTime, records.ExitFailedByMaster} {
		name := fmt.Sprint("reason ", 16+i)
		last := changelog.Container{ID: records.ContainerID{ID: int64(-1 - i)}, Task: name}
		s.Tasks[name] = changelog.Task{Name: name, Last: last, Exit: records.Exit{Reason: reason}}
	}
	failing := changelog.Container{
		ID: records.ContainerID{ID: 1}, Task: "failing", RunLimit: time.Hour, Began: time.Unix(1800000000, 1),
		Failure: &records.Exit{Reason: records.ExitFailedByMaster, Code: -100, Diagnostics: "it is not ready"},
	}
	s.Live[failing.ID] = failing
	s.Tasks["failing"] = changelog.Task{
		Name: "failing", Last: failing,
		Retries: changelog.Retries{Failures: 2, Interruptions: 3, BackoffFrom: 4, Since: time.Unix(1700000000, 2)},
	}
	return s
}

func resultState() changelog.State {
	last := changelog.Container{ID: records.ContainerID{ID: 1}, Task: "done", Try: 1, Result: "any bytes: \x00\xff"}
	done := changelog.Task{Name: "done", Last: last, Exit: records.Exit{Reason: records.ExitSucceeded}, Outcome: changelog.Succeeded}
	return changelog.State{Tasks: map[string]changelog.Task{"done": done}}
}

func TestReleasedHistoryIsWhole(t *testing.T) {
	dir, err := filepath.Abs(released + "/format-1-past")
	noError(t, err)
	got, err := changelog.ReadHistory(t.Context(), localFiles(t), dir)
	noError(t, err)
	try := func(n int) changelog.Try {
		return changelog.Try{Container: changelog.Container{ID: records.ContainerID{ID: int64(n)}, Task: "a", Try: n}}
	}
	want := changelog.History{Dropped: 7, Tasks: []changelog.TaskHistory{
		{Name: "a", Outcome: changelog.Failed, Forgotten: true, Tries: []changelog.Try{try(1), try(2)}},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReleasedLogsHoldEveryField(t *testing.T) {
	held := map[protoreflect.FullName]bool{}
	for _, segment := range releasedSegments(t) {
		for _, m := range wholeFrames(t, segment) {
			noError(t, protorange.Range(m.ProtoReflect(), func(path protopath.Values) error {
				if field := path.Index(-1).Step.FieldDescriptor(); field != nil {
					held[field.FullName()] = true
				}
				return nil
			}))
		}
	}
	messages := new(logpb.Commit).ProtoReflect().Descriptor().ParentFile().Messages()
	for i := range messages.Len() {
		fields := messages.Get(i).Fields()
		for j := range fields.Len() {
			if name := fields.Get(j).FullName(); !held[name] {
				t.Errorf("no log under %s has %s: add one that does, with a test of its state", released, name)
			}
		}
	}
}

// wholeFrames decodes a segment as docs/log-format.md describes it.
func wholeFrames(t *testing.T, segment []byte) (messages []proto.Message) {
	const header = 16
	inSnapshot := true
	for rest := segment[header:]; len(rest) >= header; {
		end := header + int(binary.BigEndian.Uint32(rest))
		if end > len(rest) {
			break
		}
		var m proto.Message = new(logpb.Commit)
		if inSnapshot {
			m = new(logpb.Snapshot)
		}
		noError(t, proto.Unmarshal(rest[header:end], m))
		if part, ok := m.(*logpb.Snapshot); ok && part.GetLast() {
			inSnapshot = false
		}
		messages, rest = append(messages, m), rest[end:]
	}
	return messages
}

func releasedSegments(t *testing.T) map[string][]byte {
	names, err := fs.Glob(os.DirFS(released), "format-1*/*/*")
	noError(t, err)
	segments := map[string][]byte{}
	for _, name := range names {
		segments[name], err = os.ReadFile(filepath.Join(released, name))
		noError(t, err)
	}
	return segments
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
