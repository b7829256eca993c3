package changelog

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/changelog/internal/logpb"
	"github.com/yarnam/yarnam/records"
)

func (r ContainerAdded) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_ContainerAdded{ContainerAdded: encodeContainer(r.Container)}}
}

func (r ContainerRemoved) encode() *logpb.Record {
	m := &logpb.ContainerRemoved{Id: encodeID(r.ID), Exit: encodeExit(r.Exit), Time: encodeTime(r.Time)}
	return &logpb.Record{Kind: &logpb.Record_ContainerRemoved{ContainerRemoved: m}}
}

func (r TaskRetried) encode() *logpb.Record {
	m := &logpb.TaskRetried{Name: r.Name, Retries: encodeRetries(r.Retries)}
	return &logpb.Record{Kind: &logpb.Record_TaskRetried{TaskRetried: m}}
}

func (r StopRequested) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_StopRequested{StopRequested: r.Name}}
}

func (r TaskEnded) encode() *logpb.Record {
	m := &logpb.TaskEnded{Name: r.Name, Version: r.Version, Outcome: int32(r.Outcome), Cause: r.Cause}
	return &logpb.Record{Kind: &logpb.Record_TaskEnded{TaskEnded: m}}
}

func (r TaskForgotten) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_TaskForgotten{TaskForgotten: r.Name}}
}

func (r GroupChanged) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_GroupChanged{GroupChanged: encodeGroup(r.Group)}}
}

func (r GroupForgotten) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_GroupForgotten{GroupForgotten: r.Name}}
}

func (r Put) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_Put{Put: &logpb.Value{Key: r.Key, Value: r.Value}}}
}

func (r Delete) encode() *logpb.Record {
	return &logpb.Record{Kind: &logpb.Record_Delete{Delete: r.Key}}
}

// decodeCommit returns the records of the kinds that this version knows. They share nothing that can
// be changed with m, or with what m was encoded from.
func decodeCommit(m *logpb.Commit) []Record {
	changes := make([]Record, 0, len(m.GetRecords()))
	for _, record := range m.GetRecords() {
		if change := decodeRecord(record); change != nil {
			changes = append(changes, change)
		}
	}
	return changes
}

// decodeRecord returns nil for a kind of record that this version does not know.
func decodeRecord(record *logpb.Record) Record {
	switch kind := record.GetKind().(type) {
	case *logpb.Record_ContainerAdded:
		return ContainerAdded{decodeContainer(kind.ContainerAdded)}
	case *logpb.Record_ContainerRemoved:
		m := kind.ContainerRemoved
		return ContainerRemoved{ID: decodeID(m.GetId()), Exit: decodeExit(m.GetExit()), Time: decodeTime(m.GetTime())}
	case *logpb.Record_TaskRetried:
		return TaskRetried{Name: kind.TaskRetried.GetName(), Retries: decodeRetries(kind.TaskRetried.GetRetries())}
	case *logpb.Record_StopRequested:
		return StopRequested{kind.StopRequested}
	case *logpb.Record_TaskEnded:
		m := kind.TaskEnded
		return TaskEnded{Name: m.GetName(), Version: m.GetVersion(), Outcome: Outcome(m.GetOutcome()), Cause: m.GetCause()}
	case *logpb.Record_TaskForgotten:
		return TaskForgotten{kind.TaskForgotten}
	case *logpb.Record_GroupChanged:
		return GroupChanged{decodeGroup(kind.GroupChanged)}
	case *logpb.Record_GroupForgotten:
		return GroupForgotten{kind.GroupForgotten}
	case *logpb.Record_Put:
		return Put{Key: kind.Put.GetKey(), Value: bytes.Clone(kind.Put.GetValue())}
	case *logpb.Record_Delete:
		return Delete{kind.Delete}
	default:
		return nil
	}
}

func encodeContainer(c Container) *logpb.Container {
	return &logpb.Container{
		Id:          encodeID(c.ID),
		Host:        c.Node.Host,
		Port:        int32(c.Node.Port),
		HttpAddress: c.HTTPAddress,
		MemoryMb:    c.Resource.MemoryMB,
		Vcores:      int64(c.Resource.VCores),
		Custom:      c.Resource.Custom,
		Time:        encodeTime(c.Time),
		Task:        c.Task,
		Version:     c.Version,
		Try:         int64(c.Try),
		Spread:      c.Spread,
		Grace:       int64(c.Grace),
	}
}

func decodeContainer(m *logpb.Container) Container {
	return Container{
		ID:          decodeID(m.GetId()),
		Node:        records.NodeID{Host: m.GetHost(), Port: int(m.GetPort())},
		HTTPAddress: m.GetHttpAddress(),
		Resource:    records.Resource{MemoryMB: m.GetMemoryMb(), VCores: int(m.GetVcores()), Custom: maps.Clone(m.GetCustom())},
		Time:        decodeTime(m.GetTime()),
		Task:        m.GetTask(),
		Version:     m.GetVersion(),
		Try:         int(m.GetTry()),
		Spread:      m.GetSpread(),
		Grace:       time.Duration(m.GetGrace()),
	}
}

func encodeTask(t Task) *logpb.Task {
	return &logpb.Task{
		Name:          t.Name,
		Version:       t.Version,
		Retries:       encodeRetries(t.Retries),
		Last:          encodeContainer(t.Last),
		Exit:          encodeExit(t.Exit),
		Exited:        encodeTime(t.Exited),
		StopRequested: t.StopRequested,
		Outcome:       int32(t.Outcome),
		Cause:         t.Cause,
	}
}

func decodeTask(m *logpb.Task) Task {
	return Task{
		Name:          m.GetName(),
		Version:       m.GetVersion(),
		Retries:       decodeRetries(m.GetRetries()),
		Last:          decodeContainer(m.GetLast()),
		Exit:          decodeExit(m.GetExit()),
		Exited:        decodeTime(m.GetExited()),
		StopRequested: m.GetStopRequested(),
		Outcome:       Outcome(m.GetOutcome()),
		Cause:         m.GetCause(),
	}
}

func encodeGroup(g Group) *logpb.Group {
	return &logpb.Group{Name: g.Name, Version: g.Version, Members: g.Members, Retries: encodeRetries(g.Retries)}
}

func decodeGroup(m *logpb.Group) Group {
	return Group{Name: m.GetName(), Version: m.GetVersion(), Members: slices.Clone(m.GetMembers()), Retries: decodeRetries(m.GetRetries())}
}

func encodeID(id records.ContainerID) *logpb.ContainerID {
	app := id.Attempt.Application
	return &logpb.ContainerID{ClusterTimestamp: app.ClusterTimestamp, Application: app.ID, Attempt: int32(id.Attempt.Number), Id: id.ID}
}

func decodeID(m *logpb.ContainerID) records.ContainerID {
	app := records.ApplicationID{ClusterTimestamp: m.GetClusterTimestamp(), ID: m.GetApplication()}
	return records.ContainerID{Attempt: records.AttemptID{Application: app, Number: int(m.GetAttempt())}, ID: m.GetId()}
}

func encodeExit(e records.Exit) *logpb.Exit {
	return &logpb.Exit{Reason: int32(e.Reason), Code: int64(e.Code), Diagnostics: e.Diagnostics}
}

func decodeExit(m *logpb.Exit) records.Exit {
	return records.Exit{Reason: records.ExitReason(m.GetReason()), Code: int(m.GetCode()), Diagnostics: m.GetDiagnostics()}
}

func encodeRetries(r Retries) *logpb.Retries {
	return &logpb.Retries{Failures: int64(r.Failures), Interruptions: int64(r.Interruptions)}
}

func decodeRetries(m *logpb.Retries) Retries {
	return Retries{Failures: int(m.GetFailures()), Interruptions: int(m.GetInterruptions())}
}

func encodeTime(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func decodeTime(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
