package launch_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/yarnam/yarnam/nm/launch"
)

// trainer notes its id when it is ready, and takes a while to save on SIGTERM.
const trainer = `#!/bin/bash
trap 'trap "" TERM; sleep 0.3; echo saved >>saves; exit 7' TERM
echo $$ >id; mv id ready
while :; do sleep 0.05 & wait; done
`

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A training is a container in which the trainer is ready.
type training struct {
	dir     string
	leader  int
	trainer string
	wait    func() result
}

func startTraining(t *testing.T, c launch.Command) training {
	t.Helper()
	n := newNode(t)
	// Another test's fork could hold a file that was written here open, and so busy.
	n.run(t, launch.Shell(`printf %s "$1" >trainer; printf '#!/bin/sh\n./trainer\necho done\n' >wrapper; chmod +x trainer wrapper`).WithArgs(trainer))
	tr := training{dir: n.dir}
	tr.leader, tr.wait = n.start(t, c)
	t.Cleanup(func() { _ = syscall.Kill(-tr.leader, syscall.SIGKILL) })
	eventually(t, "the trainer", func() bool { tr.trainer = strings.TrimSpace(tr.read("ready")); return tr.trainer != "" })
	return tr
}

func (tr training) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(tr.dir, name))
	return string(text)
}

func (tr training) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(-tr.leader, signal); err != nil {
		t.Fatal(err)
	}
}

func (tr training) trainerEnded() bool {
	stat, err := os.ReadFile("/proc/" + tr.trainer + "/stat")
	return err != nil || bytes.Contains(stat, []byte(") Z "))
}

func TestAfterTermTheContainerOutlastsEveryProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		command launch.Command
		code    int
	}{
		"program":           {launch.Exec("./trainer"), 7},
		"redirected":        {launch.Shell("./trainer >log; exit"), 143},
		"list":              {launch.Shell("./trainer; echo done"), 143},
		"pipeline":          {launch.Shell("./trainer | cat"), 143},
		"orphan":            {launch.Shell("(./trainer &); sleep 600"), 143},
		"wrapper":           {launch.Exec("./wrapper"), 143},
		"shell that traps":  {launch.Shell("trap 'exit 0' TERM; ./trainer & wait"), 0},
		"program's group":   {launch.Exec("timeout", "600", "./trainer"), 7},
		"child's own group": {launch.Shell("timeout 600 ./trainer; echo done"), 143},
		"variables":         {launch.Exec("./wrapper").WithEnv("pid", "1").WithEnv("groups", "1").WithEnv("relay", "1"), 143},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := startTraining(t, tc.command)
			tr.signal(t, syscall.SIGTERM)
			// A signal that timeout repeats may make the trainer save twice.
			if got := tr.wait(); got.code != tc.code || got.stdout != "" || !strings.HasPrefix(tr.read("saves"), "saved\n") || !tr.trainerEnded() {
				t.Errorf("got %+v and the saves %q, want code %d after a save", got, tr.read("saves"), tc.code)
			}
		})
	}
}

func TestTermJustBeforeTheProgramStartsIsNotLost(t *testing.T) {
	// Bash reads a hook first, and so signals its group at the worst moment.
	for hook, command := range map[string]launch.Command{
		`shopt -s expand_aliases; alias coproc='kill 0; coproc'`:                                 launch.Exec("echo", "started"),
		`trap() { builtin trap "$@"; [[ ${FUNCNAME[1]} != guard || $* != *TERM* ]] || kill 0; }`: launch.Exec("echo", "started").WithPorts(unusedPort),
	} {
		n := newNode(t)
		n.run(t, launch.Shell(`printf %s "$1" >hook`).WithArgs(`touch "$LOGS"/std{out,err}; `+hook))
		if got := n.run(t, command.WithEnv("BASH_ENV", "./hook").WithEnv("LOGS", n.logDir())); got.code != 143 || got.stdout != "" {
			t.Errorf("%s: got %+v, want code 143 and no start", hook, got)
		}
	}
}

func TestKillReachesAProgramInItsOwnGroup(t *testing.T) {
	tr := startTraining(t, launch.Exec("timeout", "600", "./trainer"))
	tr.signal(t, syscall.SIGKILL)
	tr.wait()
	eventually(t, "the trainer to end", tr.trainerEnded)
}

func TestWithoutTermTheContainerEndsWithItsProgram(t *testing.T) {
	tr := startTraining(t, launch.Shell("./trainer & until [ -e ready ]; do sleep 0.01; done; exit 3"))
	if got := tr.wait(); got.code != 3 || tr.trainerEnded() {
		t.Errorf("got %+v; want code 3, with the trainer left for the node to kill", got)
	}
}

func TestExitCodesPassThrough(t *testing.T) {
	n := newNode(t)
	for script, want := range map[string]int{
		"true": 0, "exit 154": 154, "exit 255": 255, "kill -KILL $$": 137, "kill -TERM $$": 143,
		"trap : HUP USR1 USR2; kill -HUP 0; kill -USR1 0; kill -USR2 0; exit 4": 4,
		"trap '' TERM; kill 0; exit 5":                                          5,
	} {
		if got := n.run(t, launch.Shell(script)); got.code != want || got.stderr != "" {
			t.Errorf("%s: got %+v, want code %d", script, got, want)
		}
	}
}

func TestSupervisorChangesNothingThatTheProgramInherits(t *testing.T) {
	supervised := newNode(t, "JVM_PID=1")
	supervised.stdin = "input\n"
	direct := supervised
	direct.lacksSetsid = true
	for _, c := range []launch.Command{
		launch.Exec("cat"), launch.Exec("ls", "/proc/self/fd"), launch.Exec("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"),
		launch.Shell("env -u JVM_PID -u SHLVL | sort").WithEnv("code", "a").WithEnv("s", "b").WithEnv("relay", "c").WithEnv("TMOUT", "9"),
	} {
		if got, want := supervised.run(t, c).stdout, direct.run(t, c).stdout; got != want || got == "" {
			t.Errorf("%v: got %q, want %q", c, got, want)
		}
	}
	var pid, jvmPID int
	if _, err := fmt.Sscan(supervised.run(t, launch.Shell("echo $$ $JVM_PID")).stdout, &pid, &jvmPID); err != nil || pid != jvmPID {
		t.Errorf("JVM_PID is %d in process %d: %v", jvmPID, pid, err)
	}
}

func TestLargestEnvironmentRuns(t *testing.T) {
	c, value := launch.Shell(`echo ${#V0}`), strings.Repeat("x", 8<<10)
	for i := 0; ; i++ {
		larger := c.WithEnv(fmt.Sprint("V", i), value)
		if err := larger.Validate(); err != nil {
			if !strings.Contains(err.Error(), "1920 KiB") || i < 230 {
				t.Errorf("with %d variables: %v", i+1, err)
			}
			break
		}
		if c = larger; i > 256 {
			t.Fatal("more than 2 MiB passed")
		}
	}
	if got := newNode(t).run(t, c); got.stdout != "8192\n" {
		t.Errorf("got %+v", got)
	}
}
