// Parallel runs a command for each line of its input, on a YARN cluster.
//
//	parallel [flags] -- COMMAND [ARG...] <items
//
// Each line becomes the command's last argument, byte for byte. Standard output holds the commands'
// outputs in the order of the input, and nothing else. Their standard error, the failures and the
// progress go to standard error. The exit code is 0 only if all succeed. Ctrl-C kills the application.
//
// The client (client.go) keeps each line until it has printed its output, and the master (master.go)
// maps a pool over the lines. If the master dies, the client offers the next one the lines that it
// still has. With -embedded, or on a host without Hadoop's site files, the job runs inside the process.
package main

import (
	"errors"
	"flag"
	"os"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/rm"
)

func main() {
	var j job
	if master.RoleOf(nil) != master.RoleTask { // a worker has no arguments
		if err := j.parse(os.Args[1:]); errors.Is(err, flag.ErrHelp) {
			return
		} else if err != nil {
			os.Exit(2)
		}
	}
	app.Main(app.Spec{
		Name:       "parallel",
		Submit:     rm.Spec{Queue: j.queue, Files: j.files, Resume: j.resume},
		ResumeFlag: "-resume",
		Client:     newClient(os.Stdin).run,
		OwnOutput:  true,
		Embedded:   embedded.Cluster{Always: j.embedded, Quiet: true},
	}, j.run)
}
