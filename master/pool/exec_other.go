//go:build !unix

package pool

import (
	"os"
	"os/exec"
)

// Without process groups, only the command's own process can be ended.

func setGroup(*exec.Cmd)              {}
func terminateGroup(*os.Process)      {}
func killGroup(p *os.Process)         { _ = p.Kill() } // it fails only if the process is gone
func wasKilled(*os.ProcessState) bool { return false }
