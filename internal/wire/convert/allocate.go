package convert

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/yarnam/yarnam/internal/wire/pb"
	"github.com/yarnam/yarnam/records"
)

// An AllocateReply is an AllocateResponse whose grants and completions are decoded straight to
// records. They come by the thousand, and as messages would be some forty objects each, which costs a job of
// 100,000 tasks over a tenth more CPU.
type AllocateReply struct {
	pb.AllocateResponse // without those two lists

	Granted []records.Container
	// Completed has an exit whatever a status says of its state, and nothing else but the id.
	Completed []records.ContainerStatus

	// Names, if not nil, lets grants share their strings with those of earlier replies.
	Names Names
}

// Names are the hosts, addresses and the like that grants repeat. They are not safe for concurrent use.
type Names map[string]string

// maxNames is enough for 20,000 nodes. It bounds what is kept of those that come and go.
const maxNames = 1 << 16

func (n Names) of(text []byte) string {
	name, ok := n[string(text)]
	if ok {
		return name
	}
	if len(n) == maxNames {
		clear(n)
	}
	if name = string(text); n != nil {
		n[name] = name
	}
	return name
}

// DecodeWire replaces the reply by what data encodes. It keeps no reference to data.
func (r *AllocateReply) DecodeWire(data []byte) (err error) {
	granted, completed := delimited(3), delimited(4)
	var grants, completions int
	for s := (scanner{rest: data, err: &err}); s.next(); {
		switch s.tag {
		case granted:
			grants++
		case completed:
			completions++
		}
	}
	r.Granted, r.Completed = slices.Grow([]records.Container(nil), grants), slices.Grow([]records.ContainerStatus(nil), completions)
	if grants+completions == 0 {
		return proto.Unmarshal(data, &r.AllocateResponse)
	}
	var others []byte
	for s := (scanner{rest: data, err: &err}); s.next(); {
		switch s.tag {
		case granted:
			r.Granted = append(r.Granted, scanContainer(s.message(), r.Names))
		case completed:
			r.Completed = append(r.Completed, scanCompletion(s.message()))
		default:
			others = append(others, s.whole...)
		}
	}
	if err != nil {
		return err
	}
	return proto.Unmarshal(others, &r.AllocateResponse)
}

// The functions below follow container.proto and common.proto. A message that comes twice is
// merged, so those for nested ones add to what is there.

func scanContainer(s scanner, names Names) records.Container {
	c := records.Container{Execution: records.Guaranteed, RequestID: pb.Default_Container_AllocationRequestId}
	for s.next() {
		switch s.tag {
		case delimited(1):
			scanContainerID(s.message(), &c.ID)
		case delimited(2):
			scanNodeID(s.message(), names, &c.Node)
		case delimited(3):
			c.HTTPAddress = names.of(s.data)
		case delimited(4):
			scanResource(s.message(), &c.Resource)
		case delimited(5):
			scanPriority(s.message(), &c.Priority)
		case delimited(6):
			scanToken(s.message(), names, &c.Token)
		case integer(7):
			c.Execution = ExecutionTypeFromPB(pb.ExecutionType(s.value))
		case integer(8):
			c.RequestID = int64(s.value)
		case integer(9):
			c.Version = s.int32()
		case delimited(10):
			c.Tags = append(c.Tags, string(s.data))
		}
	}
	return c
}

func scanCompletion(s scanner) records.ContainerStatus {
	var id records.ContainerID
	code, diagnostics := int(pb.Default_ContainerStatus_ExitStatus), ""
	for s.next() {
		switch s.tag {
		case delimited(1):
			scanContainerID(s.message(), &id)
		case delimited(3):
			diagnostics = string(s.data)
		case integer(4):
			code = s.int32()
		}
	}
	return records.ContainerStatus{ID: id, State: records.ContainerComplete, Exit: newExit(code, diagnostics)}
}

func scanContainerID(s scanner, id *records.ContainerID) {
	for s.next() {
		switch s.tag {
		case delimited(2):
			scanAttemptID(s.message(), &id.Attempt)
		case integer(3):
			id.ID = int64(s.value)
		}
	}
}

func scanAttemptID(s scanner, id *records.AttemptID) {
	for s.next() {
		switch s.tag {
		case delimited(1):
			scanApplicationID(s.message(), &id.Application)
		case integer(2):
			id.Number = s.int32()
		}
	}
}

func scanApplicationID(s scanner, id *records.ApplicationID) {
	for s.next() {
		switch s.tag {
		case integer(1):
			id.ID = int32(s.value)
		case integer(2):
			id.ClusterTimestamp = int64(s.value)
		}
	}
}

func scanNodeID(s scanner, names Names, id *records.NodeID) {
	for s.next() {
		switch s.tag {
		case delimited(1):
			id.Host = names.of(s.data)
		case integer(2):
			id.Port = s.int32()
		}
	}
}

func scanPriority(s scanner, priority *int) {
	for s.next() {
		if s.tag == integer(1) {
			*priority = s.int32()
		}
	}
}

func scanResource(s scanner, r *records.Resource) {
	for s.next() {
		switch s.tag {
		case integer(1):
			r.MemoryMB = int64(s.value)
		case integer(2):
			r.VCores = s.int32()
		case delimited(3):
			scanAmount(s.message(), r)
		}
	}
}

func scanAmount(s scanner, r *records.Resource) {
	var name []byte
	var amount int64
	for s.next() {
		switch s.tag {
		case delimited(1):
			name = s.data
		case integer(2):
			amount = int64(s.value)
		}
	}
	if isCustom(string(name), amount) {
		put(&r.Custom, string(name), amount)
	}
}

func scanToken(s scanner, names Names, t *records.Token) {
	for s.next() {
		switch s.tag {
		case delimited(1):
			t.Identifier = bytes.Clone(s.data)
		case delimited(2):
			t.Password = bytes.Clone(s.data)
		case delimited(3):
			t.Kind = names.of(s.data)
		case delimited(4):
			t.Service = names.of(s.data)
		}
	}
}
