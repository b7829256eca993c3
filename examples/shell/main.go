// Shell runs copies of a command on a YARN cluster.
//
//	shell [flags] -- COMMAND [ARG...]
//
// Each copy finds its number, from 0, in $SHARD. Their output is shown as
// it comes. The exit code is 0 only if all succeed. Ctrl-C kills the application.
//
// One binary is both the client and, once YARN has started it in a container, the
// ApplicationMaster (master.go). The client asks the master where the copies run
// (news.go), and reads their logs from the nodes (output.go). With -embedded, or on
// a host without Hadoop's site files, the job runs on a cluster inside the process.
package main

import (
	"errors"
	"flag"
	"os"

	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/app/embedded"
	"github.com/yarnam/yarnam/rm"
)

func main() {
	j, err := parseJob(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		os.Exit(2)
	}
	app.Main(app.Spec{
		Name:       "shell",
		Submit:     rm.Spec{Queue: j.queue, Program: j.program, Files: j.files, Keytab: j.keytab, Principal: j.principal, Resume: j.resume},
		ResumeFlag: "-resume",
		Timeout:    j.timeout,
		Client:     showOutput,
		Embedded:   embedded.Cluster{Always: j.embedded, Quiet: true},
	}, j.run)
}
