//go:build !unix

package process

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func startGroup(*exec.Cmd) error {
	return fmt.Errorf("containers cannot run as processes on %s; run them as Go functions, or use Linux or macOS", runtime.GOOS)
}

func signalGroup(*os.Process, syscall.Signal) {}
