// Dask runs a Dask cluster on YARN. Dask has no login: whoever can reach its ports can run code as you.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

const usage = "usage: dask start [-env ARCHIVE | -python PATH] [-workers N] | address ID | scale ID N | stop ID"

var (
	env     = flag.String("env", "", "ship this `archive` of a Python environment, which has bin/python and distributed")
	python  = flag.String("python", "", "or run the nodes' own Python at this `path` (default python3)")
	workers = flag.Uint("workers", 2, "begin with this `number` of workers")
)

func main() {
	log.SetFlags(0)
	switch args := os.Args[1:]; {
	case len(args) > 0 && args[0] == "start" && flag.CommandLine.Parse(args[1:]) == nil && flag.NArg() == 0 && (*env == "" || *python == ""):
		spec := app.Spec{Name: "dask", Detach: true, Embedded: embedded.Cluster{}}
		if *env != "" {
			*python, spec.Submit.Files = "env/bin/python", []rm.File{{Name: "env", Path: *env, Unpack: true, Cache: true, TasksOnly: true}}
		}
		app.Main(spec, run)
	case len(args) == 2 && (args[0] == "address" || args[0] == "stop"), len(args) == 3 && args[0] == "scale":
		if err := command(args); err != nil {
			log.Fatal(err)
		}
	default:
		log.Print(usage)
		os.Exit(2)
	}
}

// part describes the scheduler or the workers. Both listen on their node's own address.
func part(name, args string) service.Spec {
	cmd := launch.Shell(`exec "$1" -m distributed.cli.dask_` + name + ` --host $NM_HOST --dashboard-address $NM_HOST:$PORT_web ` + args).WithArgs(cmp.Or(*python, "python3"))
	return service.Spec{
		Name: name, Request: records.Request{Resource: records.Resource{MemoryMB: 2048, VCores: 1}}, Restart: service.Restart{FailApplication: name == "scheduler"},
		Launch: cmd.WithEnv("DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES", "['distributed.http.scheduler.api', 'distributed.http.health', 'distributed.http.statics']"),
		Ports:  []string{"main", "web"}, Ready: service.HTTP("web", "/health"), Live: service.TCP("web"), // a busy worker is slow to answer
	}
}

func run(ctx context.Context, m *master.Master) error {
	scheduler, err := service.Start(ctx, m, part("scheduler", "--port $PORT_main"))
	if err != nil {
		return err
	}
	spec := part("worker", `--worker-port $PORT_main --name $YARNAM_TASK --no-nanny --nthreads 1 --memory-limit 1800MiB --local-directory . $SERVICE_scheduler_main`)
	spec.Replicas, spec.Needs, spec.RestartOnMove = cmp.Or(int(*workers), service.None), []string{"scheduler"}, true
	spec.Drain = func(ctx context.Context, worker service.Replica, why service.Reason) error { // the other workers take over its data
		address, err := net.ResolveTCPAddr("tcp4", worker.Addresses["main"]) // as the scheduler knows it
		found := scheduler.Lookup()
		if err != nil || len(found) == 0 || why == service.ServiceStopped {
			return err
		}
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
		reply, err := client.Post("http://"+found[0].Addresses["web"]+"/api/v1/retire_workers", "application/json", strings.NewReader(fmt.Sprintf(`{"workers": ["tcp://%s"]}`, address)))
		if err == nil && reply.Body.Close() == nil && reply.StatusCode != http.StatusOK {
			err = errors.New("the scheduler did not retire it: " + reply.Status)
		}
		return err
	}
	cluster, err := service.Start(ctx, m, spec)
	if err != nil {
		return err
	}
	return cluster.Wait(ctx) // the scheduler ends with the application
}

func command(args []string) error {
	id, idErr := records.ParseApplicationID(args[1])
	cluster, err := rm.New(nil)
	if err = cmp.Or(idErr, err); err != nil {
		return err
	}
	services := service.NewClient(call.NewClient(cluster.Attach(id)))
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	switch args[0] {
	case "stop":
		return services.Stop(ctx, "worker")
	case "scale":
		n, err := strconv.Atoi(args[2])
		if err != nil {
			return fmt.Errorf("%q is not a number of workers", args[2])
		}
		return services.Scale(ctx, "worker", n)
	}
	for ready, err := range services.Watch(ctx, "scheduler") {
		if len(ready) > 0 {
			_, err = fmt.Println("tcp://" + ready[0].Addresses["main"])
		}
		if len(ready) > 0 || err != nil {
			return err
		}
	}
	return nil
}
