package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/yarnam/yarnam/master"
	"github.com/yarnam/yarnam/master/call"
	"github.com/yarnam/yarnam/nm/launch"
)

// EnvDiscovery is the variable in which a program under [WithAgent] finds the path of the agent's socket.
const EnvDiscovery = "YARNAM_DISCOVERY"

const (
	agentArgument = "yarnam-service-agent"
	agentSocket   = "yarnam-discovery.sock" // in the container's working directory
)

// WithAgent returns cmd, to be run under an agent that offers it discovery as [Client.Listen] does, on the socket
// named by [EnvDiscovery]. It is for a replica, or any task, that is not written in Go. The agent is the master's own binary,
// as from master.Master.Self, whose main function must begin with [RunAgent].
//
// The agent is a Go process, and counts against the container's limits. The one on virtual memory
// takes a container of 1 GB or more.
func WithAgent(m *master.Master, cmd launch.Command) (launch.Command, error) {
	self, err := m.Self(agentArgument)
	if err != nil {
		return launch.Command{}, fmt.Errorf("service: there can be no agent: %w", err)
	}
	return cmd.WithWrapper(self), nil
}

// RunAgent returns at once, unless this process was started as the agent of [WithAgent]. Then it runs
// the command, and exits with its code. Call it first in main, before anything looks at the arguments.
// app.Main does, so a main function that does nothing else need not.
func RunAgent() {
	if len(os.Args) < 3 || os.Args[1] != agentArgument || master.RoleOf(nil) != master.RoleTask {
		return
	}
	code, err := runAgent(os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "service agent:", err)
	}
	os.Exit(code)
}

func runAgent(command []string) (code int, _ error) {
	am, err := call.Current(nil)
	if err != nil {
		return 1, err
	}
	defer am.Close()
	_ = os.Remove(agentSocket) // an earlier run in this container may have left it
	socket, err := NewClient(am).Listen(agentSocket)
	if err != nil {
		return 1, err
	}
	defer socket.Close()
	// The working directory's own path is too long for a socket's.
	path := agentSocket
	if runtime.GOOS == "linux" {
		path = fmt.Sprintf("/proc/%d/cwd/%s", os.Getpid(), agentSocket)
	}

	cmd := exec.Command(command[0], command[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) { // a PATH that leads here is the user's wish, as it would be to bash
		cmd.Err = nil
	}
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), EnvDiscovery+"="+path), os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 127, err // as bash says it
	}
	// Not sooner: a signal that the program cannot have had must end the agent.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for sig := range signals {
			// A node signals the whole process group, but Docker only the first process.
			if os.Getpid() == 1 {
				_ = cmd.Process.Signal(sig) // it may have ended
			}
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 1, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
