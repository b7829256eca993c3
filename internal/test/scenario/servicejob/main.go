// Servicejob is a master without app.Main, whose services and task are in Python and bash. Its
// arguments are the directory through which they talk with the test, and Python's path.
package main

import (
	"context"
	_ "embed"
	"errors"
	"log"
	"os"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
)

//go:embed replica.py
var replica string

// racer's first run tells the test its port, and binds only once the test has.
const racer = `cd "$1"
if mkdir raced; then echo $NM_HOST:$PORT_http >port.new; mv port.new port; until [ -e taken ]; do sleep 0.05; done; fi
exec "$2" -m http.server --bind $NM_HOST $PORT_http`

const watcher = `cd "$1"
curl -sSN --unix-socket $YARNAM_DISCOVERY 'http://am/services/python?watch' >watched &
until [ -e move ]; do sleep 0.05; done
curl -sSf --unix-socket $YARNAM_DISCOVERY http://am/services/racer/http >racers
wait`

func main() {
	service.RunAgent()
	if err := master.Run(context.Background(), master.Options{}, job); err != nil {
		log.Fatal(err)
	}
}

func job(ctx context.Context, m *master.Master) error {
	dir, python := os.Args[1], os.Args[2]
	size := records.Request{Resource: records.Resource{MemoryMB: 2048, VCores: 1}}
	fatal := service.Restart{CrashLoop: 1, FailApplication: true}
	announcer, err1 := service.WithAgent(m, launch.Exec(python, "-c", replica, dir))
	watch, err2 := service.WithAgent(m, launch.Shell(watcher).WithArgs(dir))
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	s, err1 := service.Start(ctx, m, service.Spec{
		Name: "python", Request: size, Launch: announcer, Announces: []string{"own"}, Ready: service.HTTP("own", "/"), Restart: fatal,
	})
	_, err2 = service.Start(ctx, m, service.Spec{
		Name: "racer", Request: size, Launch: launch.Shell(racer).WithArgs(dir, python), Ports: []string{"http"}, Ready: service.HTTP("http", "/"), Restart: fatal,
	})
	_, err3 := m.Start(ctx, master.Spec{Name: "watcher", Request: size, Launch: watch})
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	return s.Wait(ctx)
}
