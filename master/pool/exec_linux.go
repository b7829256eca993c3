package pool

import "syscall"

// dieWithThread has the kernel kill a process when the thread that started it ends, as when the worker is killed.
func dieWithThread(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
