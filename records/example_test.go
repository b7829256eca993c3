package records_test

import (
	"fmt"
	"log"

	"github.com/yarnam/yarnam/records"
)

func ExampleParseContainerID() {
	id, err := records.ParseContainerID("container_e03_1700000000000_0042_02_000007")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(id.Attempt.Application, id.Attempt.Number, id.Epoch(), id.Sequence())
	// Output: application_1700000000000_0042 2 3 7
}

func ExampleNewExit() {
	exit := records.NewExit(-102, "Container preempted by scheduler")
	fmt.Printf("%v; blame the %v\n", exit, exit.Blame())
	// Output: preempted (code -102); blame the cluster
}
