// Onetask is an ApplicationMaster that runs one shell command on one node:
//
//	onetask HOST:PORT COMMAND
package main

import (
	"context"
	"log"
	"os"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: onetask HOST:PORT COMMAND")
	}
	err := master.Run(context.Background(), master.Options{}, func(ctx context.Context, m *master.Master) error {
		task, err := m.Start(ctx, master.Spec{
			Name: "task",
			Request: records.Request{
				Resource:  records.Resource{MemoryMB: 128, VCores: 1},
				Placement: records.Placement{Hosts: os.Args[1:2], Required: true},
			},
			Launch: launch.Shell(os.Args[2]),
		})
		if err != nil {
			return err
		}
		return master.WaitAll(ctx, task)
	})
	if err != nil {
		log.Fatal(err)
	}
}
