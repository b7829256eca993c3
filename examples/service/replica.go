package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/yarnam/yarnam/examples/internal/httpjson"
	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/rm"
)

// runReplica stands in for a real server: it tells anyone its name and version.
func runReplica(ctx context.Context, version, warmup string) error {
	script := exec.CommandContext(ctx, "bash", "-c", warmup)
	script.Env, script.Stdout, script.Stderr = append(os.Environ(), "VERSION="+version), os.Stdout, os.Stderr
	if err := script.Run(); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}

	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	name, host := os.Getenv(master.EnvTask), os.Getenv(master.EnvHost)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, name, version)
	})}
	go func() { _ = server.Serve(listener) }() // it ends with Shutdown

	url := "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if err := announce(ctx, readiness{Name: name, Container: os.Getenv(master.EnvContainer), URL: url}); err != nil {
		return err
	}
	fmt.Println("serving", version, "at", url)
	<-ctx.Done()
	return server.Shutdown(context.WithoutCancel(ctx)) // the node's KILL bounds it
}

// announce tells the master that this replica serves, however often that restarts.
func announce(ctx context.Context, r readiness) error {
	client, err := rm.New(nil)
	if err != nil {
		return err
	}
	defer client.Close()
	app, err := client.Current()
	if err != nil {
		return err
	}
	_, err = httpjson.Insist[httpjson.None](ctx, app.HTTPClient(), "http://am/ready", r)
	return err
}
