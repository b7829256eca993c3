package script

import "strings"

// Supervised returns the pieces of a command that runs command, an optional series of [Assignment] and then a
// [Command], and after SIGTERM lasts until every process that it started has ended.
//
// A NodeManager sends signals to a container's process group, and kills that group as soon as its
// leader has ended. A shell, which dies of SIGTERM at once, would so cut short its children's grace.
func Supervised(command string) []string { return []string{programFunc, command, supervisor} }

// Unsupervised returns the command that was given to [Supervised] or [Guarded], and any other as it is.
func Unsupervised(command string) string {
	if inner, ok := strings.CutSuffix(command, supervisor); ok {
		command = strings.TrimPrefix(inner, programFunc)
	}
	return unguarded(command)
}

// programFunc opens the function that holds the command, which so comes first in a list of processes.
const programFunc = "program() { "

// supervisor is kept short, as it counts against the limit on a command line.
var supervisor = Value(strings.NewReplacer("\t", "", ";\n", ";", "\n", " ").Replace("; };" + leadsFunc + scanFunc + relayFuncs + supervise))

// leadsFunc reports whether this shell leads a session, as both of Hadoop's executors arrange on
// Linux. Otherwise, and in a namespace of its own, it may be the only process to get a signal.
const leadsFunc = `
leads() {
	local s;
	read -ra s </proc/$$/stat && [[ ${s[5]} == $$ && $$ != 1 ]];
};`

// scanFunc reports whether any of the processes that match a pattern is a live one of the
// program's. It sets pid to one of them, and groups to those of their groups that the node does
// not signal. After the set, $2 is the state, $3 the parent, $4 the group, $5 the session and
// ${19} the number of threads. The test before it only saves time.
const scanFunc = `
scan() {
	pid= groups=();
	for f in /proc/$1/stat; do
		s=;
		read -rd '' s <$f;
		[[ $s == *' '$$' '* ]] || continue;
		set -- ${s%% *} ${s##*) };
		[[ $5 != $$ || $1 == $$ || $1 == $BASHPID || $1 == $relay || $3 == $relay || $2${19} == Z1 ]] && continue;
		pid=$1;
		[ $4 = $$ ] || groups[$4]=-$4;
	done;
	[ $pid ];
};`

// relayFuncs pass the node's signals on to the session's other groups. A program such as timeout
// makes one, which it could not if it led the session itself. SIGKILL cannot be caught, so a
// process in yet another group sends it when the supervisor's end of a pipe closes.
const relayFuncs = `
pass() {
	scan '[0-9]*';
	kill -$1 -- ${groups[@]};
};
relay() {
	relay=$BASHPID TMOUT=;
	trap '' HUP INT QUIT USR1 USR2;
	trap 'pass TERM' TERM;
	set -m;
	{ read; pass KILL; } <&0 &
	until wait; do :; done;
};`

// supervise runs the program in the foreground. So it keeps its input and its signals, and a trap
// waits for its end, whereas bash can lose an exit code when a trap interrupts wait. No variable is
// set before then, as the program may have one of the same name. SIGTERM is noted in the arguments, as a
// command: a program that was started after it would never get it. There are two rounds of scans, since
// one can miss a process that starts another and ends.
const supervise = `
leads 2>/dev/null || program;
trap : HUP INT QUIT USR1 USR2;
trap 'set -- exit 143' TERM;
coproc relay 2>/dev/null;
($@;JVM_PID=$BASHPID; program);
code=$? relay=$!;
trap '' TERM;
exec 2>/dev/null;
for _ in ${1:+1 2}; do
	while scan '[0-9]*'; do
		while scan $pid; do sleep .05; done;
	done;
done;
eval "exec ${COPROC[1]}>&-";
wait;
exit $code`
