// Doctor is the first thing to run when a connection to a cluster fails.
//
//	go run ./examples/doctor [-offline] [-timeout D] [-keytab FILE [-principal NAME]]
//
// It prints the site files that it read and how it found them, the addresses in
// them, and who you are and until when. Then it tries the ResourceManager, stages
// files as a job would and removes them, and explains any failure. It exits 0 if all is well.
//
// With -offline it dials and resolves nothing, and exits 0 if the site files
// are sound, whether or not you are logged in.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/yarnam/yarnam/conf"
	"github.com/yarnam/yarnam/rpc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], rpc.Options{Getenv: os.Getenv}, os.Stdout)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, opts rpc.Options, out io.Writer) int {
	d := doctor{out: out}
	flags := flag.NewFlagSet("doctor", flag.ContinueOnError)
	flags.BoolVar(&d.offline, "offline", false, "only read files: dial and resolve nothing")
	flags.DurationVar(&d.timeout, "timeout", 15*time.Second, "how long to try each server")
	keytab := flags.String("keytab", "", "log in from this `file`, not from the ticket cache")
	principal := flags.String("principal", "", "the `name` to log in as, if the keytab holds several")
	if err := flags.Parse(args); err != nil {
		return 2
	}
	if flags.NArg() > 0 || d.timeout <= 0 || (*principal != "" && *keytab == "") {
		flags.Usage()
		return 2
	}
	if *keytab != "" {
		opts.Credentials = rpc.KeytabCredentials(*keytab, *principal)
	}
	if d.examine(ctx, opts); d.failed {
		return 1
	}
	return 0
}

// A doctor prints its findings as "label: text" lines.
type doctor struct {
	out     io.Writer
	offline bool
	timeout time.Duration
	failed  bool
}

func (d *doctor) say(label, text string) { fmt.Fprintf(d.out, "%s: %s\n", label, text) }

func (d *doctor) fail(what string, err error) {
	d.failed = true
	d.say("FAILED", what+": "+err.Error())
	if advice := advise(err); advice != "" {
		d.say("advice", advice)
	}
}

func (d *doctor) examine(ctx context.Context, opts rpc.Options) {
	var err error
	if opts.Config, err = conf.Load(opts.Getenv); err != nil {
		d.fail("site files", err)
		return
	}
	d.say("found through", cmp.Or(opts.Config.Origin(), "nothing"))
	for _, file := range opts.Config.Files() {
		d.say("file", file)
	}
	resourceManagers, yarnErr := d.showResourceManagers(opts.Config)
	nameNodes, hdfsErr := d.showNameNodes(opts.Config)
	if err := cmp.Or(yarnErr, hdfsErr); err != nil {
		d.fail("site files", err)
		return
	}
	dialer, err := rpc.NewDialer(opts)
	if err != nil {
		d.fail("settings", err)
		return
	}
	d.showSecurity(dialer)
	if d.offline {
		return
	}
	d.try(ctx, dialer, "ResourceManager", resourceManagers, askResourceManager)
	opts.Credentials = dialer.Credentials()
	d.tryStaging(ctx, opts, nameNodes)
}
