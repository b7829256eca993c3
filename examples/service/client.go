package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/master/service"
	"github.com/yarnam/yarnam/records"
	"github.com/yarnam/yarnam/rm"
)

// patience is how long a command waits for the master, which may be restarting.
const patience = 2 * time.Minute

// command gives the master an order, and prints how the service then stands.
func command(ctx context.Context, args []string) error {
	if len(args) < 2 || len(args) != map[string]int{"status": 2, "stop": 2, "scale": 3, "upgrade": 3, "socket": 3}[args[0]] {
		return flag.ErrHelp
	}
	id, err := records.ParseApplicationID(args[1])
	if err != nil {
		return err
	}
	cluster, err := rm.New(nil)
	if err != nil {
		return err
	}
	defer cluster.Close()
	// Calls find the current master, and authenticate with the application's secret, which only its user can read.
	am := call.NewClient(cluster.Attach(id))
	defer am.Close()
	services := service.NewClient(am)

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch args[0] {
	case "socket":
		return serveSocket(services, args[2])
	case "stop":
		if err = services.Stop(ctx, name); err == nil {
			fmt.Println("stopping")
		}
		return err
	case "upgrade":
		if err = checkVersion(args[2]); err == nil {
			err = services.Upgrade(ctx, name, args[2])
		}
	case "scale":
		var n int
		if n, err = strconv.Atoi(args[2]); err != nil {
			return fmt.Errorf("%q is not a number of replicas", args[2])
		}
		err = services.Scale(ctx, name, n)
	}
	if err != nil {
		return err
	}
	return printStatus(ctx, services)
}

func checkVersion(version string) error {
	if !regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString(version) {
		return fmt.Errorf("the version %q is not 1 to 64 letters, digits, dots, dashes and underscores", version)
	}
	return nil
}

func printStatus(ctx context.Context, services *service.Client) error {
	s, err := services.Status(ctx, name)
	if err != nil {
		return err
	}
	fmt.Printf("wanted: %d of %s (%s)\n", s.Wanted, s.Version, s.State)
	for _, r := range s.Replicas {
		switch r.Phase {
		case service.PhaseReady:
			fmt.Printf("%s %s serves at http://%s in %v on %v\n", r.Name, r.Version, r.Addresses["http"], r.Container, r.Node)
		case service.PhaseWaiting, service.PhasePending:
			fmt.Printf("%s %s waits: %s\n", r.Name, r.Version, r.Detail)
		default:
			fmt.Printf("%s %s is not serving in %v on %v: %s: %s\n", r.Name, r.Version, r.Container, r.Node, r.Phase, r.Detail)
		}
	}
	if s.RolledBack != "" {
		fmt.Fprintln(os.Stderr, s.RolledBack)
	}
	return nil
}

// serveSocket lets programs in any language look the replicas up, until it is interrupted.
func serveSocket(services *service.Client, path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	socket, err := services.Listen(path)
	if err != nil {
		return err
	}
	fmt.Printf("try: curl --unix-socket %s http://am/services/%s/http\n", path, name)
	<-ctx.Done()
	return socket.Close()
}
