// Apps finds, explains and operates applications, running or ended, with no Java.
//
//	apps list [-all]            the user's running applications; with -all, ended ones too
//	apps tasks ID               each task with its tries
//	apps logs [-try N] ID TASK  its stdout and stderr; by default those of the last try
//	apps page ID                writes the status page as one HTML file
//	apps upgrade ID PROGRAM     has the running ApplicationMaster become another program
//	apps kill ID
//	apps clean                  removes what has expired from the staging directory
//
// "apps COMMAND -h" lists a command's flags. The exit code is 1 after a failure, and 2 after a mistake in the command line.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
	"github.com/yarnam/yarnam/rpc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// A command has its flags defined by setUp, which returns what to do once they are parsed.
type command struct {
	name, operands, purpose string
	setUp                   func(*flag.FlagSet) action
}

type action func(context.Context, *session) error

func commands() []command {
	return []command{
		{"list", "", "lists your running applications; with -all, ended ones too", list},
		{"tasks", "ID", "lists each task with its tries, running or ended", tasks},
		{"logs", "ID [TASK]", "prints a task's stdout and stderr, or without TASK the ApplicationMaster's", logs},
		{"page", "ID", "writes the status page as one HTML file", page},
		{"upgrade", "ID PROGRAM", "has the running ApplicationMaster become another program", upgrade},
		{"kill", "ID", "ends an application", kill},
		{"clean", "", "removes what has expired, and what killed clients and applications have left", clean},
	}
}

// A session is what a command works with.
type session struct {
	client     *rm.Client
	user       string
	stagingDir string
	id         records.ApplicationID // the first operand, if there is one
	operand    string                // the second
	out, log   io.Writer
}

func (s *session) application() *rm.Application { return s.client.AttachIn(s.id, s.stagingDir) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	s := &session{out: stdout, log: stderr}
	act, err := s.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if err := s.do(ctx, act); err != nil {
		printError(stderr, "apps:", err)
		return 1
	}
	return 0
}

func (s *session) do(ctx context.Context, act action) error {
	d, err := rpc.NewDialer(rpc.Options{})
	if err != nil {
		return err
	}
	if s.client, err = rm.New(d); err != nil {
		return err
	}
	defer s.client.Close()
	s.user = d.Credentials().User()
	return act(ctx, s)
}

// parse prints any error itself, with the usage.
func (s *session) parse(args []string) (action, error) {
	i := slices.IndexFunc(commands(), func(c command) bool { return len(args) > 0 && c.name == args[0] })
	if i < 0 {
		return nil, s.overview(args)
	}
	c := commands()[i]
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(s.log)
	flags.Usage = func() {
		fmt.Fprintf(s.log, "usage: %s\nIt %s.\n", strings.TrimSpace("apps "+c.name+" [flags] "+c.operands), c.purpose)
		flags.PrintDefaults()
	}
	if c.name != "list" {
		flags.StringVar(&s.stagingDir, "staging", "", "the staging `directory`, if the submission did not use the default")
	}
	act := c.setUp(flags)
	if err := flags.Parse(args[1:]); err != nil {
		return nil, err
	}
	err := s.takeOperands(c, flags)
	if err != nil {
		fmt.Fprintln(s.log, err)
		flags.Usage()
	}
	return act, err
}

func (s *session) takeOperands(c command, flags *flag.FlagSet) (err error) {
	most := len(strings.Fields(c.operands))
	switch n := flags.NArg(); {
	case n < most-strings.Count(c.operands, "["):
		return fmt.Errorf("%s needs %s", c.name, c.operands)
	case n > most:
		return fmt.Errorf("%s does not take %q; flags come first", c.name, flags.Arg(most))
	case n > 0:
		s.operand = flags.Arg(1)
		s.id, err = records.ParseApplicationID(strings.TrimSpace(flags.Arg(0)))
	}
	return err
}

func (s *session) overview(args []string) error {
	err := errors.New("no such command")
	if len(args) > 0 && slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		err = flag.ErrHelp
	} else if len(args) > 0 {
		fmt.Fprintf(s.log, "there is no command %q\n", args[0])
	}
	fmt.Fprintln(s.log, "usage: apps COMMAND [flags] [operands]")
	for _, c := range commands() {
		fmt.Fprintf(s.log, "  %-20s%s\n", c.name+" "+c.operands, c.purpose)
	}
	return err
}
