// Pagejob is an ApplicationMaster whose tasks fail and wait in each way that its status page explains. It runs until it is killed.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/statuspage"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

const trace = "\x1b[31mException in thread \"main\" java.io.IOException: no such input\x1b[0m\n" +
	"\tat org.example.Index.open(Index.java:41)\n\tat org.example.Index.main(Index.java:12)"

func main() {
	if err := master.Run(context.Background(), master.Options{}, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, m *master.Master) error {
	page, err := statuspage.Serve(m, statuspage.Options{})
	if err != nil {
		return err
	}
	defer page.Close()
	m.AddSummary(summary)
	nodes, err := m.Nodes(ctx)
	if err != nil {
		return err
	}

	flaky, patient := spec("Flaky", launch.Command{}), spec("patient", failing(""))
	flaky.Retry = master.Retry{Failures: 10, MaxBackoff: 100 * time.Millisecond, Backoff: 100 * time.Millisecond}
	flaky.LaunchFunc = func(_ context.Context, try master.Try) (launch.Command, error) {
		if try.Number > 5 {
			return forever(), nil
		}
		return failing(fmt.Sprint("the lock was held in try ", try.Number)), nil
	}
	patient.Retry = master.Retry{Failures: 1, Backoff: time.Hour}
	specs := []master.Spec{flaky, patient, spec("java", failing(trace)), spec("good-0", launch.Exec("sleep", "1")), spec("good-1", launch.Exec("sleep", "2"))}
	for i, node := range nodes {
		server := spec(fmt.Sprint("server-", i), forever())
		server.Request.Placement = records.Placement{Hosts: []string{node.ID.String()}, Required: true}
		specs = append(specs, server)
	}
	if err := start(ctx, m, specs...); err != nil {
		return err
	}

	// The large ask holds up all others, so it comes when they are through.
	for m.Task("Flaky").Status().Try <= 5 || m.Stats().Pending > 1 {
		time.Sleep(50 * time.Millisecond)
	}
	whole := spec("whole-node", forever())
	whole.Request.Resource.MemoryMB = nodes[0].Capacity.MemoryMB
	if err := start(ctx, m, whole, spec("small", forever())); err != nil {
		return err
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func start(ctx context.Context, m *master.Master, specs ...master.Spec) error {
	for _, s := range specs {
		if _, err := m.Start(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func summary() master.Summary {
	return master.Summary{
		Kind: "service", Name: "web", State: "1 of 2 replicas ready", Troubled: true,
		Figures: []master.Figure{{Name: "wanted_replicas", Value: 2}, {Name: "ready_replicas", Value: 1}},
		Tables: []master.Table{{
			Title: "Replicas", Columns: []string{"Replica", "Version", "Phase", "Addresses", "Task", "Node", "Detail"},
			Rows: [][]string{
				{"0", "3f9a1c", "ready", "main=worker-0017.example.invalid:40117", "web-0-3f9a1c", "worker-0017.example.invalid:8041", ""},
				{"1", "3f9a1c", "starting", "", "web-1-3f9a1c", "worker-0204.example.invalid:8041", strings.Repeat("connection refused; ", 6)},
			},
		}},
	}
}

func forever() launch.Command { return launch.Exec("sleep", "3600") }

func failing(stderr string) launch.Command {
	return launch.Exec("sh", "-c", `[ -z "$0" ] || printf '%s\n' "$0" >&2; exit 3`, stderr)
}

func spec(name string, cmd launch.Command) master.Spec {
	return master.Spec{Name: name, Launch: cmd, Request: records.Request{Resource: records.Resource{MemoryMB: 128, VCores: 1}}}
}
