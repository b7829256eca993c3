package launch_test

import (
	"fmt"
	"log"

	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

func ExampleExec() {
	worker := launch.Exec("./worker", "--filter", `{"price": {"$gt": 5}}`).
		WithExpandedArgs("--trace", launch.LogDir+"/trace").
		WithEnv("MODE", "batch")
	fmt.Println(worker.Validate())
	fmt.Println(worker.WithEnv("HOME", "/data").Validate())
	// Output:
	// <nil>
	// launch: the NodeManager overwrites the variable HOME; set it by running the program under env
}

func ExampleCLR() {
	app := launch.CLR(launch.CLROptions{Runtime: launch.Mono, Assembly: "app.exe", Slack: 0.25})
	context, err := app.Build(records.Resource{MemoryMB: 2048, VCores: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(context.Env)
	// Output: map[MONO_GC_PARAMS:max-heap-size=1536m]
}
