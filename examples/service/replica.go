package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/app"
	"github.com/yarnam/yarnam/master/service"
)

// runReplica stands in for a real server: it tells anyone its name and version.
func (s settings) runReplica(ctx context.Context, _ *app.Task) error {
	version := os.Getenv(service.EnvVersion)
	script := exec.CommandContext(ctx, "bash", "-c", s.warmup)
	script.Env, script.Stdout, script.Stderr = append(os.Environ(), "VERSION="+version), os.Stdout, os.Stderr
	if err := script.Run(); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}

	address := net.JoinHostPort(os.Getenv(master.EnvHost), os.Getenv("PORT_http"))
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, os.Getenv(service.EnvReplica), version)
	})}
	go func() { _ = server.Serve(listener) }() // it ends with Shutdown
	fmt.Println("serving", version, "at", "http://"+address)
	<-ctx.Done()
	return server.Shutdown(context.WithoutCancel(ctx)) // the node's KILL bounds it
}
