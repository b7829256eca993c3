//go:build unix && !linux

package pool

import "syscall"

func dieWithThread(*syscall.SysProcAttr) {}
