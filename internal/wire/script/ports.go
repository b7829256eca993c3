package script

import (
	"fmt"
	"strings"
)

// PortTaken is the exit code of a command from [Guarded] whose port another process has. It is Linux's EADDRINUSE.
const PortTaken = 98

// Guarded returns a command that runs command, which is as for [Supervised], unless one of the TCP ports is
// in use. If one is in use once command has failed, that is taken for the cause.
func Guarded(command string, ports []int) string {
	hex := make([]string, len(ports))
	for i, port := range ports {
		hex[i] = fmt.Sprintf("%04X", port)
	}
	return fmt.Sprintf("%s%s%s '%s' '%s' '%v'", guardedFunc, command, guard, LogDir, strings.Join(hex, "|"), ports)
}

// unguarded returns the command that was given to [Guarded], and any other as it is.
func unguarded(command string) string {
	if inner, ok := strings.CutPrefix(command, guardedFunc); ok {
		if end := strings.LastIndex(inner, guard); end >= 0 {
			return inner[:end]
		}
	}
	return command
}

const guardedFunc = "guarded() { "

var guard = Value(strings.NewReplacer("\t", "", ";\n", ";", "\n", " ").Replace(fmt.Sprintf(guardFuncs, PortTaken)))

// guardFuncs read the kernel's table of sockets, and so connect to nobody. The states are 01 for
// established and 0A for listening. Where this shell is the container's first process it may be the
// only one to get a signal, and so makes way for the program. Like the supervisor, it starts none
// after SIGTERM.
const guardFuncs = `; };
vacant() {
	grep -sqE "^ *[0-9]+: [0-9A-F]+:($2) [0-9A-F:]+ 0[1A] " /proc/net/tcp /proc/net/tcp6 2>/dev/null || return 0;
	echo "${4:+the program exited with $4, and }another process has one of the ports $3" >>"$1/stderr";
	: >>"$1/stdout";
	exit %d;
};
guard() {
	vacant "$@";
	[ ${BASHPID:-$$} = $$ ] && guarded;
	yarnam_stop=;
	trap : HUP INT QUIT USR1 USR2;
	trap 'yarnam_stop=exit\ 143' TERM;
	($yarnam_stop; JVM_PID=$BASHPID; guarded);
	set -- "$@" $?;
	(($4 == 0 || $4 > 127)) || vacant "$@";
	exit $4;
};
guard`
