package changelog

import (
	"maps"
	"slices"
	"time"

	"github.com/yarnam/yarnam/changelog/internal/logpb"
	"github.com/yarnam/yarnam/records"
)

// An encoder reuses its messages, as a snapshot needs one for each container and task. What it returns
// is valid until it is used again.
type encoder struct {
	record    logpb.Record
	task      logpb.Task
	container logpb.Container
	removed   logpb.ContainerRemoved
	ended     logpb.TaskEnded
	id        logpb.ContainerID
	exit      logpb.Exit
	retries   logpb.Retries
}

func (e *encoder) encodeRecord(r Record) *logpb.Record {
	r.encode(e)
	return &e.record
}

func (r ContainerAdded) encode(e *encoder) {
	e.record.Kind = &logpb.Record_ContainerAdded{ContainerAdded: e.encodeContainer(r.Container)}
}

func (r ContainerRemoved) encode(e *encoder) {
	e.removed = logpb.ContainerRemoved{Id: e.encodeID(r.ID), Exit: e.encodeExit(r.Exit), Time: encodeTime(r.Time)}
	e.record.Kind = &logpb.Record_ContainerRemoved{ContainerRemoved: &e.removed}
}

func (r TaskRetried) encode(e *encoder) {
	e.record.Kind = &logpb.Record_TaskRetried{TaskRetried: &logpb.TaskRetried{Name: r.Name, Retries: e.encodeRetries(r.Retries)}}
}

func (r StopRequested) encode(e *encoder) {
	e.record.Kind = &logpb.Record_StopRequested{StopRequested: r.Name}
}

func (r TaskEnded) encode(e *encoder) {
	e.ended = logpb.TaskEnded{Name: r.Name, Version: r.Version, Outcome: int32(r.Outcome), Cause: r.Cause}
	e.record.Kind = &logpb.Record_TaskEnded{TaskEnded: &e.ended}
}

func (r TaskForgotten) encode(e *encoder) {
	e.record.Kind = &logpb.Record_TaskForgotten{TaskForgotten: r.Name}
}

func (r GroupChanged) encode(e *encoder) {
	e.record.Kind = &logpb.Record_GroupChanged{GroupChanged: e.encodeGroup(r.Group)}
}

func (r GroupForgotten) encode(e *encoder) {
	e.record.Kind = &logpb.Record_GroupForgotten{GroupForgotten: r.Name}
}

func (r Put) encode(e *encoder) {
	e.record.Kind = &logpb.Record_Put{Put: &logpb.Value{Key: r.Key, Value: r.Value}}
}

func (r Delete) encode(e *encoder) {
	e.record.Kind = &logpb.Record_Delete{Delete: r.Key}
}

// decodeRecord returns nil for a kind of record that this version does not know. Its result shares
// nothing that can be changed with record, or with what that was encoded from, but the value of a Put.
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
		return Put{Key: kind.Put.GetKey(), Value: kind.Put.GetValue()}
	case *logpb.Record_Delete:
		return Delete{kind.Delete}
	default:
		return nil
	}
}

func (e *encoder) encodeContainer(c Container) *logpb.Container {
	e.container = logpb.Container{
		Id:          e.encodeID(c.ID),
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
		RunLimit:    int64(c.RunLimit),
		Began:       encodeTime(c.Began),
		Result:      c.Result,
	}
	if c.Failure != nil {
		e.container.Failure = new(encoder).encodeExit(*c.Failure) // a task's own exit has the room in e
	}
	return &e.container
}

func decodeContainer(m *logpb.Container) Container {
	c := Container{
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
		RunLimit:    time.Duration(m.GetRunLimit()),
		Began:       decodeTime(m.GetBegan()),
		Result:      m.GetResult(),
	}
	if m.GetFailure() != nil {
		c.Failure = new(decodeExit(m.GetFailure()))
	}
	return c
}

func (e *encoder) encodeTask(t Task) *logpb.Task {
	e.task = logpb.Task{
		Name:          t.Name,
		Version:       t.Version,
		Retries:       e.encodeRetries(t.Retries),
		Last:          e.encodeContainer(t.Last),
		Exit:          e.encodeExit(t.Exit),
		Exited:        encodeTime(t.Exited),
		StopRequested: t.StopRequested,
		Outcome:       int32(t.Outcome),
		Cause:         t.Cause,
	}
	return &e.task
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

func (e *encoder) encodeGroup(g Group) *logpb.Group {
	return &logpb.Group{Name: g.Name, Version: g.Version, Members: g.Members, Retries: e.encodeRetries(g.Retries)}
}

func decodeGroup(m *logpb.Group) Group {
	return Group{Name: m.GetName(), Version: m.GetVersion(), Members: slices.Clone(m.GetMembers()), Retries: decodeRetries(m.GetRetries())}
}

func (e *encoder) encodeID(id records.ContainerID) *logpb.ContainerID {
	app := id.Attempt.Application
	e.id = logpb.ContainerID{ClusterTimestamp: app.ClusterTimestamp, Application: app.ID, Attempt: int32(id.Attempt.Number), Id: id.ID}
	return &e.id
}

func decodeID(m *logpb.ContainerID) records.ContainerID {
	app := records.ApplicationID{ClusterTimestamp: m.GetClusterTimestamp(), ID: m.GetApplication()}
	return records.ContainerID{Attempt: records.AttemptID{Application: app, Number: int(m.GetAttempt())}, ID: m.GetId()}
}

func (e *encoder) encodeExit(exit records.Exit) *logpb.Exit {
	e.exit = logpb.Exit{Reason: int32(exit.Reason), Code: int64(exit.Code), Diagnostics: exit.Diagnostics}
	return &e.exit
}

func decodeExit(m *logpb.Exit) records.Exit {
	return records.Exit{Reason: records.ExitReason(m.GetReason()), Code: int(m.GetCode()), Diagnostics: m.GetDiagnostics()}
}

func (e *encoder) encodeRetries(r Retries) *logpb.Retries {
	e.retries = logpb.Retries{
		Failures: int64(r.Failures), Interruptions: int64(r.Interruptions),
		BackoffFrom: int64(r.BackoffFrom), Since: encodeTime(r.Since),
	}
	return &e.retries
}

func decodeRetries(m *logpb.Retries) Retries {
	return Retries{
		Failures: int(m.GetFailures()), Interruptions: int(m.GetInterruptions()),
		BackoffFrom: int(m.GetBackoffFrom()), Since: decodeTime(m.GetSince()),
	}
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
