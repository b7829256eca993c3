package changelog

import (
	"time"
	"unique"

	"github.com/yarnam/yarnam/records"
)

// A packedContainer is a [Container] in under half the room, as a log may hold 100,000 of them. What
// many have in common is stored once. It is never changed.
type packedContainer struct {
	id                    records.ContainerID
	task, version, result string
	time, began           int64 // as on disk
	node                  unique.Handle[nodeAddresses]
	shape                 unique.Handle[containerShape]
	custom                map[string]int64
	failure               *records.Exit
}

type nodeAddresses struct {
	id   records.NodeID
	http string
}

// A containerShape holds the fields of a Container that have few distinct values.
type containerShape struct {
	memoryMB        int64
	vcores, try     int
	spread          string
	grace, runLimit time.Duration
}

func pack(c Container) *packedContainer {
	return &packedContainer{
		id: c.ID, task: c.Task, version: c.Version, result: c.Result, time: encodeTime(c.Time), began: encodeTime(c.Began),
		node:   unique.Make(nodeAddresses{c.Node, c.HTTPAddress}),
		shape:  unique.Make(containerShape{c.Resource.MemoryMB, c.Resource.VCores, c.Try, c.Spread, c.Grace, c.RunLimit}),
		custom: c.Resource.Custom, failure: c.Failure,
	}
}

// unpack returns the zero Container if p is nil.
func (p *packedContainer) unpack() Container {
	if p == nil {
		return Container{}
	}
	node, shape := p.node.Value(), p.shape.Value()
	return Container{
		ID: p.id, Node: node.id, HTTPAddress: node.http, Time: decodeTime(p.time),
		Resource: records.Resource{MemoryMB: shape.memoryMB, VCores: shape.vcores, Custom: p.custom},
		Task:     p.task, Version: p.version, Try: shape.try, Spread: shape.spread, Grace: shape.grace,
		RunLimit: shape.runLimit, Began: decodeTime(p.began), Failure: p.failure, Result: p.result,
	}
}
