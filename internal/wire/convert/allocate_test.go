package convert

import (
	"bytes"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// decodesLikeProtobuf holds DecodeWire to what the generated messages make of data, if they take it.
func decodesLikeProtobuf(t rapid.TB, data []byte) {
	t.Helper()
	got, scratch := AllocateReply{Names: Names{}}, bytes.Clone(data)
	err := got.DecodeWire(scratch)
	clear(scratch)
	want := &pb.AllocateResponse{}
	if proto.Unmarshal(data, want) != nil {
		return // ours may be more lenient, as it does not look into what it skips
	}
	if err != nil {
		t.Fatal(err)
	}
	same(t, got.Granted, All(want.GetAllocatedContainers(), ContainerFromPB))
	same(t, got.Completed, All(want.GetCompletedContainerStatuses(), func(m *pb.ContainerStatus) records.ContainerStatus {
		return records.ContainerStatus{ID: ContainerIDFromPB(m.GetContainerId()), State: records.ContainerComplete, Exit: ExitFromPB(m)}
	}))
	want.AllocatedContainers, want.CompletedContainerStatuses = nil, nil
	if !proto.Equal(&got.AllocateResponse, want) {
		t.Errorf("the rest is %v, want %v", &got.AllocateResponse, want)
	}
}

func encoded(t rapid.TB, m proto.Message) []byte {
	t.Helper()
	data, err := proto.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var allocateResponse = rapid.Custom(func(t *rapid.T) *pb.AllocateResponse {
	completion := rapid.Custom(func(t *rapid.T) *pb.ContainerStatus {
		return &pb.ContainerStatus{
			ContainerId: ContainerIDToPB(containerID.Draw(t, "id")), Capability: ResourceToPB(resource.Draw(t, "resource")),
			Diagnostics: rapid.Ptr(word, true).Draw(t, "diagnostics"), ExitStatus: rapid.Ptr(rapid.Int32Range(-110, 255), true).Draw(t, "code"),
		}
	})
	grant := rapid.OneOf(rapid.Map(container, ContainerToPB), rapid.Just(&pb.Container{}))
	return &pb.AllocateResponse{
		ResponseId: new(rapid.Int32().Draw(t, "response")), NumClusterNodes: new(rapid.Int32().Draw(t, "nodes")),
		AllocatedContainers:        rapid.SliceOfN(grant, 0, 3).Draw(t, "granted"),
		CompletedContainerStatuses: rapid.SliceOfN(completion, 0, 3).Draw(t, "completed"),
	}
})

func TestAllocateReplyDecodesLikeProtobuf(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { decodesLikeProtobuf(t, encoded(t, allocateResponse.Draw(t, "reply"))) })
}

func grantOf(content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, 3, protowire.BytesType), content)
}

func TestAllocateReplyMergesRepeatedMessages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := ContainerToPB(container.Draw(t, "first")), ContainerToPB(container.Draw(t, "second"))
		decodesLikeProtobuf(t, grantOf(slices.Concat(encoded(t, first), encoded(t, second))))
	})
}

func TestAllocateReplyRefusesWhatIsCutShort(t *testing.T) {
	content := encoded(t, &pb.Container{NodeId: &pb.NodeId{Host: new("host")}})
	whole := grantOf(content)
	for name, data := range map[string][]byte{
		"the reply":       whole[:len(whole)-1],
		"a later field":   append(bytes.Clone(whole), 0x10),
		"a grant":         grantOf(content[:len(content)-1]),
		"a grant's field": grantOf([]byte{0x12, 1, 0x0a}),
	} {
		if err := new(AllocateReply).DecodeWire(data); err == nil {
			t.Errorf("no error where %s is cut short", name)
		}
	}
}

func TestNamesAreBounded(t *testing.T) {
	names := Names{}
	for i := range 2 * maxNames {
		if name := strconv.Itoa(i); names.of([]byte(name)) != name || len(names) > maxNames {
			t.Fatalf("%s came back as %s, with %d kept", name, names.of([]byte(name)), len(names))
		}
	}
}

func FuzzAllocateReply(f *testing.F) {
	for seed := range 10 {
		f.Add(encoded(f, allocateResponse.Example(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { decodesLikeProtobuf(t, data) })
}
