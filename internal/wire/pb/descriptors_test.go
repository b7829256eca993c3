//go:build hadoop

package pb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/yarnam/yarnam/internal/test/hadoop"
	_ "github.com/yarnam/yarnam/internal/wire/pb"
)

// reference is the release that has everything we declare. Older ones lack some of it.
const reference = "3.4.2"

func TestMessagesMatchHadoop(t *testing.T) {
	ours, theirs := declarations{}, hadoopDeclarations(t)
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		if strings.HasPrefix(file.Path(), "yarnam/") {
			ours.addFile(file)
		}
		return true
	})
	if len(ours) == 0 {
		t.Fatal("package pb declares nothing")
	}
	var absent int
	for key, got := range ours {
		switch want, ok := theirs[key]; {
		case !ok && hadoop.Version() < reference:
			absent++
		case !ok:
			t.Errorf("Hadoop has no %s (%s)", key, got)
		case got != want:
			t.Errorf("%s is %q, but %q in Hadoop", key, got, want)
		}
	}
	// A value that we don't know would be read as the field's default.
	for key := range theirs {
		if enum, _, ok := strings.Cut(key, " value "); ok && ours[enum] != "" && ours[key] == "" {
			t.Errorf("we lack %s", key)
		}
	}
	t.Logf("compared %d declarations with Hadoop %s, which lacks %d of them", len(ours), hadoop.Version(), absent)
}

func hadoopDeclarations(t *testing.T) declarations {
	t.Helper()
	output := filepath.Join(t.TempDir(), "descriptors")
	args := []string{"Descriptors", output}
	for _, class := range []string{
		"ipc.protobuf.RpcHeaderProtos", "ipc.protobuf.IpcConnectionContextProtos",
		"ipc.protobuf.ProtobufRpcEngine2Protos", "yarn.proto.YarnSecurityTokenProtos",
		"yarn.proto.ApplicationMasterProtocol", "yarn.proto.ApplicationClientProtocol",
		"yarn.proto.ContainerManagementProtocol", "yarn.proto.ResourceTracker",
		"hdfs.protocol.proto.ClientNamenodeProtocolProtos", "hdfs.protocol.proto.DataTransferProtos",
	} {
		if strings.HasPrefix(hadoop.Version(), "2.") {
			class = strings.Replace(class, "Engine2", "Engine", 1)
		}
		args = append(args, "org.apache.hadoop."+class)
	}
	hadoop.Output(t, hadoop.Java(t, hadoop.Compile(t, "testdata/Descriptors.java"), args...))

	encoded, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &set); err != nil {
		t.Fatal(err)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		t.Fatal(err)
	}
	all := declarations{}
	files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		all.addFile(file)
		return true
	})
	return all
}

// declarations describes each message, field, enum and enum value, by its name or number.
type declarations map[string]string

func (d declarations) addFile(file protoreflect.FileDescriptor) {
	d.addTypes(file.Messages(), file.Enums())
}

func (d declarations) addTypes(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) {
	for i := range messages.Len() {
		message := messages.Get(i)
		d[typeName(message)] = "message"
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			d[fmt.Sprint(typeName(message), " field ", field.Number())] = describe(field)
		}
		d.addTypes(message.Messages(), message.Enums())
	}
	for i := range enums.Len() {
		enum := enums.Get(i)
		d[typeName(enum)] = "enum"
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			d[fmt.Sprint(typeName(enum), " value ", value.Number())] = string(value.Name())
		}
	}
}

func describe(field protoreflect.FieldDescriptor) string {
	kind := field.Kind().String()
	if field.Message() != nil {
		kind = typeName(field.Message())
	} else if field.Enum() != nil {
		kind = typeName(field.Enum())
	}
	text := fmt.Sprint(field.Cardinality(), " ", kind, " ", field.Name(), " packed=", field.IsPacked())
	if field.Name() == "allocation_request_id" && strings.HasPrefix(hadoop.Version(), "2.") {
		return text // its default changed in Hadoop 3, so we always set it
	}
	return fmt.Sprint(text, " default=", field.Default())
}

// typeName is the name without its package, and without Hadoop's suffix at each level.
func typeName(d protoreflect.Descriptor) string {
	name := strings.TrimSuffix(string(d.Name()), "Proto")
	if outer, ok := d.Parent().(protoreflect.MessageDescriptor); ok {
		return typeName(outer) + "." + name
	}
	return name
}
