package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// A job is the command line. The master gets the same one as the client.
type job struct {
	command                 []string
	workers, slots, retries int
	timeout                 time.Duration
	memory                  int64
	queue                   string
	files                   []rm.File
	resume                  records.ApplicationID
	embedded                bool
}

// parse prints any error itself, with the usage.
func (j *job) parse(args []string) error {
	flags := flag.NewFlagSet("parallel", flag.ContinueOnError)
	flags.IntVar(&j.workers, "workers", 8, "use up to this `number` of containers")
	flags.IntVar(&j.slots, "slots", 1, "run this `number` of commands at once in each container")
	flags.IntVar(&j.retries, "retries", 0, "run a command that fails again, up to this `number` of times")
	flags.DurationVar(&j.timeout, "timeout", 0, "kill a command, which then has failed, after this `duration`, such as 10m")
	flags.Func("file", "put the file or directory at `path` into the commands' working directory; repeatable", func(path string) error {
		j.files = append(j.files, rm.File{Path: path})
		return nil
	})
	flags.Int64Var(&j.memory, "memory", 1024, "memory of each container, in `MB`")
	flags.StringVar(&j.queue, "queue", "", "submit to the queue with this `name`")
	flags.Func("resume", "with the same command and input, run only what did not succeed in the application with this `id`", func(id string) error {
		return j.resume.UnmarshalText([]byte(id))
	})
	flags.BoolVar(&j.embedded, "embedded", false, "run on a cluster inside this process, even if this host has a real one")
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "usage: parallel [flags] -- COMMAND [ARG...] <items\n"+
			"Runs the command on YARN for each line of input, with the line as its last argument.")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	j.command = flags.Args()
	err := j.validate()
	if err != nil {
		fmt.Fprintln(flags.Output(), err)
		flags.Usage()
	} else if slices.ContainsFunc(j.command, func(arg string) bool { return strings.Contains(arg, "{}") }) {
		fmt.Fprintln(flags.Output(), `warn: {} is passed on as it is. To place the line, use: sh -c 'COMMAND "$0" ARG'`)
	}
	return err
}

func (j *job) validate() error {
	switch {
	case len(j.command) == 0:
		return errors.New("no command to run")
	case j.workers < 1 || j.memory < 1:
		return errors.New("-workers and -memory must be at least 1")
	case j.slots < 1 || j.slots > 4096:
		return errors.New("-slots must be from 1 to 4096")
	case j.retries < 0 || j.timeout < 0:
		return errors.New("-retries and -timeout must not be negative")
	}
	return nil
}
