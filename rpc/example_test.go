package rpc_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rpc"
)

// With zero options a dialer finds all of this in the environment.
func ExampleNewDialer() {
	d, err := rpc.NewDialer(rpc.Options{
		Config: conf.New(map[string]string{
			"yarn.resourcemanager.ha.enabled":   "true",
			"yarn.resourcemanager.ha.rm-ids":    "rm1,rm2",
			"yarn.resourcemanager.hostname.rm1": "first.example",
			"yarn.resourcemanager.hostname.rm2": "second.example",
		}),
		Credentials: rpc.NewCredentials("alice"),
		Hooks:       rpc.Hooks{RPC: func(try rpc.RPCInfo) { log.Println(try.Method, try.Duration, try.Err) }},
	})
	if err != nil {
		log.Fatal(err)
	}
	scheduler, err := d.ResourceManager(conf.SchedulerPort)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Credentials().User(), "calls", scheduler.Addresses, "and waits up to", scheduler.Retry.OutageLimit)
	// Output: alice calls [first.example:8030 second.example:8030] and waits up to 15m0s
}

func ExampleRemoteError() {
	err := fmt.Errorf("submitting: %w", &rpc.RemoteError{
		Class:   "org.apache.hadoop.security.AccessControlException",
		Message: "User alice cannot submit applications to queue root.prod",
	})
	fmt.Println(errors.Is(err, rpc.ErrAccessDenied))
	if remote, ok := errors.AsType[*rpc.RemoteError](err); ok {
		fmt.Println(remote.Message)
	}
	// Output:
	// true
	// User alice cannot submit applications to queue root.prod
}
