package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/nm/launch"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// A job is the command line. The master gets the same one as the client.
type job struct {
	command           launch.Command
	copies, retries   int
	resource          records.Resource
	queue, program    string
	files             []rm.File
	timeout           time.Duration
	keytab, principal string
	embedded          bool
	resume            records.ApplicationID
}

// shard returns the command of one copy.
func (j job) shard(i int) launch.Command { return j.command.WithEnv("SHARD", strconv.Itoa(i)) }

// parseJob prints any error itself, with the usage.
func parseJob(args []string) (job, error) {
	var j job
	env := map[string]string{}
	flags := flag.NewFlagSet("shell", flag.ContinueOnError)
	flags.IntVar(&j.copies, "n", 1, "run this `number` of copies")
	flags.Int64Var(&j.resource.MemoryMB, "memory", 1024, "memory of each copy, in `MB`")
	flags.IntVar(&j.resource.VCores, "vcores", 1, "`number` of virtual cores of each copy")
	flags.StringVar(&j.queue, "queue", "", "submit to the queue with this `name`")
	flags.IntVar(&j.retries, "retries", 0, "run a copy that fails again, up to this `number` of times")
	flags.Func("file", "put the file or directory at `path` into each copy's working directory; repeatable", func(path string) error {
		j.files = append(j.files, rm.File{Path: path, TasksOnly: true})
		return nil
	})
	flags.Func("cache", "like -file, but upload the `path` once, and have the nodes keep it for later jobs; repeatable", func(path string) error {
		j.files = append(j.files, rm.File{Path: path, TasksOnly: true, Cache: true})
		return nil
	})
	flags.Func("env", "set `NAME=VALUE` for each copy; repeatable", func(pair string) error {
		name, value, ok := strings.Cut(pair, "=")
		switch {
		case !ok:
			return errors.New("want NAME=VALUE")
		case name == "SHARD", name == master.EnvTask, name == master.EnvTry:
			return fmt.Errorf("%s is set by the master, for each copy", name)
		}
		env[name] = value
		return nil
	})
	flags.DurationVar(&j.timeout, "timeout", 0, "kill the application after this `duration`, such as 10m")
	flags.StringVar(&j.keytab, "keytab", "", "log in from the keytab at `path`, and let the master renew its tokens with it")
	flags.StringVar(&j.principal, "principal", "", "the `name` to log in as, if the keytab holds several")
	flags.StringVar(&j.program, "program", "", "run the build of this program at `path` as the master, if this one cannot run on the nodes")
	flags.Func("resume", "run only the copies that did not succeed in the application with this `id`", func(id string) error {
		return j.resume.UnmarshalText([]byte(id))
	})
	flags.BoolVar(&j.embedded, "embedded", false, "run on a cluster inside this process, even if this host has a real one")
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "usage: shell [flags] -- COMMAND [ARG...]\nRuns copies of a command on YARN, each with its number in $SHARD.")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return j, err
	}
	if flags.NArg() > 0 {
		j.command = launch.Exec(flags.Arg(0), flags.Args()[1:]...)
	}
	for name, value := range env {
		j.command = j.command.WithEnv(name, value)
	}
	err := j.validate()
	if err != nil {
		fmt.Fprintln(flags.Output(), err)
		flags.Usage()
	}
	return j, err
}

func (j job) validate() error {
	switch {
	case j.command.IsZero():
		return errors.New("no command to run")
	case j.copies < 1 || j.resource.MemoryMB < 1 || j.resource.VCores < 1:
		return errors.New("-n, -memory and -vcores must be at least 1")
	case j.retries < 0 || j.timeout < 0:
		return errors.New("-retries and -timeout must not be negative")
	case j.principal != "" && j.keytab == "":
		return errors.New("-principal needs -keytab")
	}
	return j.command.Validate()
}
