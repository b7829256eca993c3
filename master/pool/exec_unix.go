//go:build unix

package pool

import (
	"os"
	"os/exec"
	"syscall"
)

// setGroup takes the command out of the container's process group, and so out of reach of its node's signals.
func setGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithThread(cmd.SysProcAttr)
}

// These fail only for a group that is gone.
func terminateGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
func killGroup(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// wasKilled reports whether a process, or the child of a shell, died of a signal with which a node stops containers.
func wasKilled(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	status := state.Sys().(syscall.WaitStatus)
	signal := syscall.Signal(status.ExitStatus() - 128)
	if status.Signaled() {
		signal = status.Signal()
	}
	return signal == syscall.SIGTERM || signal == syscall.SIGKILL
}
