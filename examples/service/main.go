// Service keeps replicas of a small web server alive on a YARN cluster, by default each on
// a node of its own.
//
//	service start [-n REPLICAS] [-version VERSION] [-warmup SCRIPT] [-spread=false] [-embedded]
//	service status APPLICATION
//	service scale APPLICATION REPLICAS
//	service upgrade APPLICATION VERSION
//	service stop APPLICATION
//	service socket APPLICATION PATH
//
// One binary is the client (client.go), each replica (replica.go), and the ApplicationMaster.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/records"
)

const usage = `usage: service start [-n REPLICAS] [-version VERSION] [-warmup SCRIPT] [-spread=false] [-embedded]
       service status APPLICATION
       service scale APPLICATION REPLICAS
       service upgrade APPLICATION VERSION
       service stop APPLICATION
       service socket APPLICATION PATH`

// name is that of the service, and so its replicas are replica-0, replica-1 and so on.
const name = "replica"

func main() {
	log.SetFlags(0)
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "start" { // as the master's and the replicas' begin too
		s := parseStart(args[1:])
		app.Main(app.Spec{Name: "service", Worker: s.runReplica, Detach: true, Embedded: embedded.Cluster{Always: s.embedded}}, s.runMaster)
	}
	if err := command(context.Background(), args); errors.Is(err, flag.ErrHelp) {
		log.Print(usage)
		os.Exit(2)
	} else if err != nil {
		log.Fatal(err)
	}
}

// settings are the flags of start, which the master gets too.
type settings struct {
	replicas         int
	version, warmup  string
	spread, embedded bool
}

func parseStart(args []string) (s settings) {
	flags := flag.NewFlagSet("service start", flag.ExitOnError)
	flags.IntVar(&s.replicas, "n", 2, "begin with this `number` of replicas")
	flags.StringVar(&s.version, "version", "v1", "begin with this `version`")
	flags.StringVar(&s.warmup, "warmup", "", "have each replica run this bash `script`, with $VERSION set, before it serves")
	flags.BoolVar(&s.spread, "spread", true, "keep the replicas on distinct nodes")
	flags.BoolVar(&s.embedded, "embedded", false, "run on a cluster inside this process, even if this host has a real one")
	_ = flags.Parse(args) // it exits on an error
	err := checkVersion(s.version)
	switch {
	case flags.NArg() > 0:
		err = errors.New("start takes only flags")
	case s.replicas < 0 || s.replicas > service.MaxReplicas:
		err = fmt.Errorf("the number of replicas must be from 0 to %d", service.MaxReplicas)
	}
	if err != nil {
		log.Print(err)
		flags.Usage()
		os.Exit(2)
	}
	return s
}

// runMaster is the same in every attempt. Package service takes the clients' orders, and keeps them in the change log.
func (s settings) runMaster(ctx context.Context, m *master.Master) error {
	replica, err := m.Self("start", "-warmup="+s.warmup)
	if err != nil {
		return err
	}
	web, err := service.Start(ctx, m, service.Spec{
		Name: name, Replicas: cmp.Or(s.replicas, service.None), Version: s.version, Launch: replica,
		Request: records.Request{Resource: records.Resource{MemoryMB: 1024, VCores: 1}}, Spread: s.spread,
		Ports: []string{"http"}, Ready: service.HTTP("http", "/"),
		Restart: service.Restart{MaxBackoff: 5 * time.Second, CrashLoop: 3},
	})
	if err != nil {
		return err
	}
	return web.Wait(ctx)
}
